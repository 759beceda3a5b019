"""Sentence encoders on ONNX Runtime, and model2vec's static models."""

import importlib.util
import os
from collections.abc import Sequence
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_64

from hvsm.arrays import Array
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError, MissingDependencyError
from hvsm.space.dense import unit_vectors
from hvsm.vectors.hub import ModelFiles, Usage

# The 8-bit export comes first, since it is the faster one on a processor.
_EXPORTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLED_OUTPUT = "sentence_embedding"


class OnnxVectors:
    """A text longer than the model's window is read in equal parts, whose vectors are averaged."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime

        export = files.find(*_EXPORTS)
        if export is None:
            raise InputError(
                f"The model {files.name!r} has no ONNX file, such as onnx/model.onnx. Choose one "
                "that has, such as hf:Xenova/all-MiniLM-L6-v2, or export it to a folder."
            )
        if export.stat().st_size < 1 << 22:  # A graph alone: its weights lie beside it.
            files.find(f"onnx/{export.name}_data", f"{export.name}_data")
        self.revision, self._usage = files.revision, Usage.of(files)
        self._tokenizer = _tokenizer(files)
        self.fingerprint = _fingerprint(export, astuple(self._usage))
        options = onnxruntime.SessionOptions()
        # Texts run side by side instead, which is faster, and safe after a fork.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(export, options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        layers = [module["type"] for module in files.read("modules.json")]
        if self._output != _POOLED_OUTPUT and any(name.endswith(".Dense") for name in layers):
            raise InputError(
                f"The ONNX file of {files.name!r} lacks the model's last layer; choose another "
                "model, or give this one as an encoder object in Python."
            )
        marked, bare = self._tokenizer.encode("a").ids, _ids(self._tokenizer, "a")
        start = marked.index(bare[0])
        self._opening, self._closing = marked[:start], marked[start + len(bare) :]
        self.width = len(self._run(marked))

    def embed(self, texts: Sequence[str], is_query: bool) -> Array:
        prefix = self._usage.query_prefix if is_query else self._usage.document_prefix
        opening = self._opening + _ids(self._tokenizer, prefix.rstrip())
        room = max(self._usage.max_tokens - len(opening) - len(self._closing), 1)
        gap = prefix[len(prefix.rstrip()) :]

        def embed_one(text: str) -> Array:
            ids = _ids(self._tokenizer, gap + text) if text.strip() else []
            total = np.zeros(self.width, np.float32)
            # One at a time: an 8-bit model scales by the batch, so others would change the result.
            for part in np.array_split(ids, -(-len(ids) // room)) if ids else ():
                total += unit_vectors(self._run([*opening, *part.tolist(), *self._closing]))
            return total

        sums = np.array(list(on_all_cores(embed_one, texts)), np.float32)
        return unit_vectors(sums.reshape(1, -1, self.width))

    def _run(self, ids: list[int]) -> Array:
        tokens = np.array([ids], np.int64)
        given = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(len(ids))[None],
        }
        found = self._session.run([self._output], {name: given[name] for name in self._inputs})
        vectors: Array = found[0][0]
        if vectors.ndim == 1:
            return vectors
        pooling = self._usage.pooling
        if pooling in ("mean", "max"):
            pooled: Array = getattr(vectors, pooling)(axis=0)
        else:
            pooled = vectors[0 if pooling == "cls" else -1]
        return pooled


class StaticVectors:
    """A model2vec model: the mean of a table's rows, one for each known token of the text."""

    def __init__(self, files: ModelFiles, weights: Path) -> None:
        from safetensors.numpy import load_file

        tensors = load_file(weights)
        self._table, self._tokenizer = tensors["embeddings"], _tokenizer(files)
        self.revision, self.width = files.revision, self._table.shape[1]
        self.fingerprint = _fingerprint(weights, ())
        # In a compressed model, tokens share rows and have weights of their own.
        self._rows = tensors.get("mapping", np.arange(len(self._table)))
        self._weights = tensors.get("weights", np.ones(len(self._rows))).astype(np.float32)
        model = files.read("tokenizer.json")["model"]
        unknown = model.get("unk_id", self._tokenizer.token_to_id(model.get("unk_token") or ""))
        if unknown is not None:
            self._weights[unknown] = 0

    def embed(self, texts: Sequence[str], is_query: bool) -> Array:
        sums = np.zeros((1, len(texts), self.width), np.float32)
        for row, text in enumerate(texts):
            ids, counts = np.unique(np.array(_ids(self._tokenizer, text), int), return_counts=True)
            sums[0, row] = (counts * self._weights[ids]) @ self._table[self._rows[ids]]
        return unit_vectors(sums)


def load(name: str, revision: str | None) -> OnnxVectors | StaticVectors:
    """`name` is a model on the hub, or a folder's absolute path."""
    if not importlib.util.find_spec("onnxruntime"):
        raise MissingDependencyError("hf: vectors need an extra; run pip install 'hvsm[encoders]'.")
    is_folder = os.path.isabs(name)  # noqa: PTH117 - a hub's name is no path
    files = Path(name).glob("**/model*.*") if is_folder else ()
    return _load(name, revision, tuple(file.stat().st_mtime_ns for file in files))


@lru_cache(maxsize=2)
def _load(name: str, revision: str | None, stamp: tuple[int, ...]) -> OnnxVectors | StaticVectors:
    """Shared between models, since a session is slow to start. A new `stamp` starts another."""
    files = ModelFiles(name, revision)
    try:
        is_static = files.read("config.json").get("model_type") == "model2vec"
        weights = files.find("model.safetensors") if is_static else None
        return StaticVectors(files, weights) if weights else OnnxVectors(files)
    except InputError:
        raise
    except Exception as error:  # The three libraries' errors have no narrower base.
        raise InputError(
            f"The model {name!r} cannot be used as a sentence encoder: {error!s:.300}. Get it "
            "again, or choose another."
        ) from None


def _tokenizer(files: ModelFiles) -> Any:
    from tokenizers import Tokenizer

    path = files.find("tokenizer.json")
    if path is None:
        raise InputError(f"The model {files.name!r} has no tokenizer.json; choose one that has.")
    tokenizer: Any = Tokenizer.from_file(str(path))
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


def _ids(tokenizer: Any, text: str) -> list[int]:
    """A user's [SEP] stays text."""
    text = text.encode(errors="replace").decode()
    ids: list[int] = tokenizer.encode(
        text, add_special_tokens=False, encode_special_tokens=True
    ).ids
    return ids


def _fingerprint(weights: Path, usage: tuple[Any, ...]) -> str:
    digest = xxh3_64(orjson.dumps(usage))
    digest.update(np.memmap(weights, mode="r").data)
    return digest.hexdigest()

"""A model's files, on the Hugging Face hub or in a folder, and how they say to use the model."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from hvsm.errors import InputError

# Most sentence encoders were trained on texts no longer than this, whatever they can take.
_USUAL_TOKENS = 256
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max", "lasttoken": "last"}
# What these families need stands in their model cards, and often in no file.
_FAMILIES = {
    r"\be5-(small|base|large)(?!.*instruct)": ("mean", "query: ", "passage: "),
    r"\bbge-\w+-en": ("cls", "Represent this sentence for searching relevant passages: ", ""),
    r"\bbge-": ("cls", "", ""),
    r"\bnomic-embed-text": ("mean", "search_query: ", "search_document: "),
}


class ModelFiles:
    """`revision` is the hub's commit, which keeps an index on the model that it was built with."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.name, self.revision = name, revision
        self._is_folder = os.path.isabs(name)  # noqa: PTH117 - a hub's name is no path
        config = self.find("config.json")
        if config is None:
            raise InputError(
                f"The model {name!r} was not found. Give a folder that holds its config.json, or "
                "a name on the Hugging Face hub such as hf:Xenova/all-MiniLM-L6-v2; the first use "
                "of a name needs the network."
            )
        self.revision = None if self._is_folder else config.parent.name

    def find(self, *names: str) -> Path | None:
        """The first of the files that the model has."""
        return next(filter(None, map(self._fetch, names)), None)

    def read(self, name: str) -> Any:
        """A JSON file's content; empty if the model has no such file."""
        path = self.find(name)
        try:
            return orjson.loads(path.read_bytes()) if path else {}
        except orjson.JSONDecodeError as error:
            raise InputError(f"{path} is not JSON ({error}); get the model again.") from None

    def _fetch(self, name: str) -> Path | None:
        if self._is_folder:
            return path if (path := Path(self.name, name)).is_file() else None
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self.name, name, revision=self.revision))
        except (errors.EntryNotFoundError, errors.RepositoryNotFoundError):
            return None
        except (OSError, ValueError) as error:
            raise InputError(
                f"The model {self.name!r} cannot be fetched: {str(error).strip().splitlines()[0]} "
                "Check its name and the network, or give a folder that holds it."
            ) from None


@dataclass(frozen=True, slots=True)
class Usage:
    """How a sentence encoder wants its input, and how its token vectors become one."""

    pooling: str
    query_prefix: str
    document_prefix: str
    max_tokens: int

    @classmethod
    def of(cls, files: ModelFiles) -> "Usage":
        config = files.read("config.json")
        names = f"{Path(files.name).name} {config.get('_name_or_path')}".lower()
        known = (own for family, own in _FAMILIES.items() if re.search(family, names))
        pooling, query, document = next(known, ("mean", "", ""))
        prompts = files.read("config_sentence_transformers.json").get("prompts") or {}
        limit = min(_USUAL_TOKENS, config.get("max_position_embeddings") or _USUAL_TOKENS)
        return cls(
            _pooling(files) or pooling,
            prompts.get("query") or query,
            prompts.get("document") or prompts.get("passage") or document,
            files.read("sentence_bert_config.json").get("max_seq_length") or limit,
        )


def _pooling(files: ModelFiles) -> str | None:
    stated = files.read("1_Pooling/config.json")
    flags = (key for key, is_on in stated.items() if key.startswith("pooling_mode_") and is_on)
    modes = [key.removeprefix("pooling_mode_") for key in flags] or [stated.get("pooling_mode")]
    mode = "+".join(_POOLINGS.get(mode, str(mode)) for mode in modes if mode)
    if mode and mode not in _POOLINGS.values():
        raise InputError(
            f"The model {files.name!r} pools its tokens by {mode}, which hvsm cannot do; choose "
            "another model, or give this one as an encoder object in Python."
        )
    return mode

"""Which vectors an index uses: what its model records, and how to get the encoder back."""

import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from xxhash import xxh3_64_hexdigest

from hvsm.analysis import Analyzer
from hvsm.errors import InputError, MissingDependencyError
from hvsm.space.dense import MEANING, Encoder
from hvsm.vectors import builtin, objects, pretrained
from hvsm.vectors.cache import Arrays, Meta
from hvsm.vectors.learning import WIDTH, learn, sample
from hvsm.vectors.pretrained import SPACY
from hvsm.vectors.stems import StemEncoder, dense_dimensions
from hvsm.vectors.texts import TextEncoder, TextVectors
from hvsm.vectors.vocabulary import Vocabulary

BUILTIN, NONE, CORPUS = "builtin", "none", "corpus"
HUB, OBJECT = "hf:", "object:"
# Corpus vectors are learned again when the index has grown by this factor.
GROWTH = 1.5

# A name, a path, an encoder object, or None for the default.
Choice: TypeAlias = Any

_REMEDY = (
    "Put the original back, set HVSM_VECTORS to where it is now, or export the documents and "
    "index them again."
)


def recorded_name(choice: Choice) -> str:
    """The choice with any path made absolute, so that it holds from every working folder."""
    if not isinstance(choice, str | os.PathLike):
        return OBJECT + objects.offer(choice).name
    if choice in (BUILTIN, NONE, CORPUS):
        return str(choice)
    source = os.fspath(choice)
    prefix = next((prefix for prefix in (HUB, SPACY) if source.startswith(prefix)), "")
    name = source.removeprefix(prefix)
    if prefix and not name.startswith((".", "/")) and not os.path.isdir(name):  # noqa: PTH112 - never raises
        return str(source)
    return prefix + str(os.path.abspath(name))  # noqa: PTH100 - keeps links


def start(choice: Choice, analyzer: Analyzer) -> tuple[Meta, Arrays] | None:
    """What the model of an empty index keeps; None for no vectors.

    The default is the built-in vectors where the scheme has `word`, marked `english_only`:
    whoever finds that the index is in another language takes them out.
    """
    sparse = analyzer.analysis.dimensions
    source = recorded_name(BUILTIN if choice is None else choice)
    if source == NONE or (
        choice is None and not ("word" in sparse and analyzer.analysis.is_english)
    ):
        return None
    if source == CORPUS:
        return _learned((), analyzer)
    meta = {"source": source, "dimensions": {MEANING: sparse[0]}, "finds": source != BUILTIN}
    if source == BUILTIN:
        return meta | _facts(builtin.load()) | {"english_only": choice is None}, {}
    if source.startswith(OBJECT) and not isinstance(choice, str):
        given = objects.offer(choice)
        return meta | {"width": given.width, "sample": given.sample.tolist()}, {}
    if source.startswith(HUB) and source != HUB:
        from hvsm.vectors import neural

        model = neural.load(source.removeprefix(HUB), None)
        return meta | _facts(model) | {"revision": model.revision}, {}
    if source == SPACY or not (source.startswith(SPACY) or os.path.isfile(source)):  # noqa: PTH113 - never raises
        raise InputError(
            f"There is no vector file {os.fspath(choice)!r}; give {BUILTIN}, {NONE}, {HUB}MODEL, "
            f"{CORPUS}, {SPACY}NAME, or the path of a word2vec or GloVe file."
        )
    found = pretrained.load(source, analyzer)
    if not len(found["keys"]):
        raise InputError(f"{source} has no vector for any word that is indexed; give another set.")
    facts = {key: found.meta[key] for key in ("width", "fingerprint")}
    return meta | facts | {"dimensions": dense_dimensions(analyzer.analysis)}, {}


def refresh(
    meta: Meta, arrays: Arrays, analyzer: Analyzer, texts: Iterable[str]
) -> tuple[Meta, Arrays]:
    """Learn corpus vectors from the texts. Any others stay, and the texts are not read."""
    return _learned(texts, analyzer) if meta["source"] == CORPUS else (meta, arrays)


def is_outgrown(meta: Meta, documents: int) -> bool:
    """Whether corpus vectors were learned from too small a part of this many documents."""
    learned_from = meta.get("learned_from")
    return learned_from is not None and documents > GROWTH * learned_from


def encoder_of(meta: Meta, arrays: Arrays, analyzer: Analyzer) -> Encoder:
    """The recorded vectors. HVSM_VECTORS says where a file or a folder is, if it has moved."""
    source = meta["source"]
    if source == CORPUS:
        return StemEncoder(Vocabulary.from_arrays(arrays), analyzer.analysis)
    if source == BUILTIN or source.startswith((HUB, OBJECT)):
        vectors = _text_vectors(meta)
        return TextEncoder(vectors, meta["dimensions"], meta["width"], meta["finds"])
    source = os.environ.get("HVSM_VECTORS") or source
    if not source.startswith(SPACY) and not os.path.isfile(source):  # noqa: PTH113 - never raises
        raise MissingDependencyError(f"The index's word vectors, {source}, are missing. {_REMEDY}")
    found = pretrained.load(source, analyzer)
    _check_same(meta, found.meta["fingerprint"], source, _REMEDY)
    return StemEncoder(Vocabulary.from_arrays(found), analyzer.analysis)


def _text_vectors(meta: Meta) -> TextVectors:
    source = meta["source"]
    if source == BUILTIN:
        remedy = (
            "Install the wordllama that built it, or export the documents and index them again."
        )
        _check_same(meta, builtin.load().fingerprint, "wordllama", remedy)
        return builtin.load()
    if source.startswith(HUB):
        from hvsm.vectors import neural

        if moved := os.environ.get("HVSM_VECTORS"):
            source = recorded_name(HUB + moved.removeprefix(HUB))
        model = neural.load(source.removeprefix(HUB), meta["revision"])
        _check_same(meta, model.fingerprint, source, _REMEDY)
        return model
    given = objects.offered(np.array(meta["sample"]))
    if given is None:
        raise MissingDependencyError(
            f"The index was created with the encoder object {source.removeprefix(OBJECT)}; in "
            "Python, give the same encoder to Index.open(location, vectors=...)."
        )
    return given


def _check_same(meta: Meta, fingerprint: str, source: str, remedy: str) -> None:
    if fingerprint != meta["fingerprint"]:
        raise InputError(
            f"The vectors in {source} differ from those that the index was built with. {remedy}"
        )


def _facts(vectors: Any) -> dict[str, Any]:
    return {"width": vectors.width, "fingerprint": vectors.fingerprint}


def _learned(texts: Iterable[str], analyzer: Analyzer) -> tuple[Meta, Arrays]:
    drawn = sample(texts)
    arrays = learn(drawn.passages, analyzer)
    return {
        "source": CORPUS,
        "width": WIDTH,
        "dimensions": dense_dimensions(analyzer.analysis),
        "finds": True,
        "fingerprint": xxh3_64_hexdigest(arrays["matrix"].tobytes()),
        # More documents would not make a full sample larger.
        "learned_from": None if drawn.is_full else drawn.texts,
    }, arrays

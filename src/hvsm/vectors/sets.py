"""Which vectors an index uses: what its model records, and how to get them back."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from xxhash import xxh3_64_hexdigest

from hvsm.analysis import Analyzer
from hvsm.arrays import Array
from hvsm.errors import InputError, MissingDependencyError
from hvsm.vectors.summing import StemVectors
from hvsm.vectors import pretrained
from hvsm.vectors.learning import WIDTH, learn
from hvsm.vectors.pretrained import SPACY
from hvsm.vectors.vocabulary import Vocabulary

CORPUS = "corpus"

Meta = Mapping[str, Any]
Arrays = Mapping[str, Array]


def recorded_name(source: str) -> str:
    """The source with any path made absolute, so that it holds from every working folder."""
    name = source.removeprefix(SPACY)
    if source == CORPUS or (name != source and name.isidentifier() and not os.path.isdir(name)):  # noqa: PTH112 - never raises
        return source
    return source.removesuffix(name) + os.path.abspath(name)  # noqa: PTH100 - keeps links


def start(source: str, analyzer: Analyzer) -> tuple[Meta, Arrays]:
    """What the model of an empty index keeps. Pretrained vectors are named in it, not held."""
    if source == CORPUS:
        return _described(learn((), analyzer))
    name = source.removeprefix(SPACY)
    if not name or (name == source and not os.path.isfile(source)):  # noqa: PTH113 - never raises
        raise InputError(
            f"There is no vector file {source!r}; give {CORPUS}, {SPACY}NAME, or the path of a "
            "word2vec or GloVe file."
        )
    source = recorded_name(source)
    found = pretrained.load(source, analyzer)
    if not len(found["keys"]):
        raise InputError(f"{source} has no vector for any word that is indexed; give another set.")
    return {"source": source} | {key: found.meta[key] for key in ("width", "fingerprint")}, {}


def refresh(
    meta: Meta, arrays: Arrays, analyzer: Analyzer, texts: Iterable[str]
) -> tuple[Meta, Arrays]:
    """Learn corpus vectors from the texts. Pretrained ones stay, and the texts are not read."""
    return _described(learn(texts, analyzer)) if meta["source"] == CORPUS else (meta, arrays)


def _described(learned: Arrays) -> tuple[Meta, Arrays]:
    fingerprint = xxh3_64_hexdigest(learned["matrix"].tobytes())
    return {"source": CORPUS, "width": WIDTH, "fingerprint": fingerprint}, learned


def vocabulary_of(meta: Meta, arrays: Arrays, analyzer: Analyzer) -> Vocabulary:
    """The recorded set. HVSM_VECTORS says where a pretrained one is, if it has moved."""
    if meta["source"] == CORPUS:
        return Vocabulary.from_arrays(arrays)
    source = os.environ.get("HVSM_VECTORS") or meta["source"]
    remedy = (
        "Put the original back, set HVSM_VECTORS to where it is now, or export the documents and "
        "index them again."
    )
    if not source.startswith(SPACY) and not os.path.isfile(source):  # noqa: PTH113 - never raises
        raise MissingDependencyError(f"The index's word vectors, {source}, are missing. {remedy}")
    found = pretrained.load(source, analyzer)
    if found.meta["fingerprint"] != meta["fingerprint"]:
        raise InputError(
            f"The word vectors in {source} differ from those that the index was built with. "
            + remedy
        )
    return Vocabulary.from_arrays(found)


def stem_vectors(meta: Meta, arrays: Arrays, analyzer: Analyzer) -> StemVectors:
    return vocabulary_of(meta, arrays, analyzer).stem_vectors

"""Pretrained word vectors, from a file or a spaCy pipeline."""

import importlib.util
import re
from pathlib import Path

import numpy as np
import orjson
from xxhash import xxh3_64

from hvsm.analysis import Analyzer
from hvsm.analysis.folding import fold
from hvsm.arrays import Array, Keys, bounds_of, row_of_entries
from hvsm.bundle import Bundle
from hvsm.errors import InputError
from hvsm.space.terms import stem_keys
from hvsm.vectors.cache import Arrays, Meta, cached
from hvsm.vectors.vocabulary import MAX_PHRASE_WORDS, entry_keys, pack, quantised

SPACY = "spacy:"
# The mean of fewer vectors says more about the choice of words than about the language.
CENTRED_FROM = 10_000
_CACHE_FORMAT = 2
_CHUNK_ROWS = 4096
_WORDS = re.compile(r"[^\s_-]+")


def load(source: str, analyzer: Analyzer) -> Bundle:
    """The arrays of a Vocabulary, with `width` and `fingerprint` as meta."""
    tagger = analyzer.tagger
    identity = [_CACHE_FORMAT, source, tagger.version, sorted(tagger.stop_words)]
    return cached(identity, _files(source), lambda: _prepare(source, analyzer))


def _prepare(source: str, analyzer: Analyzer) -> tuple[Meta, Arrays]:
    from hvsm.vectors.files import read_vector_file

    is_spacy = source.startswith(SPACY)
    words, matrix = _read_pipeline(source) if is_spacy else read_vector_file(Path(source))
    fingerprint = xxh3_64(orjson.dumps(words))
    fingerprint.update(matrix.data)
    if len(matrix) >= CENTRED_FROM:
        _centre(matrix)
    meta = {"width": matrix.shape[1], "fingerprint": fingerprint.hexdigest()}
    return meta, pack([word.lower() for word in words], _keys(words, analyzer), matrix)


def _files(source: str) -> list[Path]:
    """Those that hold the vectors, found without importing spaCy."""
    name = source.removeprefix(SPACY)
    if name == source:
        return [Path(name)]
    package = importlib.util.find_spec(name) if name.isidentifier() else None
    folder = Path(package.origin).parent if package and package.origin else Path(name)
    return sorted([*folder.glob("vocab/*"), *folder.glob("*/vocab/*")])


def _read_pipeline(source: str) -> tuple[list[str], Array]:
    from hvsm.analysis.spacy_tagger import load_pipeline

    name = source.removeprefix(SPACY)
    vocab = load_pipeline(name, ["tagger", "parser", "senter", "ner", "lemmatizer"]).vocab
    rows = vocab.vectors.key2row
    if not rows:
        raise InputError(
            f"The spaCy pipeline {name!r} has no table of word vectors; choose one that has, such "
            "as en_core_web_lg, or use corpus vectors."
        )
    # The words are in order of frequency, though the rows are not.
    words = [vocab.strings[key] for key in rows]
    table = vocab.vectors.data
    chunks = [quantised(table[at : at + _CHUNK_ROWS]) for at in range(0, len(table), _CHUNK_ROWS)]
    return words, np.concatenate(chunks)[list(rows.values())]


def _centre(matrix: Array) -> None:
    """Take out the direction that all words share, which would make all texts look alike."""
    # Weighted by Zipf's law, this is the mean word of running text.
    weights = 1 / (np.arange(CENTRED_FROM) + 100)
    mean = np.average(matrix[:CENTRED_FROM], axis=0, weights=weights)
    for at in range(0, len(matrix), _CHUNK_ROWS):
        rows = matrix[at : at + _CHUNK_ROWS]
        rows[:] = quantised((rows - mean) * rows.any(axis=1, keepdims=True))


def _keys(entries: list[str], analyzer: Analyzer) -> Keys:
    """Each entry's key; 0 for one that no text can reach, such as a stop word."""
    stop_words = analyzer.tagger.stop_words
    phrases = [
        words if len(words) <= MAX_PHRASE_WORDS and stop_words.isdisjoint(words) else []
        for words in map(_WORDS.findall, map(fold, entries))
    ]
    bounds = bounds_of(list(map(len, phrases)))
    rows = row_of_entries(bounds)
    stems = np.zeros((len(entries), MAX_PHRASE_WORDS), np.uint64)
    stems[rows, np.arange(len(rows)) - bounds[rows]] = stem_keys(
        analyzer.tagger.stems([word for words in phrases for word in words])
    )
    return entry_keys(stems)

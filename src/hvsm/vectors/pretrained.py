"""Pretrained vectors. They are read once, and kept memory-mapped in the user's cache folder."""

import importlib.util
import logging
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson
from xxhash import xxh3_64, xxh3_64_hexdigest

from hvsm.analysis import Analyzer
from hvsm.analysis.folding import fold
from hvsm.arrays import Array, Keys, bounds_of, row_of_entries
from hvsm.bundle import Bundle, bundle_bytes, write_bundle
from hvsm.errors import DamagedIndexError, InputError
from hvsm.space.terms import stem_keys
from hvsm.vectors.files import read_vector_file
from hvsm.vectors.vocabulary import MAX_PHRASE_WORDS, entry_keys, pack, quantised

SPACY = "spacy:"
# The mean of fewer vectors says more about the choice of words than about the language.
CENTRED_FROM = 10_000
_CACHE_FORMAT = 1
_CHUNK_ROWS = 4096
_WORDS = re.compile(r"[^\s_-]+")


def load(source: str, analyzer: Analyzer) -> Bundle:
    """The arrays of a Vocabulary, with `width` and `fingerprint` as meta."""
    tagger = analyzer.tagger
    identity = orjson.dumps([_CACHE_FORMAT, source, tagger.version, sorted(tagger.stop_words)])
    path, stamp = _cache_folder() / f"{xxh3_64_hexdigest(identity)}.vectors", _stamp(source)
    with suppress(OSError, DamagedIndexError):
        cached = Bundle.open(path)
        if stamp and cached.meta["stamp"] == stamp:
            cached.verify()
            cached.release()
            return cached

    is_spacy = source.startswith(SPACY)
    words, matrix = _read_pipeline(source) if is_spacy else read_vector_file(Path(source))
    fingerprint = xxh3_64(orjson.dumps(words))
    fingerprint.update(matrix.data)
    if len(matrix) >= CENTRED_FROM:
        _centre(matrix)
    meta = {"stamp": stamp, "width": matrix.shape[1], "fingerprint": fingerprint.hexdigest()}
    keys = _keys(words, analyzer)
    arrays = pack([word.lower() for word in words], keys, matrix)
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_bundle(draft, meta, arrays)
        return Bundle.open(draft.replace(path))
    except OSError as error:
        logging.getLogger("hvsm").warning(
            "Word vectors cannot be cached (%s), so every run reads them again; set HVSM_CACHE "
            "to a writable folder.",
            error,
        )
        return Bundle(bytearray(bundle_bytes(meta, arrays)), source)
    finally:
        with suppress(OSError):
            draft.unlink()


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("HVSM_CACHE") or user_cache_path("hvsm"))


def _stamp(source: str) -> list[str]:
    """Changes when the source's files do. It spares reading them, and importing spaCy."""
    name = source.removeprefix(SPACY)
    files = [Path(name)]
    if name != source:
        package = importlib.util.find_spec(name) if name.isidentifier() else None
        folder = Path(package.origin).parent if package and package.origin else Path(name)
        files = sorted([*folder.glob("vocab/*"), *folder.glob("*/vocab/*")])
    facts = [file.stat() for file in files if os.path.isfile(file)]  # noqa: PTH113 - never raises
    return [f"{fact.st_size} {fact.st_mtime_ns} {fact.st_ctime_ns}" for fact in facts]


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

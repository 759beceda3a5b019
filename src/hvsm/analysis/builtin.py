"""The built-in English tagger: greedy and linear, distilled from spaCy by scripts/tagger."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import Stemmer

from hvsm.analysis import stop_words as stop_lists
from hvsm.analysis.features import TAGS, UNDECIDED, WINDOW, pair_rows
from hvsm.analysis.lexicon import Lexicon, LexiconFullError, NewTypes
from hvsm.analysis.tagged import PUNCTUATION, Tagged
from hvsm.analysis.tokenizer import BREAK
from hvsm.arrays import Array, Integers, Keys
from hvsm.bundle import Bundle
from hvsm.compiled import kernel, on_all_cores
from hvsm.space.terms import position_of, stem_keys

WEIGHTS_PATH = Path(__file__).with_name("english.tagger")
_CAPACITY = 1 << 18


@kernel
def _record_types(
    first: int,
    features: Keys,
    fixed: Array,
    stems: Keys,
    known: Keys,
    buckets: Array,
    weights: Array,
    facts: Keys,
    scores: Array,
) -> None:
    for line in range(len(features)):
        is_word = fixed[line] < PUNCTUATION or fixed[line] == UNDECIDED
        facts[first + line, 0], facts[first + line, 2] = features[line, 0], fixed[line]
        facts[first + line, 1] = stems[line] * np.uint64(is_word)
        total = scores[first + line]
        for feature in range(features.shape[1]):
            own = weights[position_of(features[line, feature], known, buckets)]
            for lane in range(len(own)):
                total[lane] += own[lane]


@kernel
def tag_tokens(
    bounds: Integers,
    types: Array,
    facts: Keys,
    scores: Array,
    pairs: Array,
    history: Array,
    tag_classes: Array,
) -> tuple[Keys, Array]:
    """`facts` holds, per type: its word's key, its stem's key and its fixed class."""
    stems, classes = np.empty(len(types), np.uint64), np.empty(len(types), np.uint8)
    edge = np.uint32(BREAK)
    for row in range(len(bounds) - 1):
        first, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        far_left, left, earlier, last = edge, edge, np.uint8(TAGS - 1), np.uint8(TAGS - 1)
        for at in range(first, end):
            own = types[at]
            stems[at], fixed = facts[own, 1], facts[own, 2]
            tag = np.uint8(TAGS - 1)
            if fixed == UNDECIDED:
                right = types[at + np.uint64(1)] if at + np.uint64(1) < end else edge
                far_right = types[at + np.uint64(2)] if at + np.uint64(2) < end else edge
                one, two, three = pair_rows(facts[left, 0], facts[own, 0], facts[right, 0], last)
                best = np.int32(-(2**30))
                for lane in range(TAGS):
                    total = (
                        scores[far_left, lane]
                        + scores[left, TAGS + lane]
                        + scores[own, 2 * TAGS + lane]
                        + scores[right, 3 * TAGS + lane]
                        + scores[far_right, 4 * TAGS + lane]
                        + pairs[one, lane]
                        + pairs[two, lane]
                        + pairs[three, lane]
                        + history[earlier, last, lane]
                    )
                    best = max(best, np.int32(total * TAGS + lane))
                tag = np.uint8(best & (TAGS - 1))
                fixed = tag_classes[tag]
            classes[at] = fixed
            far_left, left, earlier, last = left, own, last, tag
    return stems, classes


@cache
def _weights() -> Bundle:
    return Bundle.open(WEIGHTS_PATH)


class _Worker:
    """A lexicon with what the tagger knows of each type. One thread uses it at a time."""

    def __init__(self, weights: Bundle, stop_words: frozenset[str], capacity: int) -> None:
        self.lexicon = Lexicon(weights["kinds"], capacity)
        self._stop_words = stop_words
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._features = weights["feature_keys"], weights["feature_buckets"], weights["features"]
        self._facts = np.zeros((capacity, 3), np.uint64)
        self._scores = np.zeros((capacity, WINDOW * TAGS), np.int16)
        self._facts[BREAK, 2] = PUNCTUATION
        self._scores[BREAK] = weights["break"]
        contexts = weights["pairs"], weights["history"], weights["tag_classes"]
        self.tables = (self._facts, self._scores, *contexts)

    def tag(self, texts: Sequence[str]) -> Tagged:
        bounds, types, starts, ends, new = self.lexicon.tokenize(texts)
        if new:
            self._learn(new)
        stems, classes = tag_tokens(bounds, types, *self.tables)
        return Tagged(bounds, stems, classes, starts, ends)

    def _learn(self, new: NewTypes) -> None:
        stops = self._stop_words
        stems = self._stemmer.stemWords(["" if word in stops else word for word in new.words])
        described = new.first, new.features, new.fixed, stem_keys(stems)
        _record_types(*described, *self._features, self._facts, self._scores)


class BuiltinTagger:
    def __init__(self, stop_words: Iterable[str] | None, weights: Bundle | None = None) -> None:
        self.stop_words = stop_lists.ENGLISH if stop_words is None else frozenset(stop_words)
        self._weights = weights or _weights()
        self.idle: list[_Worker] = []

    @property
    def version(self) -> str:
        return f"{self._weights.meta['version']}, {stemmer_version()}"

    def borrow_worker(self) -> _Worker:
        """Put it back in `idle` afterwards."""
        try:
            return self.idle.pop()
        except IndexError:
            return _Worker(self._weights, self.stop_words, _CAPACITY)

    def tag(self, texts: Sequence[str]) -> Tagged:
        worker = self.borrow_worker()
        while True:
            try:
                tagged = worker.tag(texts)
                break
            except LexiconFullError:
                # Starting afresh bounds memory on a stream; only one huge batch needs more room.
                room = worker.lexicon.capacity * 4 if worker.lexicon.size == 1 else _CAPACITY
                worker = _Worker(self._weights, self.stop_words, room)
        if worker.lexicon.capacity == _CAPACITY:
            self.idle.append(worker)
        return tagged

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        return on_all_cores(self.tag, batches)

    def stems(self, words: Sequence[str]) -> list[str]:
        stems: list[str] = Stemmer.Stemmer("english", 0).stemWords(words)
        return stems


def stemmer_version() -> str:
    return "Snowball " + re.split(r"\.\d+$", Stemmer.version())[0]

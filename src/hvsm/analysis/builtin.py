"""The built-in tagger. For English it is greedy and linear, distilled from spaCy by scripts/tagger.

In other languages it finds words and stems, and tags every word OTHER.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from hvsm.analysis.features import TAGS, UNDECIDED, WINDOW, describe_types, pair_rows
from hvsm.analysis.keying import give_keys
from hvsm.analysis.languages import ENGLISH, function_words
from hvsm.analysis.lexicon import Lexicon, LexiconFullError, NewTypes
from hvsm.analysis.stemming import Stems, stemmer_version
from hvsm.analysis.tagged import PUNCTUATION, Tagged
from hvsm.analysis.tokenizer import BREAK
from hvsm.arrays import Array, Integers, Keys
from hvsm.bundle import Bundle
from hvsm.compiled import lean_kernel, on_all_cores
from hvsm.space.terms import code_points, position_of

WEIGHTS_PATH = Path(__file__).with_name("english.tagger")
_CAPACITY = 1 << 19
# Writes another tagger's tags into the tokens, and says whether it had any.
Retag = Callable[[Array], bool]


@lean_kernel
def _record_types(
    first: int,
    features: Keys,
    fixed: Array,
    known: Keys,
    buckets: Array,
    weights: Array,
    facts: Keys,
    scores: Array,
) -> None:
    for line in range(len(features)):
        facts[first + line, 0], facts[first + line, 1] = features[line, 0], fixed[line]
        total = scores[first + line]
        for feature in range(features.shape[1]):
            own = weights[position_of(features[line, feature], known, buckets)]
            for lane in range(len(own)):
                total[lane] += own[lane]


@lean_kernel
def tag_tokens(
    bounds: Integers,
    tokens: Array,
    facts: Keys,
    scores: Array,
    pairs: Array,
    history: Array,
    tag_classes: Array,
) -> None:
    """`facts` holds, per type, the key of its word's feature and its fixed class."""
    edge = np.uint32(BREAK)
    for row in range(len(bounds) - 1):
        first, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
        far_left, left, earlier, last = edge, edge, np.uint8(TAGS - 1), np.uint8(TAGS - 1)
        for at in range(first, end):
            own = tokens[at].type
            fixed = facts[own, 1]
            tag = np.uint8(TAGS - 1)
            if fixed == UNDECIDED:
                right = tokens[at + np.uint64(1)].type if at + np.uint64(1) < end else edge
                far_right = tokens[at + np.uint64(2)].type if at + np.uint64(2) < end else edge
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
            if tokens[at].tag < PUNCTUATION and fixed < PUNCTUATION:
                tokens[at].tag = tokens[at].group = fixed
            far_left, left, earlier, last = left, own, last, tag


@cache
def _weights() -> Bundle:
    return Bundle.open(WEIGHTS_PATH)


class _Worker:
    """A lexicon with what is known of each type. One thread uses it at a time."""

    def __init__(self, stems: Stems, weights: Bundle, has_tags: bool, capacity: int) -> None:
        self.stems = stems
        self.lexicon = Lexicon(weights["kinds"], capacity)
        self._has_tags = has_tags
        self._spellings: list[str] = [""]
        self._keys = np.zeros((capacity, 2), np.uint64)
        if has_tags:
            self._features = [weights[n] for n in ("feature_keys", "feature_buckets", "features")]
            facts = np.zeros((capacity, 2), np.uint64)
            scores = np.zeros((capacity, WINDOW * TAGS), np.int16)
            facts[BREAK, 1], scores[BREAK] = PUNCTUATION, weights["break"]
            contexts = weights["pairs"], weights["history"], weights["tag_classes"]
            self._tables = (facts, scores, *contexts)

    @property
    def is_new(self) -> bool:
        return len(self._spellings) == 1

    def tag(self, texts: Sequence[str], tagging: bool | Retag) -> Tagged:
        lengths, (bounds, tokens, word_bounds, words), new = self.lexicon.read(texts)
        if new:
            self._learn(new)
        is_tagged = tagging is True and self._has_tags
        if is_tagged:
            tag_tokens(bounds, tokens, *self._tables)
        elif callable(tagging):
            is_tagged = tagging(tokens)
        give_keys(lengths, bounds, tokens, word_bounds, words, self._keys, is_tagged)
        return Tagged(bounds, tokens, word_bounds, words, self._spellings)

    def _learn(self, new: NewTypes) -> None:
        listed, keys, flags = self.stems.describe(new.folded)
        self._spellings += listed
        rows = self._keys[new.first : self.lexicon.size]
        rows[:, 0], rows[:, 1] = keys, flags
        if self._has_tags:
            lines = len(keys), new.written, code_points(new.folded)
            described = describe_types(*lines, self.lexicon.kinds)
            known, buckets, weights = self._features
            _record_types(new.first, *described, known, buckets, weights, *self._tables[:2])


class BuiltinTagger:
    def __init__(
        self,
        language: str = ENGLISH,
        dropped: Iterable[str] | None = None,
        functions: Iterable[str] | None = None,
        weights: Bundle | None = None,
    ) -> None:
        """With words to drop there are no function words. `functions` replaces the language's."""
        own = frozenset(function_words(language) if functions is None else functions)
        self.stop_words = own if dropped is None else frozenset(dropped)
        self._rules = (language, own, ()) if dropped is None else (language, (), self.stop_words)
        self._plain = Stems(*self._rules).plain
        self._has_tags = language == ENGLISH
        self._weights = weights or _weights()
        self._idle: list[_Worker] = []

    @property
    def version(self) -> str:
        return f"{self._weights.meta['version']}, {stemmer_version()}"

    def tag(self, texts: Sequence[str], tagging: bool | Retag = True) -> Tagged:
        worker = self._worker()
        while True:
            try:
                tagged = worker.tag(texts, tagging)
                break
            except LexiconFullError:
                # Starting afresh bounds memory on a stream; only one huge batch needs more room.
                room = worker.lexicon.capacity * 4 if worker.is_new else _CAPACITY
                worker = _Worker(worker.stems, self._weights, self._has_tags, room)
        if worker.lexicon.capacity == _CAPACITY:
            self._idle.append(worker)
        return tagged

    def split(self, texts: Sequence[str]) -> Tagged:
        return self.tag(texts, False)

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        return on_all_cores(self.tag, batches)

    def plain(self, words: Sequence[str]) -> list[str]:
        return self._plain(words)

    def stems(self, words: Sequence[str]) -> list[str]:
        worker = self._worker()
        stems = worker.stems.stems(words)
        self._idle.append(worker)
        return stems

    def _worker(self) -> _Worker:
        try:
            return self._idle.pop()
        except IndexError:
            return _Worker(Stems(*self._rules), self._weights, self._has_tags, _CAPACITY)

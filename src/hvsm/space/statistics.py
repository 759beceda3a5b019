"""What a recount learns from a corpus, one block at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers, Keys, bounds_of
from hvsm.space.counts import Block
from hvsm.space.frequency import Frequency
from hvsm.space.terms import TermSet, dimension_of
from hvsm.space.weights import TAUGHT, LabelCounts, idf

# A term spread like the corpus has no divergence, yet a text of such terms still has neighbours.
_LEAST_WEIGHT = 1e-3
_SHORT_TEXT = 25  # content words
# Distinct pairs grow almost as fast as the text, so past this many words a sample counts them.
PAIR_SAMPLE_WORDS = 4_000_000


@dataclass(frozen=True, slots=True)
class Summary:
    """The small part of the statistics. `vocabulary` has an entry per sparse dimension."""

    documents: int
    labels: dict[str, int]
    multi_label: bool
    vocabulary: list[int]
    mean_length: float  # in content words

    @property
    def has_short_texts(self) -> bool:
        """Whether the usual text is a sentence or two, in which every word counts."""
        return self.mean_length < _SHORT_TEXT


@dataclass(frozen=True, slots=True)
class TermWeights:
    """The weights of the terms in two documents or more; the last entry serves all others."""

    terms: TermSet
    idf: Array  # float32
    taught: Array  # float32; IDF where there are fewer than two labels
    relevance: Array  # float32 RF, for keywords; likewise

    def arrays(self) -> dict[str, Array]:
        """What `from_arrays` reads. Weights that are IDF are not kept twice."""
        others = {"taught": self.taught, "relevance": self.relevance}
        arrays = {"keys": self.terms.keys, "buckets": self.terms.buckets, "idf": self.idf}
        return arrays | {name: own for name, own in others.items() if own is not self.idf}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "TermWeights":
        terms, rarity = TermSet(arrays["keys"], arrays["buckets"]), arrays["idf"]
        return cls(terms, rarity, arrays.get("taught", rarity), arrays.get("relevance", rarity))


def recount(
    blocks: Callable[[], Iterable[Block]],
    *,
    frequency: Frequency,
    dimensions: int,
    paired: Sequence[int],
    weighting: str,
) -> tuple[Summary, TermWeights]:
    """`paired` are the dimensions whose terms are pairs of words."""
    label_sets: Counter[tuple[str, ...]] = Counter()
    words, pairs, length = _Holders(), _Holders(), 0.0
    for block in blocks():
        label_sets.update(block.labels)
        length += block.matrix.sums(frequency.word_dimensions).sum()
        keys, found = block.matrix.terms.keys, block.matrix.holders(np.arange(len(block.matrix)))
        is_pair = np.isin(dimension_of(keys), paired)
        words.add(keys, found * ~is_pair)
        pairs.add(keys, found * is_pair * (length <= PAIR_SAMPLE_WORDS))
    documents = sampled = label_sets.total()
    if length > PAIR_SAMPLE_WORDS:
        pairs, sampled = _sample_pairs(blocks(), paired, PAIR_SAMPLE_WORDS / length)
    labels: Counter[str] = Counter()
    for label_set, size in label_sets.items():
        labels.update(dict.fromkeys(label_set, size))
    summary = Summary(
        documents=documents,
        labels=dict(sorted(labels.items())),
        multi_label=any(len(label_set) > 1 for label_set in label_sets),
        vocabulary=(words.sizes(dimensions) + pairs.sizes(dimensions)).tolist(),
        mean_length=float(length / max(documents, 1)),
    )
    (word_keys, word_holders), (pair_keys, pair_holders) = words.shared(), pairs.shared()
    keys = np.append(word_keys, pair_keys)
    order = np.argsort(keys, kind="stable")
    terms = TermSet.of_sorted(keys[order])
    rarity = np.append(idf(documents, word_holders), idf(sampled, pair_holders))[order]
    rarity = np.append(rarity, idf(documents, np.ones(1))).astype(np.float32)
    if len(labels) < 2:
        return summary, TermWeights(terms, rarity, rarity, rarity)
    spread = count_labels(blocks(), terms, list(summary.labels))
    taught = taught_weights(spread, weighting) if weighting in TAUGHT else rarity
    return summary, TermWeights(terms, rarity, taught, taught_weights(spread, "rf"))


class _Holders:
    """How many documents hold each term, added up block by block."""

    def __init__(self) -> None:
        self._parts: list[tuple[Keys, Array]] = []

    def add(self, keys: Keys, holders: Array) -> None:
        if len(held := np.flatnonzero(holders)):
            self._parts.append((keys[held], holders[held]))
            # Merging when the newcomers outweigh the total keeps the work linear.
            if sum(len(own) for own, _ in self._parts[1:]) > len(self._parts[0][0]):
                self._merged()

    def sizes(self, dimensions: int) -> Integers:
        return np.bincount(dimension_of(self._merged()[0]), minlength=dimensions)

    def shared(self) -> tuple[Keys, Array]:
        """The terms of two documents or more, in order."""
        keys, holders = self._merged()
        kept = np.flatnonzero(holders > 1)
        return keys[kept], holders[kept]

    def _merged(self) -> tuple[Keys, Array]:
        if len(self._parts) != 1:
            every = np.concatenate([np.empty(0, np.uint64), *(keys for keys, _ in self._parts)])
            terms = TermSet.of(every)
            totals = np.zeros(len(terms), np.uint32)
            for keys, holders in self._parts:
                totals[terms.find(keys)] += holders
            self._parts = [(terms.keys, totals)]
        return self._parts[0]


def _sample_pairs(
    blocks: Iterable[Block], paired: Sequence[int], share: float
) -> tuple[_Holders, int]:
    """The pairs of a share of the documents, chosen by their terms, and how many those are."""
    pairs, sampled = _Holders(), 0
    for block in blocks:
        matrix = block.matrix
        rows = np.flatnonzero(matrix.fingerprints() < share * 2**64)
        is_pair = np.isin(dimension_of(matrix.terms.keys), paired)
        pairs.add(matrix.terms.keys, matrix.holders(rows) * is_pair)
        sampled += len(rows)
    return pairs, sampled


def count_labels(blocks: Iterable[Block], terms: TermSet, labels: list[str]) -> LabelCounts:
    """The labels of the documents that hold each of `terms`."""
    from scipy.sparse import csr_array

    number = {label: position for position, label in enumerate(labels)}
    pairs: Any = csr_array((len(labels), len(terms)), dtype=np.float32)
    sizes = np.zeros(len(labels))
    for block in blocks:
        matrix = block.matrix
        lengths = np.array([len(own) for own in block.labels], np.int64)
        shares = np.repeat(1 / np.maximum(lengths, 1), lengths)
        numbers = np.array([number[label] for own in block.labels for label in own], np.int32)
        sizes += np.bincount(numbers, shares, len(labels))
        membership = csr_array(
            (shares.astype(np.float32), numbers, bounds_of(lengths).astype(np.int32)),
            shape=(len(matrix), len(labels)),
        )
        presence = csr_array(
            (
                np.ones(len(matrix.columns), np.float32),
                terms.find(matrix.terms.keys).view(np.int32)[matrix.columns],
                matrix.bounds.astype(np.int32),
            ),
            shape=(len(matrix), len(terms) + 1),
        )
        found = (membership.T.tocsr() @ presence)[:, :-1]
        pairs = pairs + found if pairs.nnz else found
    return LabelCounts(pairs, sizes)


def taught_weights(counts: LabelCounts, weighting: str) -> Array:
    """A weight per term, then one for the rest: that of a term in one document, on average."""
    from scipy.sparse import eye_array

    weigh = TAUGHT[weighting]
    sizes = counts.label_sizes
    seen_once = np.average(weigh(LabelCounts(eye_array(len(sizes)).tocsr(), sizes)), weights=sizes)
    return np.maximum(np.append(weigh(counts), seen_once), _LEAST_WEIGHT).astype(np.float32)

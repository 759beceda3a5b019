"""What a recount learns from a corpus, one block at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from hvsm.arrays import Array, Keys, bounds_of
from hvsm.space.counts import Block
from hvsm.space.frequency import Frequency
from hvsm.space.inverted import InvertedBlock, inverted
from hvsm.space.terms import MAX_DIMENSIONS, TermSet, dimension_of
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
        arrays = {"keys": self.terms.keys, "idf": self.idf}
        return arrays | {name: own for name, own in others.items() if own is not self.idf}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "TermWeights":
        terms, rarity = TermSet.of_sorted(arrays["keys"]), arrays["idf"]
        return cls(terms, rarity, arrays.get("taught", rarity), arrays.get("relevance", rarity))


def recount(
    blocks: Callable[[], Iterable[Block | InvertedBlock]],
    *,
    frequency: Frequency,
    dimensions: int,
    paired: Sequence[int],
    weighting: str,
) -> tuple[Summary, TermWeights]:
    """`paired` are the dimensions whose terms are pairs of words."""
    label_sets: Counter[tuple[str, ...]] = Counter()
    holders = _Holders()
    is_paired = np.isin(range(MAX_DIMENSIONS), paired)

    def count(block: InvertedBlock, share: float) -> tuple[Keys, Array, int]:
        """The holders of each term. Pairs are counted in a share of the documents."""
        lists, sample = block.lists, block.live
        found = lists.holders(sample)
        if share < 1:  # Chosen by their terms, so that their order does not matter.
            sample = sample & (lists.sums(lists.keys) < share * 2**64)
            found = np.where(is_paired[dimension_of(lists.keys)], lists.holders(sample), found)
        return lists.keys, found, int(sample.sum())

    length, sampled = 0.0, 0
    for block in blocks():
        if isinstance(block, InvertedBlock):
            label_sets.update(compress(block.labels, block.live.tolist()))
            length += float(block.lengths @ block.live)
        else:
            label_sets.update(block.labels)
            length += block.matrix.sums(frequency.word_dimensions).sum()
    documents, share = label_sets.total(), PAIR_SAMPLE_WORDS / max(length, 1)
    for block in inverted(blocks()):  # One at a time, so that a store can let go of each.
        keys, found, size = count(block, share)
        holders.add(keys, found)
        sampled += size
    keys, found = holders.merged()
    labels: Counter[str] = Counter()
    for label_set, size in label_sets.items():
        labels.update(dict.fromkeys(label_set, size))
    summary = Summary(
        documents=documents,
        labels=dict(sorted(labels.items())),
        multi_label=any(len(label_set) > 1 for label_set in label_sets),
        vocabulary=np.bincount(dimension_of(keys), minlength=dimensions).tolist(),
        mean_length=float(length / max(documents, 1)),
    )
    shared = np.flatnonzero(found > 1)
    terms = TermSet.of_sorted(keys[shared])
    rarity = idf(documents, found[shared])
    rarity += is_paired[dimension_of(terms.keys)] * (idf(sampled, 1) - idf(documents, 1))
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
        if not holders.all():
            keys, holders = keys[holders > 0], holders[holders > 0]
        self._parts.append((keys, holders.astype(np.uint32)))
        # Merging when the newcomers outweigh the total keeps the work linear.
        if sum(len(own) for own, _ in self._parts[1:]) > len(self._parts[0][0]):
            self.merged()

    def merged(self) -> tuple[Keys, Array]:
        if len(self._parts) != 1:
            every = np.concatenate([np.empty(0, np.uint64), *(keys for keys, _ in self._parts)])
            terms = TermSet.of(every)
            totals = np.zeros(len(terms), np.uint32)
            for keys, holders in self._parts:
                totals[terms.find(keys)] += holders
            self._parts = [(terms.keys, totals)]
        return self._parts[0]


def count_labels(
    blocks: Iterable[Block | InvertedBlock], terms: TermSet, labels: list[str]
) -> LabelCounts:
    """The labels of the documents that hold each of `terms`."""
    from scipy.sparse import csc_array

    number = {label: position for position, label in enumerate(labels)}
    pairs: Any = csc_array((len(labels), len(terms)), dtype=np.float32)
    sizes = np.zeros(len(labels))
    for block in inverted(blocks):
        own = [
            row if live else () for row, live in zip(block.labels, block.live.tolist(), strict=True)
        ]
        lengths = np.fromiter(map(len, own), np.int64, len(own))
        if not lengths.any():
            continue
        numbers = np.array([number[label] for row in own for label in row], np.uint32)
        sizes += np.bincount(numbers, np.repeat(1 / np.maximum(lengths, 1), lengths), len(labels))
        positions = terms.find(block.lists.keys)
        known = np.flatnonzero(positions < len(terms))
        ends, rows, totals = block.lists.count_labels(
            known, bounds_of(lengths), numbers, len(labels)
        )
        bounds = np.zeros(len(terms) + 1, np.int32)
        bounds[positions[known] + 1] = ends
        found = csc_array((totals, rows.view(np.int32), np.maximum.accumulate(bounds)), pairs.shape)
        pairs = pairs + found if pairs.nnz else found
    return LabelCounts(pairs, sizes)


def taught_weights(counts: LabelCounts, weighting: str) -> Array:
    """A weight per term, then one for the rest: that of a term in one document, on average."""
    from scipy.sparse import eye_array

    weigh = TAUGHT[weighting]
    sizes = counts.label_sizes
    seen_once = np.average(weigh(LabelCounts(eye_array(len(sizes)).tocsc(), sizes)), weights=sizes)
    return np.maximum(np.append(weigh(counts), seen_once), _LEAST_WEIGHT).astype(np.float32)

"""What a recount learns from a corpus, in two passes and one block at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Keys, bounds_of
from hvsm.space.counts import Block
from hvsm.space.frequency import Frequency
from hvsm.space.norms import plain_norms
from hvsm.space.terms import TermSet, dimension_of
from hvsm.space.weights import TAUGHT, LabelCounts, idf

# A term spread like the corpus has no divergence, yet a text of such terms still has neighbours.
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True, slots=True)
class Summary:
    """The small part of the statistics. The lists have an entry per sparse dimension."""

    documents: int
    labels: dict[str, int]
    multi_label: bool
    vocabulary: list[int]
    mean_squared_norms: list[float]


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
    blocks: Callable[[], Iterable[Block]], *, frequency: Frequency, dimensions: int, weighting: str
) -> tuple[Summary, TermWeights]:
    label_sets: Counter[tuple[str, ...]] = Counter()
    squared_norms = np.zeros(dimensions)
    tallies = [(np.empty(0, np.uint64), np.empty(0, np.uint32))]
    for block in blocks():
        label_sets.update(block.labels)
        squared_norms += plain_norms(block.matrix, frequency, dimensions).sum(1, np.float64)
        found = np.bincount(block.matrix.columns, minlength=len(block.matrix.terms))
        tallies.append((block.matrix.terms.keys[found > 0], found[found > 0].astype(np.uint32)))
        # Merging when the newcomers outweigh the total keeps the work linear.
        if sum(len(keys) for keys, _ in tallies[1:]) > len(tallies[0][0]):
            tallies = [_merge(tallies)]
    keys, frequencies = _merge(tallies)
    documents = label_sets.total()
    labels: Counter[str] = Counter()
    for label_set, size in label_sets.items():
        labels.update(dict.fromkeys(label_set, size))
    summary = Summary(
        documents=documents,
        labels=dict(sorted(labels.items())),
        multi_label=any(len(label_set) > 1 for label_set in label_sets),
        vocabulary=np.bincount(dimension_of(keys), minlength=dimensions).tolist(),
        mean_squared_norms=(squared_norms / max(documents, 1)).tolist(),
    )
    terms = TermSet.of_sorted(keys[frequencies > 1])
    rarity = idf(documents, np.append(frequencies[frequencies > 1], 1)).astype(np.float32)
    if len(labels) < 2:
        return summary, TermWeights(terms, rarity, rarity, rarity)
    spread = count_labels(blocks(), terms, list(summary.labels))
    taught = taught_weights(spread, weighting) if weighting in TAUGHT else rarity
    return summary, TermWeights(terms, rarity, taught, taught_weights(spread, "rf"))


def _merge(tallies: list[tuple[Keys, Array]]) -> tuple[Keys, Array]:
    filled = [tally for tally in tallies if len(tally[0])] or tallies[:1]
    if len(filled) == 1:
        return filled[0]
    terms = TermSet.of(np.concatenate([keys for keys, _ in filled]))
    totals = np.zeros(len(terms), np.uint32)
    for keys, frequencies in filled:
        totals[terms.find(keys)] += frequencies
    return terms.keys, totals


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

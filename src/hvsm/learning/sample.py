"""The labelled documents that `fit` learns from: the same ones in any store and any order."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Array, Floats, Integers
from hvsm.errors import InputError
from hvsm.progress import Progress
from hvsm.space.counts import Counts, TermMatrix
from hvsm.stores.protocol import Needs, Selection, Snapshot

MAX_LABELS = 5_000
SAMPLE_DOCUMENTS = 50_000
_SAMPLE_ENTRIES = 8_000_000
_LEAST_PER_LABEL = 4
_PROBE = 256
_AT_ONCE = 2048
_DIGITS = re.compile("[0-9]+")

Labelled = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Sample:
    """`ages` place each document among those of its rarest label: 0 for the last id, then up to 1.

    The only document of a label has the age -1. `population` counts the index's labelled ones.
    """

    matrix: TermMatrix
    labels: list[tuple[str, ...]]
    ages: Floats
    population: int

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return dict(sorted(Counter(label for own in self.labels for label in own).items()))

    @cached_property
    def names(self) -> list[str]:
        return list(self.sizes)

    @cached_property
    def multi_label(self) -> bool:
        return any(len(own) > 1 for own in self.labels)

    def labels_of(self, rows: Integers) -> list[tuple[str, ...]]:
        return [self.labels[row] for row in rows.tolist()]

    def truth(self, rows: Integers) -> Array:
        return indicators(self.labels_of(rows), self.names)


def indicators(labels: Sequence[tuple[str, ...]], names: Sequence[str]) -> Array:
    """bool [document, name]."""
    number = {name: position for position, name in enumerate(names)}
    marks = np.zeros((len(labels), len(names)), bool)
    rows = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    marks[rows, [number[label] for own in labels for label in own]] = True
    return marks


def draw(snapshot: Snapshot, limit: int | None, most: int | None, progress: Progress) -> Sample:
    """About `limit` documents, or without one as many as fit in a few hundred megabytes."""
    groups = _by_rarest_label(snapshot, progress)
    population = sum(map(len, groups))
    if limit is None:
        probe = heapq.nsmallest(_PROBE, (one for group in groups for one in group), _luck)
        entries = max(len(_counts(snapshot, probe)[0].keys) / len(probe), 1.0)
        limit = min(SAMPLE_DOCUMENTS, max(int(_SAMPLE_ENTRIES / entries), _PROBE))
    rate = min(limit, most or limit) / population
    chosen, ages = list[Labelled](), list[float]()
    for group in groups:
        size = max(math.floor(rate * len(group)), _LEAST_PER_LABEL)
        own = sorted(group if size >= len(group) else sorted(group, key=_luck)[:size], key=_natural)
        chosen += own
        ages += [age / len(own) for age in reversed(range(len(own)))] if len(own) > 1 else [-1]
    parts = []
    for first in range(0, len(chosen), _AT_ONCE):
        parts.append(_counts(snapshot, chosen[first : first + _AT_ONCE]))
        progress("Reading a sample", min(first + _AT_ONCE, len(chosen)))
    rows = np.flatnonzero(np.concatenate([found for _, found in parts]))
    matrix = Counts.join([counts for counts, _ in parts]).matrix()
    return Sample(matrix, [chosen[row][1] for row in rows], np.array(ages)[rows], population)


def _by_rarest_label(snapshot: Snapshot, progress: Progress) -> list[list[Labelled]]:
    by_set: dict[tuple[str, ...], list[Labelled]] = defaultdict(list)
    done = 0
    for rows, table in snapshot.scan(Selection(labelled_only=True), Needs.LABELS):
        for document in zip(table.ids(rows), table.labels(rows), strict=True):
            by_set[document[1]].append(document)
        progress("Reading labels", done := done + len(rows))
    sizes: Counter[str] = Counter()
    for labels, documents in by_set.items():
        sizes.update(dict.fromkeys(labels, len(documents)))
    _refuse_unlearnable(sizes)
    groups: dict[str, list[Labelled]] = defaultdict(list)
    for labels, documents in by_set.items():
        groups[min(labels, key=lambda label: (sizes[label], label))] += documents
    if all(len(group) == 1 for group in groups.values()):
        raise InputError(
            "Every document has a label of its own, so none can be held out to learn from. "
            "Index more documents for each label; classify works without fit."
        )
    return [groups[label] for label in sorted(groups)]


def _refuse_unlearnable(sizes: Counter[str]) -> None:
    if not sizes:
        raise InputError(
            "No indexed document has a label, so there is nothing to learn from. Index labelled "
            "documents, or give queries and qrels to tune search."
        )
    if len(sizes) == 1:
        raise InputError(
            f"The only label is {min(sizes)!r:.80}, so there is nothing to tell apart. Index "
            "documents with another label."
        )
    if len(sizes) > MAX_LABELS:
        raise InputError(
            f"fit takes up to {MAX_LABELS:,} labels, and the index has {len(sizes):,}. Check the "
            "label column; classify works without fit."
        )


def _counts(snapshot: Snapshot, documents: list[Labelled]) -> tuple[Counts, Array]:
    """The counts of those that have not been deleted meanwhile, and which they are."""
    rows, table = snapshot.fetch([id_ for id_, _ in documents], Needs.COUNTS)
    return table.counts(rows[rows >= 0]), rows >= 0


def _luck(document: Labelled) -> int:
    return xxh3_64_intdigest(document[0].encode(errors="surrogatepass"))


def _natural(document: Labelled) -> tuple[str, str]:
    """Ids in the order that people number things: 9 before 10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), document[0]), document[0]

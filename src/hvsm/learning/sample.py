"""The labelled documents that `fit` and `evaluate` use: the same in any store and any order."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Array, Integers, Keys, bounds_of
from hvsm.classification.blend import label_digests
from hvsm.errors import InputError
from hvsm.progress import Progress
from hvsm.space.counts import Counts, TermMatrix
from hvsm.stores.protocol import Needs, Selection, Snapshot

SAMPLE_DOCUMENTS = 50_000
_SAMPLE_ENTRIES = 16_000_000
_LEAST_PER_LABEL = 4
_PROBE = 256
_AT_ONCE = 2048
_DIGITS = re.compile("[0-9]+")

Labelled = tuple[str, tuple[str, ...]]


@dataclass(frozen=True)
class Sample:
    """Documents in the order of their rarest label, which `strata` number, and then of their ids.

    `dense` is as the store keeps it. `digests` are the sorted ones of all labelled documents of
    the index, in the sample or not.
    """

    ids: list[str]
    labels: list[tuple[str, ...]]
    texts: Sequence[str]
    matrix: TermMatrix
    dense: Array | None
    strata: Integers
    digests: Keys

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def population(self) -> int:
        return len(self.digests)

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

    def counts(self, rows: Integers) -> Counts:
        texts = [self.texts[row] for row in rows.tolist()] if self.texts else ()
        return replace(self.matrix.take(rows).flat(), texts=texts)

    def vectors(self, rows: Integers) -> Array | None:
        return None if self.dense is None else self.dense[:, rows]


def indicators(labels: Sequence[Sequence[str]], names: Sequence[str]) -> Any:
    """A SciPy CSR array [document, name] with a 1 for each label."""
    from scipy.sparse import csr_array

    number = {name: position for position, name in enumerate(names)}
    columns = np.array([number[label] for own in labels for label in own], np.int64)
    bounds = bounds_of(list(map(len, labels)))
    return csr_array((np.ones(len(columns)), columns, bounds), (len(labels), len(names)))


def draw(
    snapshot: Snapshot, progress: Progress, limit: int | None = None, most: int | None = None
) -> Sample:
    """About `limit` documents, or as many as fit in a few hundred megabytes; at most about `most`.

    Each label keeps its share of them, and a few at least.
    """
    groups = _by_rarest_label(snapshot, progress)
    digests = np.sort(label_digests(one for group in groups for one in group))
    if limit is None:
        probe = heapq.nsmallest(_PROBE, (one for group in groups for one in group), _hash)
        entries = max(len(_read(snapshot, probe)[1].keys) / len(probe), 1.0)
        limit = min(SAMPLE_DOCUMENTS, max(int(_SAMPLE_ENTRIES / entries), _PROBE))
    rate = min(limit, most or limit) / len(digests)
    for group in groups:
        size = max(math.floor(rate * len(group)), _LEAST_PER_LABEL)
        group[:] = sorted(heapq.nsmallest(size, group, _hash), key=_natural)
    chosen, parts = [one for group in groups for one in group], []
    for first in range(0, len(chosen), _AT_ONCE):
        parts.append(_read(snapshot, chosen[first : first + _AT_ONCE]))
        progress("Reading a sample", min(first + _AT_ONCE, len(chosen)))
    found = np.concatenate([own for own, _, _ in parts])
    counts = Counts.join([own for _, own, _ in parts])
    dense = [own for _, _, own in parts if own is not None]
    return Sample(
        ids=[id_ for id_, _ in compress(chosen, found)],
        labels=[labels for _, labels in compress(chosen, found)],
        texts=counts.texts,
        matrix=counts.matrix(),
        dense=np.concatenate(dense, axis=1) if dense else None,
        strata=np.repeat(np.arange(len(groups)), list(map(len, groups)))[found],
        digests=digests,
    )


def _by_rarest_label(snapshot: Snapshot, progress: Progress) -> list[list[Labelled]]:
    by_set: dict[tuple[str, ...], list[Labelled]] = defaultdict(list)
    done = 0
    for rows, table in snapshot.scan(Selection(labelled_only=True), Needs.LABELS):
        for document in zip(table.ids(rows), table.labels(rows), strict=True):
            by_set[document[1]].append(document)
        progress("Reading labels", done := done + len(rows))
    if not by_set:
        raise InputError(
            "No indexed document has a label. Index labelled documents, or give queries and qrels "
            "for search."
        )
    sizes: Counter[str] = Counter()
    for labels, documents in by_set.items():
        sizes.update(dict.fromkeys(labels, len(documents)))
    groups: dict[str, list[Labelled]] = defaultdict(list)
    for labels, documents in by_set.items():
        groups[min(labels, key=lambda label: (sizes[label], label))] += documents
    return [groups[label] for label in sorted(groups)]


def _read(snapshot: Snapshot, documents: list[Labelled]) -> tuple[Array, Counts, Array | None]:
    """Which of them have not been deleted meanwhile, and the counts and vectors of those."""
    rows, table = snapshot.fetch([id_ for id_, _ in documents], Needs.COUNTS)
    return rows >= 0, table.counts(rows[rows >= 0]), table.dense(rows[rows >= 0])


def _hash(document: Labelled) -> int:
    return xxh3_64_intdigest(document[0].encode(errors="surrogatepass"))


def _natural(document: Labelled) -> tuple[str, str]:
    """Ids in the order that people number things: 9 before 10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), document[0]), document[0]

"""Labelled counts in plain arrays, ranked by the embedded store's kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.model import Model, Queries
from hvsm.space.counts import Counts, TermMatrix
from hvsm.stores.embedded.postings import MAX_ROWS, Postings
from hvsm.stores.embedded.ranking import Target, top
from hvsm.stores.protocol import Needs, Ranking, Selection, Snapshot, Table


@dataclass(frozen=True)
class Memory:
    """As much of a Snapshot and its Table as `classify` uses, under the model's own α.

    A row's id is its number. Of two rows that tie, the earlier wins.
    """

    model: Model
    matrix: TermMatrix
    row_labels: Sequence[tuple[str, ...]]
    vectors: Array | None = None
    targets: list[Target] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.targets:
            self.targets.extend(self._targets())

    @property
    def snapshot(self) -> Snapshot:
        return cast(Snapshot, self)

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        return Ranking(*top(queries, self.targets, min(k, len(self.matrix))), cast(Table, self))

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        return np.array(list(map(int, ids)), np.int64), cast(Table, self)

    def describe(self) -> dict[str, Any]:
        return {"documents": len(self.matrix)}

    def ids(self, rows: Integers) -> list[str]:
        return list(map(str, rows.tolist()))

    def labels(self, rows: Integers) -> list[tuple[str, ...]]:
        return [self.row_labels[row] for row in rows.tolist()]

    def counts(self, rows: Integers) -> Counts:
        return self.matrix.take(rows).flat()

    def dense(self, rows: Integers) -> Array | None:
        return None if self.vectors is None else self.vectors[:, rows]

    def _targets(self) -> Iterator[Target]:
        model, matrix = self.model, self.matrix
        scoring, frequency = model.scoring("classify"), model.frequency
        for first in range(0, len(matrix), MAX_ROWS):
            rows = np.arange(first, min(first + MAX_ROWS, len(matrix)))
            part = matrix if len(rows) == len(matrix) else matrix.take(rows).flat().matrix()
            scales: Array | float = 1.0
            if frequency.is_scaled:
                scales = frequency.scales(part.bounds, part.terms.keys[part.columns], part.counts)
            dense = self.dense(rows)
            yield Target.of(
                Postings.of(part),
                scoring,
                frequency,
                norms=model.norms(part, dense)[scoring.norm],
                allowed=np.ones(len(rows), bool),
                ties=~rows.astype(np.uint32),
                frequency_scales=scales,
                dense=dense,
                first_row=first,
            )

"""A snapshot in plain arrays, for learning and evaluation. It ranks as the embedded store does."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any
from weakref import WeakSet

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Integers, Keys
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.model import Model, Queries
from hvsm.space.counts import Counts
from hvsm.space.dense import inverse_lengths, quantised
from hvsm.space.inverted import InvertedBlock
from hvsm.space.norms import Norm
from hvsm.space.postings import MAX_ROWS, Postings, Run, bases_of
from hvsm.stores.embedded.ranking import Ranker, bitsets
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.protocol import Needs, Ranking, Selection, Table


class MemoryTable:
    """Without ids, a row's id is its number, and of two rows that tie the earlier wins."""

    def __init__(
        self,
        counts: Counts,
        labels: Sequence[tuple[str, ...]],
        dense: Array | None,
        ids: Sequence[str] | None,
    ) -> None:
        self.all_counts, self.all_labels, self.all_dense, self._ids = counts, labels, dense, ids
        self.ties = (~np.arange(len(labels)) if ids is None else hash_ids(ids)[:, 1]).astype("I")

    def ids(self, rows: Integers) -> list[str]:
        return list(map(str if self._ids is None else self._ids.__getitem__, rows.tolist()))

    def labels(self, rows: Integers) -> list[tuple[str, ...]]:
        return list(map(self.all_labels.__getitem__, rows.tolist()))

    def document(self, row: int) -> Document:
        texts, (id_,) = self.all_counts.texts, self.ids(np.array([row]))
        return Document(id=id_, text=texts[row] if texts else "", labels=self.all_labels[row])

    def counts(self, rows: Integers) -> Counts:
        return self.all_counts.take(rows)

    def dense(self, rows: Integers) -> Array | None:
        return None if self.all_dense is None else self.all_dense[:, rows]

    @cached_property
    def rows(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids(np.arange(len(self.ties))))}


class _Rows:
    """As many rows as a segment holds, with all that does not depend on the model's weights."""

    def __init__(self, table: MemoryTable, model: Model, first: int) -> None:
        span, counts = slice(first, first + MAX_ROWS), table.all_counts
        if len(counts) > MAX_ROWS:
            counts = counts.take(np.arange(len(counts))[span])
        bases = bases_of(model.analysis.dimensions)
        self.postings = Postings.of([Run.of(counts, bases)], len(counts), bases)
        self.lengths = model.frequency.lengths(counts.bounds, counts.keys, counts.counts)
        self.ties = table.ties[span]
        self.labelled = np.fromiter(map(bool, table.all_labels[span]), bool)
        live = np.ones(len(counts), bool)
        self.block = InvertedBlock(self.postings, table.all_labels[span], self.lengths, live)
        self._dense = None if table.all_dense is None else table.all_dense[:, span]

    @cached_property
    def vectors(self) -> tuple[Array, Array]:
        assert self._dense is not None
        vectors = quantised(self._dense)
        return vectors, inverse_lengths(vectors)


class _Weighted:
    """Rows under one model."""

    def __init__(self, rows: _Rows, model: Model) -> None:
        self._rows, self._model = rows, model
        self.postings, self.lengths, self.ties = rows.postings, rows.lengths, rows.ties

    def norms(self, norm: Norm) -> Array:
        norms: Array = self._norms[norm]
        return norms

    def vectors(self) -> tuple[Array, Array]:
        return self._rows.vectors

    def sketch(self) -> list[Array]:
        return []

    @cached_property
    def _norms(self) -> Array:
        return self._model.norms(self._rows.block)


class MemorySnapshot:
    """`dense` is float32 [dense dimension, row, width]; without it the model encodes the counts."""

    def __init__(
        self,
        model: Model,
        counts: Counts,
        labels: Sequence[tuple[str, ...]],
        dense: Array | None = None,
        ids: Sequence[str] | None = None,
    ) -> None:
        if dense is None and model.dense_dimensions:
            dense = model.embed(counts)
        self.model, self.table = model, MemoryTable(counts, labels, dense, ids)
        self._parts = [_Rows(self.table, model, row) for row in range(0, len(labels), MAX_ROWS)]

    def under(self, model: Model) -> "MemorySnapshot":
        """The same documents and postings with other weights or settings."""
        other = copy(self)
        other.model = model
        return other

    def blocks(self) -> list[InvertedBlock]:
        """For `Model.recount`."""
        return [rows.block for rows in self._parts]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_ranker"}

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        depth = min(k, len(self.table.ties)) or 1
        ranked = self._ranker.top(queries, bitsets(self._masks(selection)), depth)
        return Ranking(*ranked, self.table, WeakSet())

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        return np.array([self.table.rows.get(id_, -1) for id_ in ids], np.int64), self.table

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        for number, mask in enumerate(self._masks(selection)):
            yield np.flatnonzero(mask) + number * MAX_ROWS, self.table

    def words(self) -> Sequence[WordList]:
        return [WordList.of(self.table.all_counts.words)]

    def holders(self, keys: Keys, texts: Sequence[str]) -> Integers:
        return self._ranker.holders(keys, bitsets(self._masks(Selection())))

    def labels(self) -> dict[str, int]:
        return dict(sorted(Counter(x for own in self.table.all_labels for x in own).items()))

    def fields(self) -> set[str]:
        return set()

    def describe(self) -> dict[str, Any]:
        return {"documents": len(self.table.ties), "churn": 0, "store": "memory"}

    def check(self) -> None:
        """Nothing is stored."""

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.model, [_Weighted(rows, self.model) for rows in self._parts])

    def _masks(self, selection: Selection) -> list[Array]:
        if selection.conditions or selection.raw is not None:
            raise InputError("Documents in memory have no metadata to filter by.")
        return [rows.labelled | (not selection.labelled_only) for rows in self._parts]

"""The ridge vote: the mix of the neighbours that comes closest to the query.

It solves (K + c + ridge·I) w = s + c, where K holds the neighbours' hyper-cosines with one another
and s those with the query. Neighbours that repeat each other thus share one vote. The constant c
acts as an intercept. Each text, a neighbour's too, is its `max_terms` heaviest terms alone.
"""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of
from hvsm.classification.regression import regress
from hvsm.model import Model, Settings, weigh
from hvsm.space.counts import Counts
from hvsm.space.dense import inverse_lengths
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of
from hvsm.space.weights import emphasis
from hvsm.stores.protocol import Needs, Snapshot

INTERCEPT = 0.3
MAX_NEIGHBORS = 1000
_REMEMBERED_BYTES = 1 << 27
_DENSE_AT_ONCE = 1 << 22


@dataclass(frozen=True, slots=True)
class Profiles:
    """Texts as unit vectors. A mark is 32 bits of a term's key; `dense` is [row, width]."""

    bounds: Integers
    marks: Array
    values: Array
    dense: Array

    @classmethod
    def of(
        cls, model: Model, scoring: Scoring, lead: float, counts: Counts, vectors: Array | None
    ) -> "Profiles":
        frequencies = model.frequency.values(counts.bounds, counts.keys, counts.counts)
        if lead:
            frequencies *= emphasis(counts.bounds, lead)
        kept = weigh(model, counts, scoring, frequencies, vectors=vectors)
        scales = scoring.scales(kept.sizes)
        values = np.array(scoring.alpha)[dimension_of(kept.keys)] * kept.frequencies * kept.weights
        values *= np.repeat(scales, np.diff(kept.bounds))
        dense = np.empty((len(counts), 0), np.float32)
        if kept.dense is not None:
            # The dense dimensions are summed into one of their joint length, which costs far less.
            dense = np.einsum("d,drw->rw", np.array(scoring.dense_alpha, np.float32), kept.dense)
            joint = scoring.squared_dense_alpha @ np.einsum("drw,drw->dr", kept.dense, kept.dense)
            dense *= (scales * np.sqrt(joint) * inverse_lengths(dense)).astype(np.float32)[:, None]
        marks = (kept.keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)
        return cls(kept.bounds, marks, values.astype(np.float32), dense)


class _ProfileCache:
    """Profiles that only grow, so that a thread may read while another adds."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.profiles: Profiles | None = None
        self.count = 0

    @property
    def is_full(self) -> bool:
        held = self.profiles
        return held is not None and 2 * held.values.nbytes + held.dense.nbytes > _REMEMBERED_BYTES

    def add(self, new: Profiles) -> Integers:
        """The rows that they get."""
        old, first = self.profiles, self.count
        self.count += len(new.dense)
        if old is None:
            self.profiles = new
        else:
            end = int(old.bounds[first])
            self.profiles = Profiles(
                _placed(old.bounds, first, new.bounds + end),
                _placed(old.marks, end, new.marks),
                _placed(old.values, end, new.values),
                _placed(old.dense, first, new.dense),
            )
        return np.arange(first, self.count)


def _placed(array: Array, start: int, part: Array) -> Array:
    end = start + len(part)
    if end > len(array):
        array, old = np.empty((2 * end, *array.shape[1:]), array.dtype), array
        array[:start] = old[:start]
    array[start:end] = part
    return array


class RidgeVote:
    """It remembers the neighbours that it has met, so a store sends the counts of each once."""

    def __init__(
        self, snapshot: Snapshot, model: Model, scoring: Scoring, settings: Settings
    ) -> None:
        self._snapshot, self._penalty = snapshot, float(settings.ridge)
        self._profiles = partial(Profiles.of, model, scoring, settings.lead)
        self._is_dense = scoring.is_dense
        self._cache, self._lock = _ProfileCache(), threading.Lock()

    def votes(
        self,
        counts: Counts,
        vectors: Array | None,
        bounds: Integers,
        voters: Integers,
        ids: list[str],
    ) -> Floats:
        """Query i has the neighbours `ids[v]` for v in voters[bounds[i]:bounds[i + 1]]."""
        profiles, own, theirs = self._remember(self._profiles(counts, vectors), ids)
        sizes = np.diff(bounds)
        rows = np.repeat(own[:, None], sizes.max(initial=0) + 1, axis=1)
        filled = np.arange(rows.shape[1]) < sizes[:, None]
        rows[filled] = theirs[voters]
        votes = np.zeros(rows.shape)
        width = profiles.dense.shape[1]
        step = max(1, _DENSE_AT_ONCE // (rows.shape[1] * (rows.shape[1] + width)))
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            vectors = profiles.dense[rows[part]]
            dense = vectors @ vectors.transpose(0, 2, 1) if width else np.empty((0, 0, 0), "f")
            regress(
                profiles.bounds, profiles.marks, profiles.values, rows[part], sizes[part], dense,
                INTERCEPT, self._penalty, votes[part],
            )  # fmt: skip
        kept: Floats = votes[filled]
        return kept

    def _remember(self, queries: Profiles, ids: list[str]) -> tuple[Profiles, Integers, Integers]:
        with self._lock:
            cache = self._cache = _ProfileCache() if self._cache.is_full else self._cache
            own = cache.add(queries)
            if missing := list(dict.fromkeys(id_ for id_ in ids if id_ not in cache.rows)):
                added = cache.add(self._profiles(*self._read(missing)))
                cache.rows.update(zip(missing, added.tolist(), strict=True))
            assert cache.profiles is not None
            theirs = np.fromiter(map(cache.rows.__getitem__, ids), np.int64, len(ids))
            return cache.profiles, own, theirs

    def _read(self, ids: list[str]) -> tuple[Counts, Array | None]:
        """A document that has been deleted since it was found has no terms, and so no length."""
        rows, table = self._snapshot.fetch(ids, Needs.COUNTS)
        found, lengths = table.counts(rows[rows >= 0]), np.zeros(len(ids), np.int64)
        lengths[rows >= 0] = np.diff(found.bounds)
        vectors = stored = table.dense(rows[rows >= 0]) if self._is_dense else None
        if stored is not None and len(found) < len(ids):
            vectors = np.zeros((len(stored), len(ids), stored.shape[2]), np.float32)
            vectors[:, rows >= 0] = stored
        return Counts(bounds_of(lengths), found.keys, found.counts), vectors

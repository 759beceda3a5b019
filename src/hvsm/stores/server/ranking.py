"""The top k from a server.

Most queries are one search. One with more terms than a server takes clauses is dealt into parts,
each scaled up to stand for the whole, so that a document's score is the mean of its scores by the
parts. Their hits are scored in full here. The parts' last scores bound every document that was not
seen, and the search goes deeper until the k-th hit beats that bound.
"""

import logging
import math
from collections.abc import Iterable
from enum import Enum, auto
from itertools import chain

import numpy as np

from hvsm.arrays import Floats, bounds_of
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER
from hvsm.mappings.scripts import gap_of
from hvsm.model import compare
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking
from hvsm.stores.server.clauses import MAX_TERMS, Clauses
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.encoding import ties
from hvsm.stores.server.refusals import explained, has_too_many_clauses
from hvsm.stores.server.searching import PAGE_HITS, search_each
from hvsm.stores.server.table import ServerTable, ids_of, look_up, wanted

# The candidates from the terms, and from each dense dimension, where no script reads all vectors.
DENSE_CANDIDATES = 100
# Up to this many documents, scoring every match is quicker than working out which to skip.
EXHAUSTIVE_LIMIT = 50_000
_FEWEST_TERMS = 15
_RUNNERS_UP = 8
_ROUNDING = 2**-9  # the relative error of a stored frequency

Found = tuple[list[Json], Floats]


class Vectors(Enum):
    """When a script scores the dense dimensions of every selected document."""

    NEVER = auto()
    IF_SHORT = auto()  # of candidates
    ALWAYS = auto()


class Ranker:
    """One batch of queries."""

    def __init__(self, client: Client, clauses: Clauses, vectors: Vectors) -> None:
        self._client, self._clauses, self._vectors = client, clauses, vectors
        self._index, self._model = clauses.generation.name, clauses.model
        self._queries, self._scoring = clauses.queries, clauses.queries.scoring
        self._max_terms = MAX_TERMS

    def rank(self, k: int, needs: Needs) -> Ranking:
        while True:
            try:
                return self._rank(k, needs)
            except RefusedError as error:
                if not has_too_many_clauses(error) or self._max_terms <= _FEWEST_TERMS:
                    raise explained(error, self._clauses.selection) from None
                self._max_terms //= 2

    def _rank(self, k: int, needs: Needs) -> Ranking:
        found: dict[int, Found] = {}
        simple = []
        reads_vectors = self._vectors is Vectors.ALWAYS
        for query, length in enumerate(np.diff(self._queries.bounds).tolist()):
            dense = self._clauses.dense(query)
            if length > self._max_terms or (dense and not reads_vectors):
                found[query] = self._completed(self._assembled(query, k, reads_vectors), needs)
            elif length or dense:
                simple.append(query)
        # Rounded postings would show: a document and itself must score 1, and a negative dense
        # part can cancel most of the sparse one.
        is_measured = self._scoring.job == "similar" or self._queries.dense is not None
        size = min(k + _RUNNERS_UP, MAX_HITS) if is_measured else k
        # Each clause is sent and freed before the next is made, which spares the collector.
        clauses = map(self._clauses.whole, simple)
        replies = self._search(clauses, size, needs | Needs.COUNTS if is_measured else needs)
        for query, hits in zip(simple, replies, strict=True):
            if is_measured:
                found[query] = self._best(hits, self._measure(query, hits), k)
            else:
                found[query] = hits, np.array([hit["sort"][0] for hit in hits])
        ordered = [found.get(query, ([], np.empty(0))) for query in range(len(self._queries))]
        hits = [hit for own, _ in ordered for hit in own]
        scores = np.concatenate([np.empty(0), *(own for _, own in ordered)])
        if self._scoring.measure == "cosine":
            np.minimum(scores, 1.0, out=scores)
        bounds = bounds_of([len(own) for own, _ in ordered])
        return Ranking(bounds, np.arange(len(hits)), scores, self._table(hits))

    def _assembled(self, query: int, k: int, reads_vectors: bool) -> Found:
        clauses = self._clauses
        entries, dense = clauses.entries(query), clauses.dense(query)
        count = max(1, -(-len(entries) // self._max_terms))
        is_bounded = reads_vectors or not dense
        parts = [
            clauses.part(query, entries[first::count], dense if is_bounded else {}, count)
            for first in range(count)
        ]
        depth = min(2 * (k + _RUNNERS_UP), MAX_HITS)
        if not is_bounded:
            depth = max(depth, DENSE_CANDIDATES)
            parts += clauses.nearest(query, depth)
        to_measure = wanted(self._model, Needs.COUNTS, clauses.dense_dimensions)
        seen: set[str] = set()
        best: Found = [], np.empty(0)
        while True:
            replies = self._search(parts, depth, Needs.IDS)
            fresh = sorted(set(ids_of(chain.from_iterable(replies))) - seen)
            seen.update(fresh)
            for start in range(0, len(fresh), PAGE_HITS):
                hits = list(self._look_up(fresh[start : start + PAGE_HITS], to_measure).values())
                best = self._best(best[0] + hits, np.append(best[1], self._measure(query, hits)), k)
            floors = [hits[-1]["sort"][0] if len(hits) == depth else 0.0 for hits in replies]
            if not is_bounded or self._is_settled(query, best[1], floors, k):
                break
            if depth == MAX_HITS:
                logging.getLogger("hvsm").warning(
                    "A query of %s terms was compared with the %s likeliest documents only, so a "
                    "better one may be missing. Its scores are exact.",
                    f"{len(entries):,}",
                    f"{len(seen):,}",
                )
                break
            depth = min(4 * depth, MAX_HITS)
        if not is_bounded and len(best[0]) < k and self._vectors is Vectors.IF_SHORT:
            # Without knn, only a script finds the documents that share no term with the query.
            return self._assembled(query, k, True)
        return best

    def _is_settled(self, query: int, scores: Floats, floors: list[float], k: int) -> bool:
        """Whether no unseen document can beat the k-th hit by more than the rounding."""
        if not any(floors):
            return True
        if len(scores) < k:
            return False
        if not self._scoring.is_distance:
            return bool(scores[-1] * (1 + _ROUNDING) >= sum(floors) / len(floors))
        # A part does not rank the documents that it misses, so only the best part bounds them.
        gap = scores[-1] ** (2 if self._scoring.measure == "euclidean" else 1)
        return bool(gap * (1 - _ROUNDING) <= gap_of(max(floors)) * self._queries.sizes[query])

    def _completed(self, best: Found, needs: Needs) -> Found:
        hits, scores = best
        ids = ids_of(hits)
        found = self._look_up(ids, wanted(self._model, needs))
        kept = [row for row, id_ in enumerate(ids) if id_ in found]
        return [found[ids[row]] for row in kept], scores[kept]

    def _measure(self, query: int, hits: list[Json]) -> Floats:
        if not hits:
            return np.empty(0)
        table, rows = self._table(hits), np.arange(len(hits))
        dense = None if self._queries.dense is None else table.dense(rows)
        # A distance takes memory for every pair of a query's term and a document.
        first, end = self._queries.bounds[query : query + 2].tolist()
        step = max(1, 2_000_000 // (end - first + 1))
        return np.concatenate([
            compare(
                self._model, self._queries, query, table.counts(own),
                None if dense is None else dense[:, own],
            ).scores
            for own in np.array_split(rows, math.ceil(len(rows) / step))
        ])  # fmt: skip

    def _best(self, hits: list[Json], scores: Floats, k: int) -> Found:
        is_distance = self._scoring.is_distance
        nearness = (-scores if is_distance else scores).astype(np.float32)
        order = np.lexsort((ties(ids_of(hits)), nearness))[::-1]
        order = (order if is_distance else order[scores[order] > 0])[:k]
        return [hits[row] for row in order.tolist()], scores[order]

    def _search(self, clauses: Iterable[Json], size: int, needs: Needs) -> list[list[Json]]:
        shared = wanted(self._model, needs) | {"size": size, "sort": ORDER}
        shared["track_total_hits"] = self._model.summary.documents <= EXHAUSTIVE_LIMIT
        bodies = (shared | {"query": clause} for clause in clauses)
        return list(search_each(self._client, self._index, bodies))

    def _look_up(self, ids: list[str], body: Json) -> dict[str, Json]:
        return look_up(self._client, self._index, ids, body)

    def _table(self, hits: list[Json]) -> ServerTable:
        return ServerTable(self._client, self._index, self._model, hits)

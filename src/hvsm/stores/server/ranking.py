"""The top k from a server.

Most queries are one search. One with more terms than a server takes clauses is dealt into parts,
each scaled up to stand for the whole, so that a document's score is the mean of its scores by the
parts. Their hits are scored in full here. The parts' last scores bound every document that was not
seen, and the search goes deeper until the k-th hit beats that bound.
"""

import logging
import math
import re
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of
from hvsm.errors import InputError
from hvsm.mappings import fields
from hvsm.mappings.filtering import filter_clauses
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER, Composer
from hvsm.mappings.scripts import gap_of
from hvsm.model import Model, Queries, compare
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking, Selection
from hvsm.stores.server.catalog import Generation
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.encoding import dense_dimensions, ties
from hvsm.stores.server.searching import PAGE_HITS, search_each
from hvsm.stores.server.table import ServerTable, head_of, look_up, wanted

# Servers take 1,024 clauses or more. The rest are for filters; if those need more, this is halved.
MAX_TERMS = 1000
# The candidates from the terms, and from each dense dimension, where no script reads all vectors.
DENSE_CANDIDATES = 100
_FEWEST_TERMS = 15
_RUNNERS_UP = 8
_ROUNDING = 2**-9  # the relative error of a stored frequency
_TOO_MANY_CLAUSES = re.compile(r"too.many.(nested.)?clauses|maxClauseCount", re.IGNORECASE)
_NO_SCRIPTS = re.compile(
    r"script_lang not supported|cannot execute .{0,20}scripts|\[script.score\] queries cannot"
)

Found = tuple[list[Json], Floats]


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerRequest:
    """A search to send yourself: POST `body` to `/{index}/_search`.

    `query` is the clause alone. Both hold for the generation `index` only, which the next recount
    removes. `note` is None where `_score` is hvsm's score to within 0.2%; otherwise it says how
    they differ.
    """

    index: str
    body: Json
    query: Json
    note: str | None = None


class ScriptsRefusedError(InputError):
    """The server has no Painless, or forbids it."""


class Ranker:
    """One batch of queries. With `reads_vectors`, a script scores every document's dense part."""

    def __init__(
        self,
        client: Client,
        generation: Generation,
        model: Model,
        queries: Queries,
        selection: Selection,
        *,
        can_read_vectors: bool,
        reads_vectors: bool,
    ) -> None:
        self._client, self._generation, self._model = client, generation, model
        self._queries, self._scoring, self._selection = queries, queries.scoring, selection
        self._reads_vectors, self._max_terms = reads_vectors, MAX_TERMS
        self._can_read_vectors = can_read_vectors
        self._composer = Composer(
            generation.engine, model.dimensions, queries.scoring, filters_of(selection)
        )
        self._scales = queries.scoring.query_scales(queries.sizes)

    def rank(self, k: int, needs: Needs) -> Ranking:
        while True:
            try:
                return self._rank(k, needs)
            except RefusedError as error:
                if not _TOO_MANY_CLAUSES.search(error.detail) or self._max_terms <= _FEWEST_TERMS:
                    raise explained(error, self._selection) from None
                self._max_terms //= 2

    def request(self, query: int, k: int, offset: int) -> ServerRequest:
        entries, dense = self._entries(query), self._dense(query)
        notes = []
        if len(entries) > MAX_TERMS:
            notes.append(
                f"The query has {len(entries):,} terms and this request has {MAX_TERMS:,} of them, "
                "so it ranks by a partial sum; hvsm sends them all, in several requests."
            )
            entries = self._heaviest_first(entries)[:MAX_TERMS]
        if dense and not self._reads_vectors:
            notes.append(
                "This request leaves out the dense dimensions, which hvsm adds afterwards."
            )
            dense = {}
        if self._scoring.is_distance:
            notes.append("The nearest document has the largest _score, which is not the distance.")
        clause = (
            self._clause(query, entries, dense) if len(entries) or dense else {"match_none": {}}
        )
        body = {"query": clause, "from": offset, "size": k, "sort": ORDER, "track_scores": True}
        if dense:
            body["min_score"] = 1e-37
        note = " ".join(notes) or None
        return ServerRequest(index=self._generation.name, body=body, query=clause, note=note)

    def _rank(self, k: int, needs: Needs) -> Ranking:
        found: dict[int, Found] = {}
        simple = []
        for query, length in enumerate(np.diff(self._queries.bounds).tolist()):
            if length > self._max_terms or self._dense(query):
                found[query] = self._assembled(query, k, needs, self._reads_vectors)
            elif length:
                simple.append(query)
        # A document and itself must score 1, which rounded frequencies would miss.
        is_measured = self._scoring.job == "similar"
        size = min(k + _RUNNERS_UP, MAX_HITS) if is_measured else k
        clauses = [self._clause(query, self._entries(query), {}) for query in simple]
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

    def _assembled(self, query: int, k: int, needs: Needs, reads_vectors: bool) -> Found:
        entries, dense = self._heaviest_first(self._entries(query)), self._dense(query)
        count = -(-len(entries) // self._max_terms)
        is_bounded = reads_vectors or not dense
        parts = [
            self._clause(query, entries[first::count], dense if is_bounded else {}, count)
            for first in range(count)
        ]
        depth = k + _RUNNERS_UP if count < 2 else 2 * (k + _RUNNERS_UP)
        if not is_bounded:
            depth = min(max(depth, DENSE_CANDIDATES), MAX_HITS)
            if self._generation.engine == fields.ELASTICSEARCH:
                parts += [
                    self._composer.nearest(name, vector / np.linalg.norm(vector), depth)
                    for name, vector in dense.items()
                ]
        elif not parts:
            parts = [self._clause(query, entries, dense)]
        seen: set[str] = set()
        best: Found = [], np.empty(0)
        while True:
            depth = min(depth, MAX_HITS)
            replies = self._search(parts, depth, Needs.IDS)
            fresh = sorted({head_of(hit)[0] for hits in replies for hit in hits} - seen)
            seen.update(fresh)
            for start in range(0, len(fresh), PAGE_HITS):
                hits = self._look_up(fresh[start : start + PAGE_HITS], Needs.COUNTS)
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
            depth *= 4
        if not is_bounded and len(best[0]) < k and self._can_read_vectors:
            # Without knn, only a script finds the documents that share no term with the query.
            return self._assembled(query, k, needs, True)
        return self._completed(best, needs)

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
        if Needs.DOCUMENTS not in needs:
            return best
        ids = [head_of(hit)[0] for hit in hits]
        body = wanted(self._model, Needs.DOCUMENTS)
        documents = look_up(self._client, self._generation.name, ids, body)
        kept = [row for row, id_ in enumerate(ids) if id_ in documents]
        return [documents[ids[row]] | hits[row] for row in kept], scores[kept]

    def _measure(self, query: int, hits: list[Json]) -> Floats:
        if not hits:
            return np.empty(0)
        table, rows = self._table(hits), np.arange(len(hits))
        dense = None if self._queries.dense is None else table.dense(rows)
        # A distance takes memory for every pair of a query's term and a document.
        step = max(1, 2_000_000 // (len(self._entries(query)) + 1))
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
        order = np.lexsort((ties([head_of(hit)[0] for hit in hits]), nearness))[::-1]
        order = (order if is_distance else order[scores[order] > 0])[:k]
        return [hits[row] for row in order.tolist()], scores[order]

    def _search(self, clauses: list[Json], size: int, needs: Needs) -> list[list[Json]]:
        shared = wanted(self._model, needs) | {"size": size, "sort": ORDER}
        bodies = (shared | {"query": clause} for clause in clauses)
        return [
            hits if not hits or hits[-1]["sort"][0] > 0 else [h for h in hits if h["sort"][0] > 0]
            for hits in search_each(self._client, self._generation.name, bodies)
        ]

    def _look_up(self, ids: list[str], needs: Needs) -> list[Json]:
        body = wanted(self._model, needs)
        return list(look_up(self._client, self._generation.name, ids, body).values())

    def _table(self, hits: list[Json]) -> ServerTable:
        return ServerTable(self._client, self._generation.name, self._model, hits)

    def _entries(self, query: int) -> Integers:
        return np.arange(self._queries.bounds[query], self._queries.bounds[query + 1])

    def _heaviest_first(self, entries: Integers) -> Integers:
        """Terms that the model does not know match a document or two at most: they go last."""
        terms = self._model.weights.terms
        is_unknown = terms.find(self._queries.keys[entries]) == len(terms)
        return entries[np.lexsort((-self._queries.boosts[entries], is_unknown))]

    def _dense(self, query: int) -> dict[str, Array]:
        """The query's dense vectors that count, each times its α²."""
        if self._queries.dense is None:
            return {}
        names = dense_dimensions(self._model)
        vectors = self._queries.dense[:, query] * self._scoring.squared_alpha[-len(names) :, None]
        return {name: vector for name, vector in zip(names, vectors, strict=True) if vector.any()}

    def _clause(
        self, query: int, entries: Integers, dense: dict[str, Array], parts: int = 1
    ) -> Json:
        queries, scale = self._queries, self._scales[query]
        return self._composer.query(
            queries.keys[entries],
            queries.boosts[entries] * (scale * parts),
            queries.frequencies[entries],
            float(queries.sizes[query]),
            {name: vector * scale for name, vector in dense.items()},
        )


def filters_of(selection: Selection) -> Json:
    return filter_clauses(
        selection.conditions, selection.raw, labelled_only=selection.labelled_only
    )


def explained(error: RefusedError, selection: Selection) -> Exception:
    """A refusal that the user's options caused, in their terms."""
    if _NO_SCRIPTS.search(error.detail):
        return ScriptsRefusedError(
            "This server runs no scripts, and another alpha or a distance needs them. Use the "
            "index's own alpha with the cosine, or the dot measure, or allow inline Painless."
        )
    if _TOO_MANY_CLAUSES.search(error.detail):
        return InputError("The filter has more clauses than the server takes; use fewer values.")
    if selection.raw is not None and error.status == 400:
        return InputError(f"The filter was refused; mend its query DSL. {error}")
    return error

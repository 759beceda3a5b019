"""The top k from a server.

A search whose postings are all final takes the server's scores. Otherwise the server ranks by an
estimate, and its best documents are scored exactly here. The estimates of those show how far one
can fall short of the score, and the search goes deeper until no unseen document could win.

A query with more terms than a server takes clauses is dealt into parts, whose last estimates bound
every document that was not seen. If that bound never settles it, every document is scored.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from hvsm.arrays import Array, Floats, bounds_of
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER, nearness
from hvsm.model import Queries
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking
from hvsm.stores.server.candidates import Pool, Scores, dense_overlaps
from hvsm.stores.server.clauses import Clauses
from hvsm.stores.server.encoding import DIGEST, FIRST_LABEL, ID, REVISION, TIE, digest_of
from hvsm.stores.server.reading import HEAD, Head, Reader, ServerTable, heads_of
from hvsm.stores.server.searching import PAGE_HITS

# The candidates from the words and from each dense dimension, where vectors find documents.
DENSE_CANDIDATES = 100
# Up to this many documents, scoring every match is quicker than working out which to skip.
EXHAUSTIVE_LIMIT = 50_000
# A query that is sent whole goes no deeper than this, or four times the hits that it needs.
DEEPEST = 1000
_RUNNERS_UP = 10
_ROUNDING = 1 + 2**-8  # of a posting
# Parts give no estimate of a whole score, so nothing shows how far one falls short.
_SHORTFALL_OF_PARTS = 1.5
_HITS_AT_ONCE = 10_000


@dataclass(slots=True)
class _Search:
    """One query, and its best hits so far."""

    query: int
    depth: int
    heads: list[Head] = field(default_factory=list)
    scores: Floats = field(default_factory=lambda: np.empty(0))


@dataclass(slots=True)
class _Proposal:
    """What the server gave for one query. `estimates` are those of the first `heads`."""

    hits: list[Json]
    heads: list[Head]
    estimates: Floats
    floors: list[float]  # each part's last estimate, or 0 where it has no more documents
    is_whole: bool  # One search had all the terms and constraints.


class Ranker:
    """One batch of queries."""

    def __init__(
        self,
        reader: Reader,
        clauses: Clauses,
        pool: Callable[[], Pool],
        has_knn: Callable[[], bool],
    ) -> None:
        self._reader, self._clauses, self._get_pool, self._has_knn = reader, clauses, pool, has_knn
        self._queries, self._scoring = clauses.queries, clauses.queries.scoring
        self._revision = revision = reader.revision
        self._finds_by_vectors = self._scoring.is_dense and not self._scoring.window
        # The revisions whose documents a server can score, bar the dense parts.
        since = max(revision.postings_since, revision.vectors_since * self._scoring.is_dense)
        self._is_summed = bool(self._scoring.saturation) and not self._finds_by_vectors
        self._final = range(since, revision.number + 1)
        self._is_final = self._is_summed and not since
        self._documents: dict[str, Json] = {}

    def rank(self, k: int, needs: Needs) -> Ranking:
        depth = self._scoring.depth(k)
        if not self._is_final:
            depth = max(depth + depth // 3 + _RUNNERS_UP, DENSE_CANDIDATES * self._finds_by_vectors)
        searches = [_Search(query, min(depth, MAX_HITS)) for query in range(len(self._queries))]
        # Where the first hits are the last, their documents can come with them.
        with_documents = self._is_summed and not self._scoring.is_dense and Needs.DOCUMENTS in needs
        waiting = searches
        while waiting:
            groups = _grouped(waiting)
            waiting = [s for group in groups for s in self._deepen(group, k, with_documents)]
            with_documents = False
        return self._ranking(searches, needs)

    def _deepen(self, searches: list[_Search], k: int, with_documents: bool) -> list[_Search]:
        """Those of the searches that have to go deeper still."""
        proposals, unsettled = self._ask(searches, with_documents), []
        doubtful = list(map(self._doubtful, proposals))
        pairs = zip(proposals, doubtful, strict=True)
        heads = [proposal.heads[place] for proposal, places in pairs for place in places]
        pool = self._get_pool() if heads else None
        rows = self._analysed(pool, heads) if pool else {}
        for search, proposal, places in zip(searches, proposals, doubtful, strict=True):
            scores = self._taken_over(search.query, proposal, len(places))
            if pool and places:
                found = [rows.get(proposal.heads[place][DIGEST], -1) for place in places]
                _rescore(scores, np.array(places), pool, self._queries, search.query, found)
            self._choose(search, proposal.heads, scores, k)
            if self._is_settled(search, proposal, scores.by_words, k):
                continue
            limit = max(DEEPEST, 4 * self._scoring.depth(k)) if proposal.is_whole else MAX_HITS
            if search.depth < min(limit, MAX_HITS):
                search.depth = min(3 * search.depth, limit, MAX_HITS)
                unsettled.append(search)
            elif not proposal.is_whole:
                self._score_all(search, k)
        return unsettled

    def _ask(self, searches: list[_Search], with_documents: bool) -> list[_Proposal]:
        reader, shapes = self._reader, list[tuple[int, int, bool]]()
        shared = reader.wanted(Needs.DOCUMENTS) if with_documents else {"stored_fields": "_none_"}
        with_vectors = self._is_summed and self._scoring.is_dense
        shared["docvalue_fields"] = [HEAD, *(reader.vector_fields() if with_vectors else ())]
        shared["track_total_hits"] = self._revision.model.summary.documents <= EXHAUSTIVE_LIMIT
        shared["sort"] = ORDER

        def bodies() -> Iterator[Json]:
            # Each clause is sent and freed before the next is made, which spares the collector.
            for search in searches:
                parts, is_ruled = self._clauses.parts(search.query)
                nearest = []
                if self._finds_by_vectors:
                    nearest = self._clauses.nearest(search.query, search.depth, self._has_knn())
                shapes.append((len(parts), len(nearest), is_ruled))
                yield from (
                    shared | {"query": own, "size": search.depth} for own in parts + nearest
                )

        replies = iter(list(reader.search_each(bodies())))
        proposals = []
        for search, (parts, nearest, is_ruled) in zip(searches, shapes, strict=True):
            lists = list(islice(replies, parts + nearest))
            floors = [
                own[-1]["sort"][0] if len(own) == search.depth else 0.0 for own in lists[:parts]
            ]
            estimates = np.array([hit["sort"][0] for hit in lists[0]] if parts == 1 else [], float)
            hits = lists[0] if len(lists) == 1 else _distinct(chain.from_iterable(lists))
            if with_documents:
                self._documents.update((hit["_id"], hit) for hit in hits)
            is_whole = parts <= 1 and is_ruled
            proposals.append(_Proposal(hits, heads_of(hits), estimates, floors, is_whole))
        return proposals

    def _doubtful(self, proposal: _Proposal) -> list[int]:
        """The places of the hits whose estimate is not their score by words."""
        if not (self._is_summed and proposal.is_whole):
            return list(range(len(proposal.heads)))
        final = self._final
        return [place for place, head in enumerate(proposal.heads) if head[REVISION] not in final]

    def _taken_over(self, query: int, proposal: _Proposal, doubtful: int) -> Scores:
        """The scores as the server and the stored vectors give them."""
        count, is_dense = len(proposal.heads), self._scoring.is_dense
        if doubtful == count:
            return Scores(np.empty(count), np.zeros(count) if is_dense else None)
        if not is_dense:
            return Scores(proposal.estimates.copy())
        vectors = self._reader.vectors(proposal.hits)
        return Scores(proposal.estimates.copy(), dense_overlaps(self._queries, query, vectors, 1.0))

    def _analysed(self, pool: Pool, heads: list[Head]) -> dict[int, int]:
        """The row in the pool for each head's digest, unless its document has gone."""
        known, lacking = pool.rows, dict[str, int]()
        rows = {head[DIGEST]: known.get(head[DIGEST], -1) for head in heads}
        if -1 in rows.values():
            lacking = {head[ID]: head[DIGEST] for head in heads if rows[head[DIGEST]] < 0}
        ids, needs = list(lacking), Needs.DOCUMENTS | Needs.COUNTS
        for start in range(0, len(ids), PAGE_HITS):
            found = self._reader.look_up(ids[start : start + PAGE_HITS], needs)
            table, own = (
                ServerTable.of(self._reader, list(found.values()), needs),
                np.arange(len(found)),
            )
            # A text can be newer than the head by which it was found.
            digests = [digest_of(table.document(row)) for row in own.tolist()]
            pool.add(
                digests, table.counts(own), table.dense(own) if self._scoring.is_dense else None
            )
            rows.update(
                (lacking[id_], known[digest]) for id_, digest in zip(found, digests, strict=True)
            )
        return rows

    def _choose(self, search: _Search, heads: list[Head], scores: Scores, k: int) -> None:
        scoring, totals = self._scoring, scores.by_words
        ties = np.array([head[TIE] for head in heads])
        if scores.dense is not None:
            window = scoring.window_for(k)
            inside = _best_first(totals, ties)[:window] if window else slice(None)
            totals = totals.copy()
            totals[inside] += scores.dense[inside]
        order = _best_first(-totals if scoring.is_distance else totals, ties)[:k]
        search.heads, search.scores = [heads[place] for place in order.tolist()], totals[order]

    def _is_settled(self, search: _Search, proposal: _Proposal, by_words: Floats, k: int) -> bool:
        """Whether no unseen document can be among the best by words."""
        floors, needed = proposal.floors, self._scoring.depth(k)
        if not any(floors):
            return True
        if self._scoring.is_distance:
            by_words = nearness(by_words.clip(0), self._queries.sizes[search.query])
        best = np.sort(by_words[~np.isnan(by_words)])
        if len(best) < needed:
            return self._is_final and proposal.is_whole
        if len(proposal.estimates):
            shortfalls = by_words[: len(proposal.estimates)] / proposal.estimates.clip(1e-30)
            shortfall = np.fmax.reduce(shortfalls, initial=0.0)
        else:
            shortfall = 1.0 if self._is_final else _SHORTFALL_OF_PARTS
        # A part does not rank the documents that it misses, so only the best one bounds a distance.
        floor = max(floors) if self._scoring.is_distance else sum(floors) / len(floors)
        if not proposal.is_whole and self._queries.constraints:
            floor += self._queries.constraints.bonuses[search.query].sum()
        return bool(best[-needed] * _ROUNDING >= floor * shortfall)

    def _score_all(self, search: _Search, k: int) -> None:
        derived = {"must": {"exists": {"field": fields.path(fields.REVISION)}}}
        selected = {"bool": derived | dict(self._clauses.filters)}
        heads, kept = list[Head](), Scores(np.empty(0), np.empty(0))
        for fresh in self._reader.scan_heads(selected):
            pool, scores = self._get_pool(), Scores(np.empty(len(fresh)), np.zeros(len(fresh)))
            rows = self._analysed(pool, fresh)
            found = [rows[head[DIGEST]] for head in fresh]
            _rescore(scores, np.arange(len(fresh)), pool, self._queries, search.query, found)
            heads += fresh
            by_words, dense = (
                np.append(kept.by_words, scores.by_words), np.append(kept.dense, scores.dense)
            )  # fmt: skip
            key = by_words if self._scoring.window else by_words + dense
            ties = np.array([head[TIE] for head in heads])
            best = _best_first(-key if self._scoring.is_distance else key, ties)
            best = best[: self._scoring.depth(k)]
            heads, kept = (
                [heads[place] for place in best.tolist()],
                Scores(by_words[best], dense[best]),
            )
        self._choose(search, heads, kept, k)

    def _ranking(self, searches: list[_Search], needs: Needs) -> Ranking:
        documents, sent = self._documents, Needs.DOCUMENTS
        if needs & (Needs.DOCUMENTS | Needs.COUNTS):
            if Needs.COUNTS in needs:
                documents, sent = {}, Needs.DOCUMENTS | Needs.COUNTS
            lacking = [h[ID] for search in searches for h in search.heads if h[ID] not in documents]
            # A document that has gone meanwhile, or no longer passes the filters, is no hit.
            documents |= self._reader.look_up(lacking, sent, self._clauses.filters)
            for search in searches:
                kept = [place for place, head in enumerate(search.heads) if head[ID] in documents]
                if len(kept) < len(search.heads):
                    search.heads, search.scores = (
                        [search.heads[p] for p in kept],
                        search.scores[kept],
                    )
        heads = [head for search in searches for head in search.heads]
        scores = np.concatenate([np.empty(0), *(search.scores for search in searches)])
        if self._scoring.measure == "cosine":
            np.minimum(scores, 1.0, out=scores)
        elif self._scoring.is_distance:
            scores = scores.clip(0) ** (0.5 if self._scoring.measure == "euclidean" else 1)
        ids, labels = [head[ID] for head in heads], [tuple(head[FIRST_LABEL:]) for head in heads]
        table = ServerTable(self._reader, ids, labels, list(map(documents.get, ids)), sent)
        bounds = bounds_of([len(search.heads) for search in searches])
        return Ranking(bounds, np.arange(len(heads)), scores, table)


def _rescore(
    scores: Scores, places: Array, pool: Pool, queries: Queries, query: int, found: list[int]
) -> None:
    """Put the exact scores of the pool's rows `found` at `places`. A row of -1 is no hit."""
    rows = np.array(found, np.int64)
    scores.by_words[places] = np.nan
    places, exact = places[rows >= 0], pool.score(queries, query, rows[rows >= 0])
    scores.by_words[places] = exact.by_words
    if scores.dense is not None and exact.dense is not None:
        scores.dense[places] = exact.dense


def _best_first(scores: Floats, ties: Array) -> Array:
    """Without the NaNs. Of equal scores, the larger tie comes first."""
    order = np.lexsort((ties, scores.astype(np.float32)))[::-1]
    return order[np.count_nonzero(np.isnan(scores)) :]


def _distinct(hits: Iterable[Json]) -> list[Json]:
    return list({hit["fields"][HEAD][0]: hit for hit in hits}.values())


def _grouped(searches: list[_Search]) -> Iterator[list[_Search]]:
    step = max(1, _HITS_AT_ONCE // max(search.depth for search in searches))
    return (searches[start : start + step] for start in range(0, len(searches), step))

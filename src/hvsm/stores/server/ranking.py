"""The top k from a server.

A search takes the server's score for each document whose postings are final. Otherwise the server
ranks by an estimate, and its best documents are scored exactly here. Their estimates show how far
one can fall short of the score, and the search goes deeper until no unseen document could win.

A query with more terms than a server takes clauses is dealt into parts, whose last estimates bound
every document that was not seen. If that bound never settles it, every document is scored.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER, nearness
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking
from hvsm.stores.server.candidates import Pool, dense_parts
from hvsm.stores.server.clauses import Clauses
from hvsm.stores.server.encoding import marks_of
from hvsm.stores.server.reading import REVISION, Reader, ServerTable, numbers_of
from hvsm.stores.server.searching import PAGE_HITS
from hvsm.stores.server.shortlist import Shortlist

# The candidates from the words and from each dense dimension, where vectors find documents.
DENSE_CANDIDATES = 100
# Up to this many documents, scoring every match is quicker than working out which to skip.
EXHAUSTIVE_LIMIT = 50_000
# A query that is sent whole goes no deeper than this, or four times the hits that it needs.
DEEPEST = 1000
# From this many documents on, a plain vote first asks for a text's few heaviest terms. It is
# content with their documents if one label has this share of the vote.
QUICK_VOTE_FROM, FEW_TERMS, CLEAR_SHARE = 2000, 12, 0.6
_RUNNERS_UP = 10
_ROUNDING = 1 + 2**-8  # of a posting
# Parts give no estimate of a whole score, so nothing shows how far one falls short.
_SHORTFALL_OF_PARTS = 1.5
_HITS_AT_ONCE = 10_000
_ATTEMPTS = 3


@dataclass(slots=True)
class _Proposal:
    """What the server gave for some queries: columns for each hit, and then for each query."""

    hits: list[Json]
    owners: Integers
    marks: Integers
    estimates: Floats  # NaN where no single search had all the terms
    floors: Floats  # No unseen document has a larger estimate. It is 0 where there is none.
    is_ruled: Array  # The searches had the constraints.
    is_whole: Array  # One search had those, and all the terms.


class Ranker:
    """One batch of queries."""

    def __init__(
        self,
        reader: Reader,
        clauses: Clauses,
        pool: Callable[[], Pool],
        has_knn: Callable[[], bool],
        k: int,
        needs: Needs,
    ) -> None:
        self._reader, self._clauses, self._get_pool, self._has_knn = reader, clauses, pool, has_knn
        self._queries, self._revision = clauses.queries, reader.revision
        self._k, self._needs = k, needs
        self._scoring = scoring = clauses.queries.scoring
        self._finds_by_vectors = scoring.is_dense and not scoring.window
        self._is_summed = bool(scoring.saturation) and not self._finds_by_vectors
        vectors_since = self._revision.vectors_since * scoring.is_dense
        self._final_since = max(self._revision.postings_since, vectors_since)
        self._is_final = self._is_summed and not self._final_since
        self._documents: dict[int, Json] = {}  # the hits that have their _source, by mark
        self._pooled: dict[int, tuple[str, tuple[str, ...]]] = {}  # the ids and labels of others
        self._gone: set[int] = set()  # the queries that found a document which has since changed

    def rank(self) -> Ranking:
        waiting, found = np.arange(len(self._queries)), list[Shortlist]()
        for attempt in range(1, _ATTEMPTS + 1):
            self._gone = set()
            hits = self._with_documents(Shortlist.join(list(self._search(waiting))))
            if not self._gone or attempt == _ATTEMPTS:
                found.append(hits)
                break
            waiting = np.array(sorted(self._gone))
            found.append(hits.take(~np.isin(hits.owners, waiting)))
        return self._ranking(Shortlist.join(found))

    def _search(self, waiting: Integers) -> Iterator[Shortlist]:
        """The top k of each query, as it is settled."""
        needed = depth = self._scoring.depth(self._k)
        if is_quick := self._is_quick_vote():
            close = [waiting[:0]]
            for group in _grouped(waiting, needed):
                best = self._scored(self._ask(group, needed, FEW_TERMS)).best(
                    self._k, self._scoring
                )
                close.append(np.setdiff1d(group, self._clear_votes(best)))
                yield best.take(~np.isin(best.owners, close[-1]))
            waiting = np.concatenate(close)
        if not self._is_final:
            depth = max(depth + depth // 3 + _RUNNERS_UP, DENSE_CANDIDATES * self._finds_by_vectors)
        while len(waiting):
            depth, unsettled = min(depth, MAX_HITS), [waiting[:0]]
            deepest = depth if is_quick else min(max(DEEPEST, 4 * needed), MAX_HITS)
            for group in _grouped(waiting, depth):
                proposal = self._ask(group, depth)
                hits = self._scored(proposal)
                is_open = ~self._are_settled(proposal, hits)
                is_open &= ~proposal.is_whole | (depth < deepest)
                yield hits.take(~is_open[hits.owners]).best(self._k, self._scoring)
                unsettled.append(np.flatnonzero(is_open))
            waiting = np.concatenate(unsettled)
            if depth == MAX_HITS:
                yield from map(self._best_of_all, waiting.tolist())
                return
            depth *= 3

    def _ask(self, queries: Integers, depth: int, most_terms: int = 0) -> _Proposal:
        clauses, shared = self._clauses, self._wanted() | {"size": depth, "sort": ORDER}
        floors = np.zeros(len(self._queries))
        is_ruled, is_whole = np.ones((2, len(floors)), bool)
        shapes: list[tuple[int, int]] = []

        def bodies() -> Iterator[Json]:
            # Each clause is sent and freed before the next is made, which spares the collector.
            for query in queries.tolist():
                if most_terms:
                    parts = [clauses.heaviest(query, most_terms)]
                else:
                    parts, is_ruled[query] = clauses.parts(query)
                    is_whole[query] = is_ruled[query] and len(parts) <= 1
                has_vectors = self._finds_by_vectors
                nearest = clauses.nearest(query, depth, self._has_knn()) if has_vectors else []
                shapes.append((len(parts), len(nearest)))
                yield from (shared | {"query": own} for own in parts + nearest)

        replies = iter(list(self._reader.search_each(bodies())))
        hits, lengths, estimated = list[Json](), list[int](), list[int]()
        for query, (parts, nearest) in zip(queries.tolist(), shapes, strict=True):
            lists = list(islice(replies, parts + nearest))
            lasts = [own[-1]["sort"][0] if len(own) == depth else 0.0 for own in lists[:parts]]
            # A part does not rank the documents that it misses, so only the best bounds a distance.
            is_distance = self._scoring.is_distance
            floors[query] = max(lasts, default=0) if is_distance else sum(lasts) / max(parts, 1)
            distinct: dict[int, Json] = {}
            for own in lists if len(lists) > 1 else ():
                distinct |= {hit["sort"][1]: hit for hit in own if hit["sort"][1] not in distinct}
            own = lists[0] if len(lists) == 1 else list(distinct.values())
            hits += own
            lengths.append(len(own))
            estimated.append(len(lists[0]) if parts == 1 else 0)
        sorts = [hit["sort"] for hit in hits]
        estimates = np.array([own[0] for own in sorts], float)
        marks = np.array([own[1] for own in sorts], np.int64)
        ranks = np.arange(len(hits)) - bounds_of(lengths)[:-1].repeat(lengths)
        estimates[ranks >= np.repeat(estimated, lengths)] = np.nan
        if "_source" in shared:
            self._documents.update(zip(marks.tolist(), hits, strict=True))
        return _Proposal(
            hits, queries.repeat(lengths), marks, estimates, floors, is_ruled, is_whole
        )

    def _wanted(self) -> Json:
        """What comes with each hit: its mark, and as little else as will do."""
        reader, values = self._reader, list[str]()
        # Where the first hits are the last, their documents can come with them.
        is_short = (
            self._is_summed and not self._scoring.is_dense and Needs.COUNTS not in self._needs
        )
        body = reader.wanted(Needs.DOCUMENTS) if is_short else {"stored_fields": "_none_"}
        if self._is_summed:
            values = reader.vector_fields() if self._scoring.is_dense else []
            values += [REVISION] * (not self._is_final)
        is_exhaustive = self._revision.model.summary.documents <= EXHAUSTIVE_LIMIT
        return body | {"docvalue_fields": values, "track_total_hits": is_exhaustive}

    def _scored(self, proposal: _Proposal) -> Shortlist:
        owners, by_words = proposal.owners, proposal.estimates.copy()
        dense, is_final = np.zeros(len(owners)), proposal.is_whole[owners] & self._is_summed
        if self._is_summed and not self._is_final:
            stamps = numbers_of(proposal.hits, REVISION)
            is_final &= self._revision.has_made(stamps, self._final_since)
        if self._is_summed and self._scoring.is_dense:
            dense = dense_parts(self._queries, owners, self._reader.vectors(proposal.hits))
        if len(rest := np.flatnonzero(~is_final)):
            exact = self._exact(owners[rest], proposal.marks[rest])
            by_words[rest], dense[rest] = exact.by_words, exact.dense
        return Shortlist(owners, proposal.marks, by_words, dense)

    def _exact(self, owners: Integers, marks: Integers) -> Shortlist:
        pool, (distinct, places) = self._get_pool(), np.unique(marks, return_inverse=True)
        rows = {mark: pool.rows.get(mark, -1) for mark in distinct.tolist()}
        lacking = [mark for mark, row in rows.items() if row < 0]
        for start in range(0, len(lacking), PAGE_HITS):
            rows |= self._admit(pool, lacking[start : start + PAGE_HITS])
        self._pooled |= {
            m: (pool.ids[row], pool.labels[row]) for m, row in rows.items() if row >= 0
        }
        found = np.fromiter(rows.values(), np.int64, len(rows))[places]
        by_words, dense, is_there = np.full(len(marks), np.nan), np.zeros(len(marks)), found >= 0
        by_words[is_there], dense[is_there] = pool.score(
            self._queries, owners[is_there], found[is_there]
        )
        self._gone.update(owners[~is_there].tolist())
        return Shortlist(owners, marks, by_words, dense)

    def _admit(self, pool: Pool, marks: list[int]) -> dict[int, int]:
        """Fetch and analyse the documents, and give the pool's row for each that is still there."""
        found = self._reader.marked(marks, Needs.COUNTS, {})
        table = ServerTable.of(self._reader, list(found.values()), Needs.COUNTS)
        rows, documents = np.arange(len(found)), list(map(table.document, range(len(found))))
        # In an attached index, a text can be newer than the mark by which it was found.
        current = marks_of(documents)
        dense = table.dense(rows) if self._scoring.is_dense else None
        pool.add(current, documents, table.counts(rows), dense)
        return dict(zip(found, map(pool.rows.__getitem__, current), strict=True))

    def _are_settled(self, proposal: _Proposal, hits: Shortlist) -> Array:
        """For each query, whether no unseen document can be among the best by words."""
        queries, needed = self._queries, self._scoring.depth(self._k)

        def comparable(own: Shortlist) -> Floats:
            if self._scoring.is_distance:
                return nearness(own.by_words.clip(0), queries.sizes[own.owners])
            return own.by_words

        best, lasts = hits.first(needed, hits.by_words, self._scoring), np.zeros(len(queries))
        best = best.take(best.ranks == needed - 1)
        lasts[best.owners] = comparable(best)
        shortfalls = np.full(len(queries), np.nan)
        np.fmax.at(shortfalls, hits.owners, comparable(hits) / proposal.estimates.clip(1e-30))
        shortfalls[np.isnan(shortfalls)] = 1.0 if self._is_final else _SHORTFALL_OF_PARTS
        bounds = proposal.floors * shortfalls
        if queries.constraints:  # A search without the constraints gives no bonus.
            bounds += queries.constraints.bonuses.sum(axis=1) * ~proposal.is_ruled
        are_settled: Array = (proposal.floors == 0) | (lasts * _ROUNDING >= bounds)
        return are_settled

    def _best_of_all(self, query: int) -> Shortlist:
        derived = {"must": {"exists": {"field": REVISION}}}
        kept, needed = Shortlist.join([]), self._scoring.depth(self._k)
        for marks in self._reader.scan_marks({"bool": derived | dict(self._clauses.filters)}):
            kept = Shortlist.join([kept, self._exact(np.full(len(marks), query), marks)])
            scores = kept.by_words if self._scoring.window else kept.scores
            kept = kept.first(needed, scores, self._scoring)
        return kept.best(self._k, self._scoring)

    def _is_quick_vote(self) -> bool:
        model, scoring = self._revision.model, self._scoring
        is_plain = not model.settings.ridge and self._k == model.settings.neighbors
        is_vote = scoring.job.is_taught and scoring.is_default and not self._finds_by_vectors
        return is_vote and is_plain and model.summary.documents >= QUICK_VOTE_FROM

    def _clear_votes(self, best: Shortlist) -> Integers:
        """The queries for which more terms would hardly change the label."""
        votes: Counter[tuple[int, tuple[str, ...]]] = Counter()
        weights = best.scores**self._revision.model.power
        for query, mark, weight in zip(
            best.owners.tolist(), best.marks.tolist(), weights.tolist(), strict=True
        ):
            votes[query, self._pooled[mark][1]] += weight
        totals = np.bincount(best.owners, weights, len(self._queries))
        is_full = np.bincount(best.owners, minlength=len(totals)) == self._k
        clear = [
            q for (q, _), own in votes.items() if own >= CLEAR_SHARE * totals[q] and is_full[q]
        ]
        return np.array(clear, np.int64)

    def _with_documents(self, hits: Shortlist) -> Shortlist:
        """Fetch what is needed of the hits, and leave out those whose documents have changed."""
        marks = hits.marks.tolist()
        is_read = self._needs & (Needs.DOCUMENTS | Needs.COUNTS)
        known = self._documents.keys() | (() if is_read else self._pooled.keys())
        lacking = list(set(marks) - known)
        fetched = self._reader.marked(lacking, self._needs | Needs.DOCUMENTS, self._clauses.filters)
        self._documents |= fetched
        is_gone = np.isin(hits.marks, np.array([m for m in lacking if m not in fetched], np.int64))
        self._gone.update(hits.owners[is_gone].tolist())
        return hits.take(~is_gone)

    def _ranking(self, hits: Shortlist) -> Ranking:
        hits = hits.take(np.argsort(hits.owners, kind="stable"))
        scores, measure = hits.scores, self._scoring.measure
        if measure == "cosine":
            scores = np.minimum(scores, 1.0)
        elif self._scoring.is_distance:
            scores = scores.clip(0) ** (0.5 if measure == "euclidean" else 1)
        distinct, rows = np.unique(hits.marks, return_inverse=True)
        marks = distinct.tolist()
        found = list(map(self._documents.get, marks))
        names = [self._pooled.get(mark) for mark in marks]
        ids = [
            hit["_id"] if hit else self._pooled[m][0] for m, hit in zip(marks, found, strict=True)
        ]
        labels = [own[1] for own in names if own] if all(names) else None
        table = ServerTable(self._reader, ids, labels, found, self._needs)
        bounds = bounds_of(np.bincount(hits.owners, minlength=len(self._queries)))
        return Ranking(bounds, rows, scores, table)


def _grouped(queries: Integers, depth: int) -> Iterator[Integers]:
    step = max(1, _HITS_AT_ONCE // depth)
    return (queries[start : start + step] for start in range(0, len(queries), step))

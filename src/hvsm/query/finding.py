"""`search` and `similar`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Integers, bounds_of, row_of_entries
from hvsm.errors import InputError
from hvsm.filters import Where
from hvsm.model import Queries, compare, weigh
from hvsm.progress import Progress
from hvsm.query.expansion import expanded
from hvsm.query.hits import Hit, hits_of
from hvsm.query.options import answer_each, check_count, depth
from hvsm.query.selecting import select
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking, Selection, Snapshot

# Stores order distances in float32, after a subtraction, so a few runners-up are measured too.
_RUNNERS_UP = 8
_FOR_HITS = Needs.DOCUMENTS | Needs.LABELS
_FOR_EXACT_HITS = _FOR_HITS | Needs.COUNTS


@dataclass(slots=True)
class Finder:
    """One request, resolved against a snapshot."""

    snapshot: Snapshot
    scoring: Scoring
    selection: Selection
    k: int
    offset: int = 0
    explain: bool = False
    expand: bool = False

    def find(self, texts: list[str], progress: Progress) -> list[list[Hit]]:
        return answer_each(self.snapshot.model, texts, self._answer, progress)

    def find_like(self, id_: str) -> list[Hit]:
        """The hits for a stored document, without it."""
        text, counts = stored_query(self.snapshot, id_)
        return self._answer([text], counts, without=id_)[0]

    def queries(self, counts: Counts) -> Queries:
        if self.expand:
            return expanded(self.snapshot, counts, self.scoring, self.selection)
        return weigh(self.snapshot.model, counts, self.scoring)

    def _answer(
        self, texts: list[str], counts: Counts, without: str | None = None
    ) -> list[list[Hit]]:
        snapshot, is_distance = self.snapshot, self.scoring.is_distance
        queries, end = self.queries(counts), depth(self.snapshot, self.offset + self.k)
        spare = (without is not None) + _RUNNERS_UP * is_distance
        needs = _FOR_EXACT_HITS if self.explain or is_distance else _FOR_HITS
        ranking = snapshot.rank(queries, min(end + spare, MAX_HITS), self.selection, needs)
        if is_distance:
            ranking = self._measured(queries, ranking)
        if without is not None:
            others = [id_ != without for id_ in ranking.table.ids(ranking.rows)]
            ranking = _keep(ranking, np.flatnonzero(others))
        if spare or self.offset:
            places = np.arange(len(ranking.rows)) - ranking.bounds[row_of_entries(ranking.bounds)]
            ranking = _keep(ranking, np.flatnonzero((places >= self.offset) & (places < end)))
        return hits_of(snapshot.model, queries, texts, ranking, explained=self.explain)

    def _measured(self, queries: Queries, ranking: Ranking) -> Ranking:
        table, model = ranking.table, self.snapshot.model
        for query in np.flatnonzero(np.diff(ranking.bounds)).tolist():
            span = slice(*ranking.bounds[query : query + 2])
            rows = ranking.rows[span]
            dense = None if queries.dense is None else table.dense(rows)
            ranking.scores[span] = compare(model, queries, query, table.counts(rows), dense).scores
        return _keep(ranking, np.lexsort((ranking.scores, row_of_entries(ranking.bounds))))


def finder(
    snapshot: Snapshot,
    job: str,
    k: int,
    *,
    where: Where | None = None,
    filter: Mapping[str, Any] | None = None,
    alpha: Alpha | None = None,
    explain: bool = False,
    offset: int = 0,
    expand: bool = False,
    measure: str = "cosine",
) -> Finder:
    if (expand and job != "search") or (measure != "cosine" and job != "similar"):
        raise InputError("Only search takes expand, and only similar takes a measure.")
    return Finder(
        snapshot,
        snapshot.model.scoring(job, alpha, measure),
        select(snapshot, where, filter, labelled_only=job == "classify"),
        check_count("k", k),
        check_count("The offset", offset, least=0),
        explain,
        expand,
    )


def stored_query(snapshot: Snapshot, id_: str) -> tuple[str, Counts]:
    rows, table = snapshot.fetch([id_], Needs.DOCUMENTS | Needs.COUNTS)
    if rows[0] < 0:
        raise InputError(f"No document has the id {id_!r}; ids are matched exactly.")
    return table.document(int(rows[0])).text, table.counts(rows)


def _keep(ranking: Ranking, entries: Integers) -> Ranking:
    lengths = np.bincount(
        row_of_entries(ranking.bounds)[entries], minlength=len(ranking.bounds) - 1
    )
    return Ranking(
        bounds_of(lengths), ranking.rows[entries], ranking.scores[entries], ranking.table
    )

"""`search` and `similar`."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from threading import Lock
from typing import Any

import numpy as np

from hvsm import passages
from hvsm.arrays import Array, Integers, row_of_entries
from hvsm.errors import InputError
from hvsm.filters import Where
from hvsm.model import Queries, compare, weigh
from hvsm.progress import Progress
from hvsm.query.expansion import expanded
from hvsm.query.explanation import Explanation, explanations
from hvsm.query.hits import Hits, hits_of
from hvsm.query.options import answer_each, answer_texts, check_count, depth
from hvsm.query.searches import Searches, searches
from hvsm.query.selecting import select
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import MAX_HITS, Needs, Ranking, Selection, Snapshot

# Stores order distances in float32, after a subtraction, so a few runners-up are measured too.
_RUNNERS_UP = 8
_ROUNDING = 1e-6  # so that a copy passes a least score of 1
_TOO_DEEP = (
    f"Only the best {MAX_HITS:,} documents were checked for a phrase; add a word to the query to "
    "reach others."
)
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
    min_score: float | None = None
    group: bool = False
    plain: bool = False

    def find(self, texts: list[str], progress: Progress) -> list[Hits]:
        if self.scoring.saturation:
            if len(texts) == 1:
                return self._search(texts, self._typed(texts))
            # Reading queries is partly Python's work, so one thread does it while others rank.
            reading = Lock()

            def search(batch: list[str]) -> list[Hits]:
                with reading:
                    typed = self._typed(batch)
                return self._search(batch, typed)

            return answer_texts(texts, search, progress)
        return answer_each(self.snapshot.model, texts, self._compare, progress)

    def find_like(self, id_: str) -> Hits:
        """The hits for a stored document, without it."""
        text, counts = stored_query(self.snapshot, id_)
        return self._compare([text], counts, without=id_)[0]

    def queries(self, counts: Counts) -> Queries:
        """What a store is asked for these texts."""
        if not self.scoring.saturation:
            return weigh(self.snapshot.model, counts, self.scoring)
        return self._expanded(self._typed(counts.texts).queries)

    def _typed(self, texts: Sequence[str]) -> Searches:
        return searches(self.snapshot, texts, self.scoring, plain=self.plain)

    def _search(self, texts: list[str], typed: Searches) -> list[Hits]:
        return self._answer(texts, self._expanded(typed.queries), typed)

    def _compare(self, texts: list[str], counts: Counts, without: str | None = None) -> list[Hits]:
        return self._answer(texts, self.queries(counts), without=without)

    def _expanded(self, queries: Queries) -> Queries:
        return expanded(self.snapshot, queries, self.selection) if self.expand else queries

    def _answer(
        self,
        texts: list[str],
        queries: Queries,
        typed: Searches | None = None,
        without: str | None = None,
    ) -> list[Hits]:
        snapshot, is_distance = self.snapshot, self.scoring.is_distance
        end, is_checked = depth(snapshot, self.offset + self.k), bool(typed and typed.checks)
        spare = (without is not None) + _RUNNERS_UP * (is_distance or is_checked)
        wanted, is_kept = min(end + spare, MAX_HITS), None
        needs = _FOR_EXACT_HITS if self.explain or is_distance else _FOR_HITS
        while True:
            ranking = snapshot.rank(queries, wanted, self.selection, needs)
            if is_distance:
                ranking = self._measured(queries, ranking)
            if not (is_checked or self.group or without):
                break
            is_kept = self._kept(ranking, typed, without, wanted if self.group else end)
            if not passages.falls_short(ranking, is_kept, needed=end, depth=wanted):
                break
            if wanted == MAX_HITS:
                if is_checked:
                    logging.getLogger("hvsm").warning(_TOO_DEEP)
                break
            wanted = min(4 * wanted, MAX_HITS)
        parts: Iterable[Explanation] = ()
        remarks = typed.remarks(ranking, is_kept, self.selection) if typed else None
        if wanted > end or self.offset or self.explain or self.min_score or is_kept is not None:
            shown = self._shown(ranking, end, is_kept)
            ranks, ranking = ranking.ranks[shown], ranking.take(shown)
            if self.explain:
                parts = explanations(snapshot.model, queries, texts, ranking, wanted, ranks)
        # Words that feedback added are not highlighted.
        found = hits_of(
            snapshot.model, typed.queries if typed else queries, ranking, parts, remarks
        )
        if ranking.borrowers is None:  # A server has sent the documents.
            for hits in found:
                hits.detach()
        return found

    def _kept(self, ranking: Ranking, typed: Searches | None, without: str | None, k: int) -> Array:
        """Which hits have their query's phrases, and are not passages of one that is shown."""
        analyzer = self.snapshot.model.analyzer
        is_kept = typed.passing(analyzer, ranking, k) if typed else np.ones(len(ranking.rows), bool)
        if self.group or without:
            passing = ranking.take(np.flatnonzero(is_kept))
            is_kept[is_kept] = passages.wanted_hits(passing, group=self.group, without=without)
        return is_kept

    def _shown(self, ranking: Ranking, end: int, is_kept: Array | None) -> Integers:
        """The entries of the page that was asked for."""
        if is_kept is None:
            is_kept = np.ones(len(ranking.rows), bool)
        if self.min_score:
            is_kept &= ranking.scores >= self.min_score * (1 - _ROUNDING)
        entries = np.flatnonzero(is_kept)
        ranks = ranking.take(entries).ranks
        return entries[(ranks >= self.offset) & (ranks < end)]

    def _measured(self, queries: Queries, ranking: Ranking) -> Ranking:
        table, model = ranking.table, self.snapshot.model
        for query in np.flatnonzero(np.diff(ranking.bounds)).tolist():
            span = slice(*ranking.bounds[query : query + 2])
            rows = ranking.rows[span]
            dense = None if queries.dense is None else table.dense(rows)
            ranking.scores[span] = compare(model, queries, query, table.counts(rows), dense).scores
        return ranking.take(np.lexsort((ranking.scores, row_of_entries(ranking.bounds))))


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
    min_score: float | None = None,
    group: bool = False,
    plain: bool = False,
) -> Finder:
    scoring = snapshot.model.scoring(job, alpha, measure)
    if min_score is not None and not (isinstance(min_score, Real) and min_score >= 0):
        raise InputError(f"The least score must be a number, 0 or more; it is {min_score!r:.40}.")
    if min_score is not None and scoring.is_distance:
        raise InputError("A least score is for the cosine or the dot measure, not a distance.")
    return Finder(
        snapshot,
        scoring,
        select(snapshot, where, filter, labelled_only=scoring.job.is_taught),
        check_count("k", k),
        check_count("The offset", offset, least=0),
        explain,
        expand,
        min_score,
        group and passages.has_passages(snapshot),
        plain,
    )


def stored_query(snapshot: Snapshot, id_: str) -> tuple[str, Counts]:
    rows, table = snapshot.fetch([id_], Needs.DOCUMENTS | Needs.COUNTS)
    if rows[0] < 0:
        raise InputError(f"No document has the id {id_!r}; ids are matched exactly.")
    document = table.document(int(rows[0]))
    if passages.passage_count(document) > 1 and (whole := passages.get(snapshot, id_)):
        return whole.text, snapshot.model.analyzer.count([whole.text])
    return document.text, table.counts(rows)

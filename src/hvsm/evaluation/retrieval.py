"""`search` against relevance judgments."""

from collections.abc import Mapping

import numpy as np

from hvsm import passages
from hvsm.document import Document, excerpt
from hvsm.errors import InputError
from hvsm.evaluation import bm25
from hvsm.evaluation.bootstrap import paired_scores
from hvsm.evaluation.excerpts import NEIGHBORS, QUERY_WIDTH, WORST, neighbors_of
from hvsm.evaluation.notes import counted_note
from hvsm.evaluation.results import Evaluation, QueryScores
from hvsm.learning.metrics import ndcg
from hvsm.learning.options import Judgments
from hvsm.progress import Progress, silent
from hvsm.query.finding import finder
from hvsm.query.options import depth
from hvsm.space.alpha import Alpha
from hvsm.stores.protocol import MAX_HITS, Needs, Snapshot

MAP_DEPTH, RECALL_DEPTH = 1000, 100
MAX_GRADE = 1000
_BATCH_QUERIES = 64


def evaluate_search(
    snapshot: Snapshot,
    given: list[Document],
    judgments: Judgments,
    progress: Progress,
    *,
    k: int,
    alpha: Alpha | None,
    expand: bool,
) -> Evaluation:
    reach = depth(snapshot, max(k, MAP_DEPTH))
    # Judgments are of whole documents, so each counts with its best passage.
    search = finder(snapshot, "search", reach, alpha=alpha, expand=expand, group=True)
    weights = *search.scoring.alpha, *search.scoring.dense_alpha
    queries = _judged(given, judgments)
    grades = [_grades(query.id, judgments[query.id]) for query in queries]
    notes, texts = _notes(snapshot, given, judgments), [query.text for query in queries]
    ours, theirs, first_hits = np.zeros((3, len(texts))), np.zeros((3, len(texts))), []
    for first in range(0, len(texts), _BATCH_QUERIES):
        batch = texts[first : first + _BATCH_QUERIES]
        for row, hits in enumerate(search.find(batch, silent), first):
            ids = list(map(passages.parent_of, hits.ids) if search.group else hits.ids)
            ours[:, row] = metrics_of(ids, grades[row], k)
            first_hits.append(list(zip(ids[:NEIGHBORS], hits.scores.tolist(), strict=False)))
        progress("Searching", len(first_hits))
    for row, ids in enumerate(bm25.bm25_hits(snapshot, texts, reach, progress)):
        theirs[:, row] = metrics_of(ids, grades[row], k)
    scores = paired_scores(
        {"ndcg": f"nDCG@{k}", "map": "MAP", "recall": f"Recall@{RECALL_DEPTH}"},
        np.ones(len(queries)),
        lambda drawn: ours @ drawn.T / len(queries),
        lambda drawn: theirs @ drawn.T / len(queries),
    )

    def scored(row: int, with_hits: bool) -> QueryScores:
        query, own = queries[row], grades[row]
        value, baseline = float(ours[0, row]), float(theirs[0, row])
        shown = first_hits[row] if with_hits and value < 1 else []
        hits = neighbors_of(snapshot, shown, lambda hit: bool(own.get(hit.id)))
        relevant = sum(map(bool, own.values()))
        opening = excerpt(query.text, QUERY_WIDTH)
        return QueryScores(query.id, opening, relevant, value, baseline, hits)

    worst_first = np.lexsort((-theirs[0], ours[0])).tolist()
    return Evaluation(
        task="retrieval",
        procedure=f"Search{' with expansion' * expand} among {passages.count(snapshot):,} "
        f"documents, on {len(queries):,} judged queries.",
        baseline_name="BM25",
        baseline=bm25.DESCRIPTION,
        size=len(queries),
        unanswered=sum(not hits for hits in first_hits),
        scores=scores,
        alpha=dict(zip(snapshot.model.dimensions, weights, strict=True)),
        notes=notes,
        queries=[scored(row, place < WORST) for place, row in enumerate(worst_first)],
    )


def metrics_of(ids: list[str], grades: Mapping[str, int], k: int) -> tuple[float, float, float]:
    """nDCG, average precision and recall of one query's hits, as trec_eval defines them."""
    gains = np.array([grades.get(id_, 0) for id_ in ids], np.int64)
    judged = np.array(list(grades.values()))
    places, relevant = 1 + np.flatnonzero(gains[:MAP_DEPTH]), max(np.count_nonzero(judged), 1)
    return (
        ndcg(gains, judged, min(k, MAX_HITS)),
        float((np.arange(1, len(places) + 1) / places).sum() / relevant),
        float((places <= RECALL_DEPTH).sum() / relevant),
    )


def _judged(queries: list[Document], judgments: Judgments) -> list[Document]:
    judged: dict[str, Document] = {}
    for query in queries:
        if query.id in judged:
            raise query.error(f"the id {query.id!r:.80} is on two queries; give each its own")
        if judgments.get(query.id):
            judged[query.id] = query
    if not judged:
        raise InputError(
            f"No query has a judgment: the first query has the id {queries[0].id!r:.80}, and the "
            f"first judgment is for {next(iter(judgments), None)!r:.80}. Give both the same ids."
        )
    return list(judged.values())


def _grades(query: str, judged: Mapping[str, int]) -> dict[str, int]:
    """A negative grade means not relevant."""
    for id_, grade in judged.items():
        if not isinstance(id_, str) or not isinstance(grade, int | np.integer) or grade > MAX_GRADE:
            raise InputError(
                f"Query {query!r:.80} judges {id_!r:.80} as {grade!r:.40}; give a document's id as "
                f"a string, and its relevance as a whole number up to {MAX_GRADE:,}."
            )
    return {id_: max(int(grade), 0) for id_, grade in judged.items()}


def _notes(snapshot: Snapshot, queries: list[Document], judgments: Judgments) -> list[str]:
    asked = dict.fromkeys(query.id for query in queries)
    relevant = {q: [d for d, grade in judgments.get(q, {}).items() if grade > 0] for q in asked}
    wanted = list(dict.fromkeys(id_ for own in relevant.values() for id_ in own))
    if not wanted:
        raise InputError("No document is judged relevant to these queries; check the judgments.")
    rows = snapshot.fetch(wanted, Needs.IDS)[0]
    absent = [id_ for id_, row in zip(wanted, rows.tolist(), strict=True) if row < 0]
    if len(absent) == len(wanted):
        raise InputError(
            f"No relevant document, such as {wanted[0]!r:.80}, is in the index; give the judgments "
            "the ids that the index has."
        )
    notes = [
        *counted_note(
            "Queries without judgments, left out", [q for q in asked if not judgments.get(q)]
        ),
        *counted_note(
            "Judged queries that were not given, left out", [q for q in judgments if q not in asked]
        ),
        *counted_note(
            "Queries with nothing judged relevant, which score 0",
            [q for q in asked if judgments.get(q) and not relevant[q]],
        ),
        *counted_note("Relevant documents that are not in the index, counted as missed", absent),
    ]
    if snapshot.model.settings.search_fitted:
        notes.append("Search was fitted to judged queries; on those, it scores too high.")
    return notes

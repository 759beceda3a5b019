"""`search` against relevance judgments."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hvsm.arrays import Floats
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.evaluation.baseline import flat_index, flat_parts, flatten
from hvsm.evaluation.bootstrap import paired_scores
from hvsm.evaluation.excerpts import NEIGHBORS, WORST, excerpt, neighbors_of
from hvsm.evaluation.notes import counted_note
from hvsm.evaluation.results import Evaluation, QueryScores
from hvsm.learning.options import Judgments
from hvsm.model import Queries, weigh
from hvsm.progress import Progress
from hvsm.query.finding import Finder
from hvsm.query.options import depth
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Selection, Snapshot

MAP_DEPTH, RECALL_DEPTH = 1000, 100
# trec_eval keeps a table as long as the largest grade.
MAX_GRADE = 1000
_BATCH_QUERIES = 128


@dataclass(frozen=True, slots=True)
class _Run:
    """nDCG, average precision and recall as [metric, query], and each query's first hits."""

    metrics: Floats
    first_hits: list[list[tuple[str, float]]]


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
    model = snapshot.model
    scoring = model.scoring("search", alpha)
    finder = Finder(snapshot, scoring, Selection(), depth(snapshot, k), expand=expand)
    queries = _judged(given, judgments)
    grades = [_grades(query.id, judgments[query.id]) for query in queries]
    notes = _notes(snapshot, given, judgments)
    batches = list(
        model.analyzer.map_counts(
            lambda _, counts: counts, [q.text for q in queries], str, batch_size=_BATCH_QUERIES
        )
    )
    ours = _run(snapshot, finder.queries, batches, grades, k, progress)

    def run_flat(flat: Snapshot) -> _Run:
        cosine = flat.model.scoring("similar")
        return _run(
            flat,
            lambda counts: weigh(flat.model, flatten(model, counts), cosine),
            batches, grades, k, lambda _, done: progress("Scoring the baseline", done),
        )  # fmt: skip

    with flat_index(model, flat_parts(snapshot, progress)) as store:
        theirs = store.read(run_flat)
    scores = paired_scores(
        {"ndcg": f"nDCG@{k}", "map": "MAP", "recall": f"Recall@{RECALL_DEPTH}"},
        np.ones(len(queries)),
        lambda drawn: ours.metrics @ drawn.T / len(queries),
        lambda drawn: theirs.metrics @ drawn.T / len(queries),
    )

    def scored(row: int, with_hits: bool) -> QueryScores:
        query, own = queries[row], grades[row]
        ndcg, baseline = float(ours.metrics[0, row]), float(theirs.metrics[0, row])
        shown = ours.first_hits[row] if with_hits and ndcg < 1 else []
        hits = neighbors_of(snapshot, shown, lambda hit: bool(own.get(hit.id)))
        relevant = sum(map(bool, own.values()))
        return QueryScores(query.id, excerpt(query.text), relevant, ndcg, baseline, hits)

    worst_first = np.lexsort((-theirs.metrics[0], ours.metrics[0])).tolist()
    return Evaluation(
        task="retrieval",
        procedure=f"Search{' with expansion' * expand} among "
        f"{snapshot.describe()['documents']:,} documents, on {len(queries):,} judged queries.",
        baseline="The same stems in one dimension, ranked by the TF-IDF cosine.",
        size=len(queries),
        unanswered=sum(not hits for hits in ours.first_hits),
        scores=scores,
        alpha=dict(zip(model.dimensions, scoring.alpha, strict=True)),
        notes=notes,
        queries=[scored(row, place < WORST) for place, row in enumerate(worst_first)],
    )


def _run(
    snapshot: Snapshot,
    queries_of: Callable[[Counts], Queries],
    batches: list[Counts],
    grades: list[dict[str, int]],
    k: int,
    progress: Progress,
) -> _Run:
    from ir_measures import AP, R, nDCG, pytrec_eval

    measures = [nDCG @ depth(snapshot, k), AP @ MAP_DEPTH, R @ RECALL_DEPTH]
    run = _Run(np.zeros((len(measures), len(grades))), [])
    reach = depth(snapshot, max(k, MAP_DEPTH))
    for counts in batches:
        ranking = snapshot.rank(queries_of(counts), reach, Selection(), Needs.IDS)
        hits = list(zip(ranking.table.ids(ranking.rows), ranking.scores.tolist(), strict=True))
        found, judged = {}, {}
        for number, (a, b) in enumerate(pairwise(ranking.bounds.tolist()), len(run.first_hits)):
            own = grades[number].items()
            found[str(number)], judged[str(number)] = _in_ascii(hits[a:b]), _in_ascii(own)
            run.first_hits.append(hits[a : min(b, a + NEIGHBORS)])
        for metric in pytrec_eval.iter_calc(measures, judged, found):
            run.metrics[measures.index(metric.measure), int(metric.query_id)] = metric.value
        progress("Searching", len(run.first_hits))
    return run


def _in_ascii(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    """trec_eval reads ids as C strings, which end at a NUL and cannot hold a lone surrogate."""
    return {ascii(id_): value for id_, value in pairs}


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
    """A negative grade means not relevant, and can crash trec_eval."""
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

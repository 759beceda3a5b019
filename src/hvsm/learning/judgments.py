"""Learning from judged queries: α and the slope of `search`."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hvsm.arrays import Floats, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.learning.alpha import Pairs, learn_alpha
from hvsm.learning.lesson import Lesson
from hvsm.learning.options import Judgments
from hvsm.learning.report import FitReport, Outcome
from hvsm.model import Model, Settings, weigh
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import Needs, Selection, Snapshot

JOB = "search"
LEAST_QUERIES = FOLDS = 5
MOST_QUERIES = 2000
CANDIDATES = 100
DEPTH = 10
_RESTRAINT = 0.01


def learn_from_judgments(
    snapshot: Snapshot, queries: list[Document], judgments: Judgments, progress: Progress
) -> Lesson:
    model = snapshot.model
    judged = _judged(queries, judgments)
    used = judged[:: -(-len(judged) // MOST_QUERIES)]
    grades = [judgments[query.id] for query in used]
    default, current = _scoring(model, None, Settings().slope), model.scoring(JOB)
    default = current if replace(current, is_default=False) == default else default

    def search(batch: list[tuple[Document, Mapping[str, int]]], counts: Counts) -> Pairs:
        found = snapshot.rank(weigh(model, counts, default), CANDIDATES, Selection(), Needs.COUNTS)
        hits = zip(row_of_entries(found.bounds).tolist(), found.table.ids(found.rows), strict=True)
        gains = np.array([max(batch[query][1].get(id_, 0), 0) for query, id_ in hits], float)
        return Pairs.of(model, JOB, counts, found, gains)

    parts = []
    both = zip(used, grades, strict=True)
    for part in model.analyzer.map_counts(search, both, lambda one: one[0].text, batch_size=64):
        parts.append(part)
        progress("Searching", sum(len(part.sizes) for part in parts))
    pairs = Pairs.join(parts)
    if not pairs.gains.any():
        raise InputError(
            "No query finds a document that is judged relevant; check that the qrels use the "
            "ids of the indexed documents."
        )

    def learn(training: Pairs) -> Scoring:
        means = np.array(model.summary.mean_squared_norms)
        alpha, slope = learn_alpha(
            training,
            np.array(default.alpha),
            restraint=_RESTRAINT,
            slope=default.slope,
            means=np.append(means, means[model.twins]),
        )
        return _scoring(model, dict(zip(model.dimensions, alpha.tolist(), strict=True)), slope)

    ideals = np.array([_gain(np.sort(list(own.values()))[::-1].clip(0)) for own in grades])
    gained, folds = np.zeros(len(used)), np.arange(len(used)) % FOLDS
    for fold in range(FOLDS):
        gained[folds == fold] = _gains(pairs.take(folds == fold), learn(pairs.take(folds != fold)))
    before, usual, learned = (
        float(np.mean(gains / ideals))
        for gains in (_gains(pairs, current), _gains(pairs, default), gained)
    )
    best = learn(pairs) if learned > usual else default
    alpha = dict(zip(model.dimensions, best.alpha, strict=True))
    outcome = Outcome(
        alpha=alpha,
        settings={"slope": best.slope},
        kept_defaults=best is default,
        before={"ndcg": before},
        after={"ndcg": max(learned, usual)},
    )
    return Lesson(
        FitReport(
            examples=len(judged), used=len(used), held_out=len(used), outcomes={JOB: outcome}
        ),
        {"slope": best.slope, "search_fitted": True},
        {JOB: None if best is default else alpha},
        {},
        model.analyzer.count([query.text for query in used[:64]]),
    )


def _judged(queries: list[Document], judgments: Judgments) -> list[Document]:
    judged = [q for q in queries if any(grade > 0 for grade in judgments.get(q.id, {}).values())]
    if len(judged) < LEAST_QUERIES:
        raise InputError(
            f"{len(judged)} of the {len(queries):,} queries have a relevant document in the qrels, "
            f"and fit needs {LEAST_QUERIES}. Check that both files use the same query ids."
        )
    if len(judged) < len(queries):
        logging.getLogger("hvsm").warning(
            "Queries without a relevant document are left out: %d.", len(queries) - len(judged)
        )
    return sorted(judged, key=lambda query: query.id)


def _scoring(model: Model, alpha: dict[str, float] | None, slope: float) -> Scoring:
    scoring = replace(model, settings=Settings(slope=slope)).scoring(JOB, alpha)
    return replace(scoring, is_default=False)


def _gain(grades: Floats) -> float:
    """The discounted cumulative gain of grades in the order of their ranks."""
    return float(grades[:DEPTH] @ (1 / np.log2(2 + np.arange(min(DEPTH, len(grades))))))


def _gains(pairs: Pairs, scoring: Scoring) -> Floats:
    """Each query's gain, with its candidates ranked anew."""
    scores = pairs.products @ scoring.squared_alpha
    scores *= scoring.document_scales(scoring.sizes(pairs.norms.T))
    ranked = pairs.gains[np.lexsort((-scores, pairs.owners))]
    return np.array([_gain(own) for own in np.split(ranked, bounds_of(pairs.sizes)[1:-1])])

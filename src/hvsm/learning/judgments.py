"""Learning from judged queries: α and the slope of `search`."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hvsm.arrays import Array, Floats, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.learning.alpha import Pairs, learn_alpha, unit_scoring, with_alpha
from hvsm.learning.learned import Learned
from hvsm.learning.metrics import ndcg
from hvsm.learning.options import Judgments
from hvsm.learning.report import FitReport, Outcome
from hvsm.model import Model, Settings
from hvsm.progress import Progress
from hvsm.query.searches import searches
from hvsm.space.scoring import WINDOW, Scoring
from hvsm.stores.protocol import Needs, Selection, Snapshot

JOB = "search"
LEAST_QUERIES = FOLDS = 5
MOST_QUERIES = 2000
DEPTH = 10
_OTHER_SLOPES = (0.5, 0.9)
_RESTRAINT = 0.01
_BATCH = 64


def learn_from_judgments(
    snapshot: Snapshot, queries: list[Document], judgments: Judgments, progress: Progress
) -> Learned:
    judged = _judged(queries, judgments)
    used = judged[:: -(-len(judged) // MOST_QUERIES)]
    grades = [np.array(list(judgments[query.id].values())) for query in used]
    current, usual = snapshot.model.settings.slope, Settings().slope
    models = {
        slope: replace(snapshot.model, settings=Settings(slope=slope))
        for slope in (usual, *_OTHER_SLOPES, current)
    }
    default = models[usual].scoring(JOB)
    pairs = _candidates(snapshot, models, used, judgments, progress)

    def quality(slope: float, scoring: Scoring) -> Floats:
        """Each query's nDCG, with its candidates ranked anew."""
        own = pairs[slope]
        order = np.lexsort((-own.scores(scoring), -own.bonuses, own.owners))
        ranked = np.split(own.gains[order], bounds_of(own.sizes)[1:-1])
        return np.array([ndcg(*both, DEPTH) for both in zip(ranked, grades, strict=True)])

    def learn(training: Array) -> tuple[float, Scoring]:
        alpha = learn_alpha(
            pairs[usual].take(training), default, restraint=_RESTRAINT, every_hit=True
        )
        scoring = with_alpha(default, alpha)
        slopes = (usual, *_OTHER_SLOPES)
        return max(slopes, key=lambda slope: quality(slope, scoring)[training].mean()), scoring

    folds = np.arange(len(used)) % FOLDS
    held_out = [quality(*learn(folds != fold))[folds == fold] for fold in range(FOLDS)]
    learned, unchanged = np.concatenate(held_out).mean(), quality(usual, default).mean()
    slope, best = learn(folds >= 0) if learned > unchanged else (usual, default)
    alpha = models[usual].alpha(JOB)
    alpha |= zip(snapshot.model.dimensions, best.alpha + best.dense_alpha, strict=True)
    outcome = Outcome(
        alpha=alpha,
        settings={"slope": slope},
        kept_defaults=best is default,
        before={"ndcg": float(quality(current, snapshot.model.scoring(JOB)).mean())},
        after={"ndcg": float(max(learned, unchanged))},
    )
    return Learned(
        FitReport(
            examples=len(judged), used=len(used), held_out=len(used), outcomes={JOB: outcome}
        ),
        {"slope": slope, "search_fitted": True},
        {JOB: None if best is default else alpha},
        {},
        [query.text for query in used[:_BATCH]],
    )


def _candidates(
    snapshot: Snapshot,
    models: Mapping[float, Model],
    queries: list[Document],
    judgments: Judgments,
    progress: Progress,
) -> dict[float, Pairs]:
    """The best hits under the default settings, as pairs under each slope."""
    parts: dict[float, list[Pairs]] = {slope: [] for slope in models}
    default = models[Settings().slope].scoring(JOB)
    for first in range(0, len(queries), _BATCH):
        batch = queries[first : first + _BATCH]
        texts = [query.text for query in batch]
        usual = searches(snapshot, texts, default).queries
        found = snapshot.rank(usual, WINDOW, Selection(), Needs.COUNTS)
        hits = zip(row_of_entries(found.bounds).tolist(), found.table.ids(found.rows), strict=True)
        gains = np.array([max(judgments[batch[n].id].get(id_, 0), 0) for n, id_ in hits], float)
        for slope, model in models.items():
            weighed = searches(snapshot, texts, unit_scoring(model, JOB)).queries
            parts[slope].append(Pairs.of(model, weighed, found, gains))
        progress("Searching", first + len(batch))
    pairs = {slope: Pairs.join(own) for slope, own in parts.items()}
    if not pairs[Settings().slope].gains.any():
        raise InputError(
            "No query finds a document that is judged relevant; check that the qrels use the "
            "ids of the indexed documents."
        )
    return pairs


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

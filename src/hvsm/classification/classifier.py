"""`classify`: by a vote of the nearest labelled documents, or by the SVM that `fit` trained."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import compress, pairwise
from numbers import Real
from typing import Any

import numpy as np

from hvsm.arrays import bounds_of
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.ridge import MAX_NEIGHBORS
from hvsm.classification.shares import Ballot
from hvsm.classification.svm import SVM, Svm
from hvsm.classification.vote import Vote, nearest
from hvsm.errors import InputError
from hvsm.filters import Where
from hvsm.model import Model, weigh
from hvsm.progress import Progress
from hvsm.query.hits import Hit, hits_of
from hvsm.query.options import answer_each, check_count, depth
from hvsm.query.selecting import select
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Snapshot

KNN = "knn"
METHODS = (KNN, SVM)
LISTED_NEIGHBORS = 30


@dataclass(frozen=True, slots=True)
class Classification:
    """`scores` are shares of the vote, largest first. `label` is None where nothing matches.

    Of labels with equal shares, the one with the nearer neighbour comes first. Without a k,
    `neighbors` lists at most the nearest 30. `confidence` is the chance that `labels` is exactly
    right; it is None until the index has been fitted.
    """

    label: str | None
    labels: list[str]
    scores: dict[str, float]
    neighbors: list[Hit]
    confidence: float | None = None


Classifier = Callable[[list[str], Counts], list[Classification]]


def classify(
    snapshot: Snapshot, texts: list[str], progress: Progress, **options: Any
) -> list[Classification]:
    return answer_each(snapshot.model, texts, classifier(snapshot, **options), progress)


def classifier(
    snapshot: Snapshot,
    *,
    k: int | None = None,
    where: Where | None = None,
    filter: Mapping[str, Any] | None = None,
    alpha: Alpha | None = None,
    explain: bool = False,
    method: str | None = None,
    min_confidence: float | None = None,
) -> Classifier:
    """Labels texts from their counts, in any thread. Only `explain` reads the texts."""
    model, method = snapshot.model, check_method(method) or KNN
    if model.summary.documents and not model.summary.labels:
        raise InputError("No indexed document has a label; index some that do, then classify.")
    if method == SVM and (where or filter is not None or alpha is not None):
        raise InputError("The SVM is fixed by fit; where, filter and alpha need the method knn.")
    svm = _stored_svm(model) if method == SVM else None
    decision, least = decision_of(model, method), _check_confidence(min_confidence)
    scoring = model.scoring("classify", alpha)
    selection = select(snapshot, where, filter, labelled_only=True)
    voters = depth(snapshot, model.settings.neighbors if k is None else check_count("k", k))
    listed = min(voters, LISTED_NEIGHBORS) if k is None else voters
    if model.settings.ridge and not svm and voters > MAX_NEIGHBORS:
        voters = min(voters, max(snapshot.describe()["documents"], 1))
        if voters > MAX_NEIGHBORS:
            raise InputError(f"The ridge vote takes at most {MAX_NEIGHBORS:,} neighbours; lower k.")
    needs = Needs.LABELS | (Needs.DOCUMENTS | Needs.COUNTS if explain else Needs.IDS)
    vote = Vote(snapshot, model, scoring)

    def answer(batch: list[str], counts: Counts) -> list[Classification]:
        if svm and k is None and not explain:
            return _decide(svm.ballot(counts), decision, least, None)
        queries = weigh(model, counts, scoring)
        ranking = snapshot.rank(queries, listed if svm else voters, selection, needs)
        ballot = svm.ballot(counts) if svm else vote.ballot(counts, ranking)
        shown = ranking if listed == voters else nearest(ranking, listed)
        hits = hits_of(model, queries, shown)
        return _decide(ballot, decision, least, hits)

    return answer


def check_method(method: str | None) -> str | None:
    if method is not None and method not in METHODS:
        raise InputError(f"Unknown method {method!r:.40}; choose {' or '.join(METHODS)}.")
    return method


def _check_confidence(least: float | None) -> float:
    if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
        raise InputError(f"The least confidence must be from 0 to 1; it is {least!r:.40}.")
    return least or 0.0


def _stored_svm(model: Model) -> Svm:
    if SVM not in model.parts:
        raise InputError("This index has no SVM yet; train one with: hvsm fit --method svm")
    svm = Svm.of(model.parts[SVM])
    if model.summary.labels.keys() != set(svm.labels):
        logging.getLogger("hvsm").warning(
            "The labels have changed since the SVM was trained; run hvsm fit again."
        )
    return svm


def decision_of(model: Model, method: str) -> Decision:
    """What `fit` learned, unless documents with several labels have come since."""
    learned = Decision(**model.parts[method].meta["decision"]) if method in model.parts else None
    if method == KNN and model.summary.multi_label and (not learned or learned.cutoff is None):
        return Decision(CUTOFF)
    return learned or Decision()


def _decide(
    ballot: Ballot, decision: Decision, least: float, neighbors: list[list[Hit]] | None
) -> list[Classification]:
    rows = np.arange(len(ballot.shares))[:, None]
    shares = ballot.shares[rows, ballot.order]
    kept = shares > 0
    names = [ballot.labels[label] for label in ballot.order[kept].tolist()]
    values, given = (
        shares[kept].tolist(),
        decision.chosen(ballot)[rows, ballot.order][kept].tolist(),
    )
    spans = pairwise(bounds_of(kept.sum(axis=1)).tolist())
    results = []
    for row, ((a, b), confidence) in enumerate(
        zip(spans, decision.confidence(ballot).tolist(), strict=True)
    ):
        labels = list(compress(names[a:b], given[a:b])) if confidence >= least else []
        results.append(
            Classification(
                labels[0] if labels else None,
                labels,
                dict(zip(names[a:b], values[a:b], strict=True)),
                neighbors[row] if neighbors else [],
                confidence if decision.calibration else None,
            )
        )
    return results

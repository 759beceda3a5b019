"""`classify`: by a vote of the nearest labelled documents, by the SVM, or by a blend of both."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, pairwise
from numbers import Real
from typing import Any

import numpy as np

from hvsm.arrays import bounds_of
from hvsm.classification.blend import Blend, is_hard
from hvsm.classification.decision import Decision
from hvsm.classification.methods import BLEND, KNN, SVM, decision_of, method_of
from hvsm.classification.ridge import MAX_NEIGHBORS
from hvsm.classification.shares import Shares
from hvsm.classification.svm import Svm
from hvsm.classification.vote import Vote, nearest
from hvsm.errors import InputError
from hvsm.filters import Where
from hvsm.model import weigh
from hvsm.progress import Progress
from hvsm.query.explanation import Explanation, explanations
from hvsm.query.hits import Hits, hits_of
from hvsm.query.options import answer_each, check_count, depth
from hvsm.query.selecting import select
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import Needs, Selection, Snapshot

LISTED_NEIGHBORS = 30
_BATCH = 400  # A batch costs half a millisecond of NumPy calls, however small it is.


@dataclass(slots=True)
class Classification:
    """`scores` are the labels' shares, largest first. `label` is None where nothing matches.

    Of labels with equal shares, the one with the nearer neighbour comes first. Without a k,
    `neighbors` lists at most the nearest 30. `confidence` estimates the chance that `labels` is
    exactly right, and `calibrated` says whether `fit` has checked that on held-out documents.
    """

    label: str | None
    labels: list[str]
    scores: dict[str, float]
    neighbors: Hits
    confidence: float = 0.0
    calibrated: bool = False


Classifier = Callable[[list[str], Counts], list[Classification]]


def classify(
    snapshot: Snapshot, texts: list[str], progress: Progress, **options: Any
) -> list[Classification]:
    return answer_each(snapshot.model, texts, classifier(snapshot, **options), progress, _BATCH)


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
    """Labels texts from their counts, in any thread."""
    model, is_filtered = snapshot.model, bool(where) or filter is not None
    least = _check_confidence(min_confidence)
    method = method_of(model, method, k=k, alpha=alpha, is_filtered=is_filtered)
    selection = select(snapshot, where, filter, labelled_only=True)
    decision = decision_of(model, method, is_calibrated=not is_filtered)
    request = _Request(snapshot, method, decision, selection, k, alpha, explain)
    # The calibration holds for the model's own k and α, so their answer rates any other.
    is_steered = alpha is not None or k not in (None, model.settings.neighbors)
    needs_reference = method == KNN and is_steered and decision.calibration
    reference = _Request(snapshot, KNN, decision, selection) if needs_reference else None

    def answer(texts: list[str], counts: Counts) -> list[Classification]:
        results = request.answer(texts, counts)
        if reference:
            for result, usual in zip(results, reference.answer(texts, counts), strict=True):
                result.confidence = _confidence_by(usual, result.labels)
        for result in results if least else ():
            if result.confidence < least:
                result.label, result.labels = None, []
        return results

    return answer


class _Request:
    """One set of options, resolved against a snapshot."""

    def __init__(
        self,
        snapshot: Snapshot,
        method: str,
        decision: Decision,
        selection: Selection,
        k: int | None = None,
        alpha: Alpha | None = None,
        explain: bool = False,
    ) -> None:
        model, labels = snapshot.model, snapshot.labels()
        if not labels and snapshot.describe()["documents"]:
            raise InputError("No indexed document has a label; index some that do, then classify.")
        self._snapshot, self._decision, self._selection = snapshot, decision, selection
        self._explain, self._scoring = explain, model.scoring("classify", alpha)
        self._svm = None if method == KNN else Svm.of(model.parts[SVM]).limited_to(labels)
        self._blend = Blend.of(model.parts[BLEND]) if method == BLEND else None
        settings = model.settings
        if self._blend:
            settings = replace(settings, **self._blend.vote)
            self._scoring = _with_max_terms(self._scoring, settings.max_terms)
        self._vote = Vote(snapshot, model, self._scoring, settings)
        self._voters = depth(snapshot, settings.neighbors if k is None else check_count("k", k))
        self._listed = min(self._voters, LISTED_NEIGHBORS) if k is None else self._voters
        if self._svm and not self._blend:
            self._voters = self._listed = self._listed if explain or k else 0
            if labels.keys() - self._svm.labels:
                logging.getLogger("hvsm").warning(
                    "The SVM does not know the labels that came after it; run hvsm fit again."
                )
        elif settings.ridge and self._voters > MAX_NEIGHBORS:
            self._voters = min(self._voters, max(snapshot.describe()["documents"], 1))
            if self._voters > MAX_NEIGHBORS:
                raise InputError(
                    f"The ridge vote takes at most {MAX_NEIGHBORS:,} neighbours; lower k."
                )

    def answer(self, texts: list[str], counts: Counts) -> list[Classification]:
        model, svm, scoring = self._snapshot.model, self._svm, self._scoring
        needs_vectors = (self._voters and scoring.is_dense) or (svm and svm.features.meaning)
        vectors = model.embed(counts) if needs_vectors else None
        if svm and not self._voters:
            return _results(svm.shares(counts, vectors), self._decision, [Hits() for _ in texts])
        queries = weigh(model, counts, scoring, vectors=vectors)
        needs = Needs.LABELS | (Needs.DOCUMENTS | Needs.COUNTS if self._explain else Needs.IDS)
        ranking = self._snapshot.rank(queries, self._voters, self._selection, needs)
        if svm is None:
            shares = self._vote.shares(counts, ranking, vectors=vectors)
        else:
            shares = svm.shares(counts, vectors)
            if self._blend:
                by_vote = self._vote.shares(counts, ranking, svm.labels, vectors, is_hard(shares))
                shares = self._blend.shares(
                    by_vote, shares, ranking, self._vote.power, multi_label=svm.multi_label
                )
        shown = ranking if self._listed >= self._voters else nearest(ranking, self._listed)
        parts: Iterable[Explanation] = ()
        if self._explain:
            parts = explanations(model, queries, texts, shown, self._voters, shown.ranks)
        return _results(shares, self._decision, hits_of(model, queries, shown, parts))


@lru_cache(maxsize=8)
def _with_max_terms(scoring: Scoring, max_terms: int) -> Scoring:
    """The same object each time, since stores keep what a scoring implies."""
    return scoring if max_terms == scoring.max_terms else replace(scoring, max_terms=max_terms)


def _check_confidence(least: float | None) -> float:
    if least is not None and not (isinstance(least, Real) and 0 <= least <= 1):
        raise InputError(f"The least confidence must be from 0 to 1; it is {least!r:.40}.")
    return least or 0.0


def _confidence_by(usual: Classification, labels: list[str]) -> float:
    """Labels that differ from the calibrated answer can be right only where that is wrong."""
    if set(labels) == set(usual.labels):
        return usual.confidence
    if not labels or usual.label is None:
        return 0.0
    share = min(usual.scores.get(label, 0.0) for label in labels)
    return min(usual.confidence, 1 - usual.confidence) * share / usual.scores[usual.label]


def _results(shares: Shares, decision: Decision, neighbors: Sequence[Hits]) -> list[Classification]:
    filled, is_calibrated = shares.values > 0, bool(decision.calibration)
    names = np.array(shares.labels, object)[shares.numbers[filled]].tolist()
    values, given = shares.values[filled].tolist(), decision.chosen(shares)[filled].tolist()
    spans = pairwise(bounds_of(filled.sum(axis=1)).tolist())
    results = []
    for (a, b), hits, confidence in zip(
        spans, neighbors, decision.confidence(shares).tolist(), strict=True
    ):
        own = names[a:b]
        labels = own[:1] if decision.cutoff is None else list(compress(own, given[a:b]))
        scores = dict(zip(own, values[a:b]))  # noqa: B905 - a keyword doubles the cost
        results.append(
            Classification(own[0] if own else None, labels, scores, hits, confidence, is_calibrated)
        )
    return results

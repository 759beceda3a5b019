"""Learns the cut-offs and the calibration from held-out ballots, and scores them."""

from dataclasses import replace
from itertools import product

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.shares import Ballot, logistic
from hvsm.learning.sample import Sample

CALIBRATION_BINS = 10
_MACRO_SHARE = 0.25
_CUTOFFS = (CUTOFF, 0.2, 0.25, 0.3, 0.35, 0.45, 0.5, 0.55, 0.6, 0.7)
_TAPERS = (0.0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.25, 0.3)
# Without evidence to the contrary, the confidence stays near the best share.
_PRIOR = np.array([0.0, 0.5, 0.0, 0.0, 0.0])
_PRIOR_STRENGTH = 0.3


def scores(chosen: Array, truth: Array, multi_label: bool) -> dict[str, float]:
    if not multi_label:
        return {"accuracy": float((chosen == truth).all(axis=1).mean())}
    right, both = (chosen & truth).sum(axis=0), chosen.sum(axis=0) + truth.sum(axis=0)
    return {
        "micro_f1": float(2 * right.sum() / both.sum()),
        "macro_f1": float(np.mean(2 * right[both > 0] / both[both > 0])),
    }


def worth(scored: dict[str, float]) -> float:
    """The scores as one number."""
    if "accuracy" in scored:
        return scored["accuracy"]
    return (1 - _MACRO_SHARE) * scored["micro_f1"] + _MACRO_SHARE * scored["macro_f1"]


def cut_off(ballot: Ballot, truth: Array, sample: Sample) -> Decision:
    """Rare labels have too few examples for a cut-off each, so it tapers with a label's size."""
    if not sample.multi_label:
        return Decision()
    sizes = np.array(list(sample.sizes.values())) / max(sample.sizes.values())
    decisions = (
        Decision(
            top, dict(zip(sample.names, np.round(top * sizes**taper, 4).tolist(), strict=True))
        )
        for taper, top in product(_TAPERS, _CUTOFFS)
    )
    return max(decisions, key=lambda one: worth(scores(one.chosen(ballot), truth, True)))


def calibrate(decision: Decision, ballot: Ballot, truth: Array) -> tuple[Decision, float]:
    """Also the calibration error, where each half of the documents is rated by the other's."""
    answered = ballot.shares.any(axis=1)
    evidence = decision.evidence(ballot)[answered]
    right = (decision.chosen(ballot) == truth).all(axis=1)[answered]
    chances, odd = np.empty(len(right)), np.arange(len(right)) % 2 == 1
    for half in (odd, ~odd):
        chances[half] = logistic(evidence[half] @ _regress(evidence[~half], right[~half]))
    weights = np.round(_regress(evidence, right), 4).tolist()
    return replace(decision, calibration=weights), calibration_error(chances, right)


def calibration_error(chances: Floats, right: Array) -> float:
    """The mean gap between confidence and accuracy, in ten bins of confidence."""
    bins = np.minimum(chances * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / max(len(right), 1))


def _regress(evidence: Floats, right: Array) -> Floats:
    """Logistic regression, drawn toward the prior. It needs no example of a mistake."""
    from scipy.optimize import minimize

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, away = evidence @ weights, weights - _PRIOR
        value = np.sum(np.logaddexp(0, odds) - odds * right) + _PRIOR_STRENGTH * away @ away / 2
        return float(value), (logistic(odds) - right) @ evidence + _PRIOR_STRENGTH * away

    found: Floats = minimize(loss, _PRIOR, jac=True, method="L-BFGS-B").x
    return found

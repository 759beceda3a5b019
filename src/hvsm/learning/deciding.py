"""Learns the cut-offs and the calibration from held-out shares, and scores them."""

from dataclasses import replace
from itertools import product

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.shares import Shares, logistic
from hvsm.learning.metrics import calibration_error, f1_scores
from hvsm.learning.sample import Sample
from hvsm.learning.trials import Truth

_MACRO_SHARE = 0.25
_CUTOFFS = (CUTOFF, 0.2, 0.25, 0.3, 0.35, 0.45, 0.5, 0.55, 0.6, 0.7)
_TAPERS = (0.0, 0.04, 0.08, 0.12, 0.16, 0.2, 0.25, 0.3)
# Without evidence to the contrary, the confidence stays near the best share.
_PRIOR = np.array([0.0, 0.5, 0.0, 0.0, 0.0])
_PRIOR_STRENGTH = 0.3
# A text is unfamiliar if it has clearly less support than all but 1% of the held-out documents.
_RARE, _CLEARLY_LESS = 0.01, 0.8
_MOST_NEEDED_SUPPORT = (
    0.55  # Where all documents are near-copies, a new wording is still like them.
)


def scores(decision: Decision, shares: Shares, truth: Truth, multi_label: bool) -> dict[str, float]:
    chosen = decision.chosen(shares)
    if not multi_label:
        return {"accuracy": float(truth.is_met(shares, chosen).mean())}
    right, given = (
        np.bincount(shares.numbers[own], minlength=len(truth.by_label))
        for own in (chosen & truth.marks(shares), chosen)
    )
    micro, macro = f1_scores(right, truth.by_label, given)
    return {"micro_f1": float(micro), "macro_f1": float(macro)}


def worth(scored: dict[str, float]) -> float:
    """The scores as one number."""
    if "accuracy" in scored:
        return scored["accuracy"]
    return (1 - _MACRO_SHARE) * scored["micro_f1"] + _MACRO_SHARE * scored["macro_f1"]


def cut_off(shares: Shares, truth: Truth, sample: Sample) -> Decision:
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
    return max(decisions, key=lambda one: worth(scores(one, shares, truth, True)))


def calibrate(decision: Decision, shares: Shares, truth: Truth) -> tuple[Decision, float]:
    """Also the calibration error, where each half of the documents is rated by the other's."""
    answered = shares.is_answered
    least = _CLEARLY_LESS * np.quantile(shares.support[answered], _RARE) if answered.any() else 1
    decision = replace(decision, least_support=round(min(float(least), _MOST_NEEDED_SUPPORT), 4))
    evidence, familiarity = decision.evidence(shares), decision.familiarity(shares)
    right, odd = truth.is_met(shares, decision.chosen(shares)), np.arange(len(truth)) % 2 == 1

    def weights_from(rows: Array) -> Floats:
        return _regress(evidence[rows & answered], right[rows & answered])

    chances = logistic(np.where(odd, evidence @ weights_from(~odd), evidence @ weights_from(odd)))
    error = calibration_error((chances * familiarity)[answered], right[answered])
    return replace(decision, calibration=np.round(weights_from(answered), 4).tolist()), error


def _regress(evidence: Floats, right: Array) -> Floats:
    """Logistic regression, drawn toward the prior. It needs no example of a mistake."""
    from scipy.optimize import minimize

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, away = evidence @ weights, weights - _PRIOR
        value = np.sum(np.logaddexp(0, odds) - odds * right) + _PRIOR_STRENGTH * away @ away / 2
        return float(value), (logistic(odds) - right) @ evidence + _PRIOR_STRENGTH * away

    found: Floats = minimize(loss, _PRIOR, jac=True, method="L-BFGS-B").x
    return found

"""Which method labels a text, and what `fit` has stored for it."""

from dataclasses import replace

from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.support import starting_least_support
from hvsm.errors import InputError
from hvsm.model import Model
from hvsm.space.alpha import Alpha

# Each is also the name of its part of the model.
KNN, SVM, BLEND = METHODS = "knn", "svm", "blend"


def method_of(
    model: Model,
    method: str | None = None,
    *,
    k: int | None = None,
    alpha: Alpha | None = None,
    is_filtered: bool = False,
) -> str:
    """The method that answers. Unasked, it is the blend unless an option needs the pure vote."""
    steers_vote = is_filtered or alpha is not None
    if method is None:
        is_usable = BLEND in model.parts and not _is_outdated(model, BLEND)
        return BLEND if is_usable and k is None and not steers_vote else KNN
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r:.40}; choose {KNN} or {SVM}, or {BLEND}.")
    if method != KNN and steers_vote:
        raise InputError("The SVM is fixed by fit; where, filter and alpha need the method knn.")
    if method == BLEND and k is not None:
        raise InputError("The blend is fixed by fit; k needs the method knn.")
    if method == SVM and SVM not in model.parts:
        raise InputError("This index has no SVM yet; train one with: hvsm fit --method svm")
    if method == BLEND and BLEND not in model.parts:
        raise InputError("This index has no blend yet; learn one with: hvsm fit")
    return method


def describe(model: Model, method: str, k: int | None = None) -> str:
    """The method as the subject of a sentence."""
    if method == SVM:
        return f"The {model.parts[SVM].meta['kernel']['name']} SVM"
    if method == BLEND:
        weight = model.parts[BLEND].meta["svm_weight"]
        return f"The blend of the SVM ({weight:.0%}) and the vote ({1 - weight:.0%})"
    vote = "ridge vote" if model.settings.ridge else "vote"
    return f"The {vote} of {k or model.settings.neighbors:,} neighbours"


def decision_of(model: Model, method: str, *, is_calibrated: bool = True) -> Decision:
    """What `fit` learned, as far as it still applies."""
    least = starting_least_support(model)
    if method not in model.parts or (method == KNN and _is_outdated(model, method)):
        return Decision(CUTOFF if model.summary.multi_label else None, least_support=least)
    learned = Decision(**model.parts[method].meta["decision"])
    return learned if is_calibrated else replace(learned, calibration=(), least_support=least)


def _is_outdated(model: Model, method: str) -> bool:
    """Whether the first documents with several labels have come since the fit."""
    return model.summary.multi_label and model.parts[method].meta["decision"]["cutoff"] is None

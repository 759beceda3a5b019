"""Chooses α, the term weights and the cost of `classify --method svm`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from hvsm.analysis.settings import EXACT, FUNCTION, PAIR
from hvsm.classification.shares import Shares
from hvsm.classification.svm import OWNERS, Kernel, Svm
from hvsm.compiled import on_all_cores
from hvsm.learning.folds import Fold
from hvsm.learning.svm_training import SvmSettings, features_of, train
from hvsm.learning.trials import Trial, Truth, improve
from hvsm.learning.vote_tuning import LEADS, has_sentence_encoder
from hvsm.model import Model, Settings
from hvsm.model.settings import starting_alpha
from hvsm.progress import Progress

_WORDING = {EXACT: 0.3, FUNCTION: 0.7, PAIR: 0.5, "phrase": 0.2}
_HEAVY_WORDING = {EXACT: 0.5, FUNCTION: 1.0, PAIR: 0.9, "phrase": 0.0}
_LIGHT_WORDING = {EXACT: 0.3, FUNCTION: 0.0, PAIR: 0.0, "phrase": 0.4}
_WEIGHTINGS = ("kl-idf", "idf")
_COSTS = (1.0, 0.3)
_BATCH = 512


def starting_settings(model: Model, options: Mapping[str, Any]) -> SvmSettings:
    names = model.analysis.dimensions
    kernel = {name: options[name] for name in OWNERS if name in options}
    has_meaning = _takes_vectors(model, options) and model.summary.has_short_texts
    return SvmSettings(
        alpha=_with_wording({name: starting_alpha(name) for name in names}, _WORDING),
        meaning=1.0 if has_meaning else 0.0,
        tf=model.tf,
        kernel=Kernel(options.get("kernel", Kernel().name), **kernel),
        **{name: options[name] for name in ("weighting", "cost", "features") if name in options},
    )


def train_on(fold: Fold, settings: SvmSettings) -> Svm:
    model, sample = fold.model(Settings(weighting=settings.weighting)), fold.sample
    features = features_of(model, fold.block, settings, fold.vectors)
    svm = train(fold.block, fold.vectors, sample.names, features, settings.kernel, settings.cost)
    return replace(svm, multi_label=sample.multi_label)


def tune_svm(
    folds: list[Fold],
    truth: Truth,
    start: SvmSettings,
    options: Mapping[str, Any],
    progress: Progress,
) -> Trial[SvmSettings]:
    """All but the cost is chosen with the linear kernel, which is by far the fastest."""
    model, sample, tried = folds[0].base, folds[0].sample, count(1)

    def trial(settings: SvmSettings) -> Trial[SvmSettings]:
        parts = []
        for fold in folds:
            svm = train_on(fold, settings)
            for rows in np.array_split(fold.held_out, -(-len(fold.held_out) // _BATCH)):
                parts.append(svm.shares(sample.counts(rows), sample.vectors(rows)))
        return Trial.of(settings, Shares.join(parts), truth)

    def attempt(choices: list[SvmSettings]) -> Iterator[Trial[SvmSettings]]:
        # A kernel's matrix is too large to hold twice.
        is_linear = all(choice.kernel.name == "linear" for choice in choices)
        for done in on_all_cores(trial, choices) if is_linear else map(trial, choices):
            progress("Trying settings for the SVM", next(tried))
            yield done

    is_short = model.summary.has_short_texts
    meanings = [0.0, 0.5, 2.0] if is_short else [0.4, 1.0]
    meanings += [4.0] * has_sentence_encoder(model)
    wordings = (_HEAVY_WORDING,) if is_short else (_HEAVY_WORDING, _LIGHT_WORDING)
    best = improve(
        trial(replace(start, kernel=Kernel())),
        attempt,
        meaning=meanings if _takes_vectors(model, options) else (),
        lead=() if is_short else LEADS,
        tf=() if is_short else ("binary", "log"),
        weighting=() if "weighting" in options else _WEIGHTINGS,
        alpha=[_with_wording(start.alpha, own) for own in wordings],
    )
    if start.kernel != best.choice.kernel:
        best = trial(replace(best.choice, kernel=start.kernel))
    return improve(best, attempt, cost=() if "cost" in options else _COSTS)


def _takes_vectors(model: Model, options: Mapping[str, Any]) -> bool:
    """Vectors that are summed from weighted words change with a recount, which the SVM outlives."""
    return model.encodes_texts and "features" not in options


def _with_wording(alpha: dict[str, float], wording: Mapping[str, float]) -> dict[str, float]:
    return alpha | {name: wording[name] for name in wording if name in alpha and PAIR in alpha}

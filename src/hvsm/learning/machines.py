"""Chooses α, the term weights and the cost of `classify --method svm`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hvsm.classification.svm import Kernel, Svm
from hvsm.compiled import on_all_cores
from hvsm.learning.climbing import Trial, climb
from hvsm.learning.folds import Fold, truth_of
from hvsm.learning.neighbors import LEADS
from hvsm.learning.training import SvmSettings, features_of, train
from hvsm.model import Settings
from hvsm.progress import Progress
from hvsm.space.weights import WEIGHTINGS

_COSTS = (0.3, 1.0, 3.0)


def train_on(fold: Fold, settings: SvmSettings) -> Svm:
    model = fold.model(Settings(weighting=settings.weighting))
    features = features_of(model, fold.block, settings)
    svm = train(fold.block, fold.sample.names, features, settings.kernel, settings.cost)
    return replace(svm, multi_label=fold.sample.multi_label)


class Machines:
    """Tries settings on the folds."""

    def __init__(self, folds: list[Fold], progress: Progress) -> None:
        self._folds, self._progress, self._truth = folds, progress, truth_of(folds)
        self._tried = 0

    def attempt(self, choices: list[SvmSettings]) -> Iterator[Trial[SvmSettings]]:
        # A kernel's matrix is too large to hold twice.
        is_linear = all(choice.kernel.name == "linear" for choice in choices)
        return on_all_cores(self.trial, choices) if is_linear else map(self.trial, choices)

    def trial(self, settings: SvmSettings) -> Trial[SvmSettings]:
        ballots = [train_on(fold, settings).ballot(fold.tests) for fold in self._folds]
        return Trial.of(settings, ballots, self._truth)

    def tune(
        self, start: SvmSettings, alphas: list[dict[str, float]], options: Mapping[str, Any]
    ) -> Trial[SvmSettings]:
        """All but the cost is chosen with the linear kernel, which is by far the fastest."""

        def attempt(choices: list[SvmSettings]) -> Iterator[Trial[SvmSettings]]:
            for trial in self.attempt(choices):
                self._tried += 1
                self._progress("Trying settings for the SVM", self._tried)
                yield trial

        weightings = () if "weighting" in options else WEIGHTINGS
        best = self.trial(replace(start, kernel=Kernel()))
        best = climb(best, attempt, lead=LEADS, weighting=weightings, alpha=alphas)
        if start.kernel != best.choice.kernel:
            best = self.trial(replace(best.choice, kernel=start.kernel))
        return climb(best, attempt, cost=() if "cost" in options else _COSTS)

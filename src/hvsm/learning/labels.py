"""Learning from labels: the vote and the SVM, each with its cut-offs and calibration."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from hvsm.arrays import Array
from hvsm.classification.classifier import KNN, decision_of
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.svm import OWNERS, SVM, Kernel
from hvsm.learning.climbing import Trial
from hvsm.learning.deciding import calibrate, cut_off, scores, worth
from hvsm.learning.folds import Fold, split, truth_of
from hvsm.learning.lesson import Lesson
from hvsm.learning.machines import Machines, train_on
from hvsm.learning.neighbors import JOB, Neighbors, tune_votes
from hvsm.learning.report import FitReport, Outcome
from hvsm.learning.sample import Sample, draw
from hvsm.learning.training import MAX_KERNEL_DOCUMENTS, SvmSettings
from hvsm.model import Model, Part, Settings
from hvsm.model.settings import starting_alpha
from hvsm.progress import Progress
from hvsm.stores.protocol import Snapshot

# The SVM's time grows with the labels, so past this many it must be asked for.
MAX_UNASKED_SVM_LABELS = 500
_VOTE_FIELDS = ("weighting", "max_terms", "neighbors", "power", "ridge", "lead")
_TIMED_QUERIES = 64
_SHORT_TEXT = 24  # terms, in all dimensions: some ten words


@dataclass(frozen=True, slots=True)
class _Judged:
    trial: Trial[Any]
    decision: Decision
    scores: dict[str, float]


@dataclass
class _Study:
    """The sample and its folds, and what has been learned from them so far."""

    model: Model
    sample: Sample
    folds: list[Fold]
    truth: Array
    options: Mapping[str, Any]
    progress: Progress
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    parts: dict[str, Part] = field(default_factory=dict)

    def judge(self, trial: Trial[Any], decision: Decision | None = None) -> _Judged:
        decision = decision or cut_off(trial.ballot, self.truth, self.sample)
        chosen = decision.chosen(trial.ballot)
        return _Judged(trial, decision, scores(chosen, self.truth, self.sample.multi_label))

    def learn_vote(self, neighbors: Neighbors) -> tuple[Settings, list[dict[str, float]]]:
        options, model = self.options, self.model
        fixed = {name: options[name] for name in ("weighting", "max_terms") if name in options}
        start = neighbors.trial(Settings(**fixed))
        tuned, alphas = tune_votes(neighbors, start, fixed, options.get("vote"))
        contenders = tuned if options.get("vote") == "ridge" else [start, *tuned]
        best = max(map(self.judge, contenders), key=lambda judged: worth(judged.scores))
        settings: Settings = best.trial.choice
        current = Settings(
            alpha={job: alpha for job, alpha in model.settings.alpha.items() if job == JOB},
            **{name: getattr(model.settings, name) for name in _VOTE_FIELDS},
        )
        known = [trial for trial in (start, *tuned) if trial.choice == current]
        before = known[0] if known else neighbors.trial(current)
        decision, error = calibrate(best.decision, best.trial.ballot, self.truth)
        self.parts[KNN] = Part({"decision": asdict(decision)})
        self.outcomes[KNN] = Outcome(
            alpha=replace(model, settings=settings).alpha(JOB),
            settings={name: getattr(settings, name) for name in _VOTE_FIELDS},
            kept_defaults=settings == start.choice and set(decision.cutoffs.values()) <= {CUTOFF},
            before=self.judge(before, decision_of(model, KNN)).scores,
            after=best.scores,
            calibration_error=error,
        )
        return settings, alphas

    def learn_svm(self, alphas: list[dict[str, float]]) -> None:
        options, sparse = self.options, self.model.analysis.dimensions
        start = SvmSettings(
            alpha={name: starting_alpha(name) for name in sparse},
            kernel=Kernel(
                options.get("kernel", Kernel().name),
                **{name: options[name] for name in OWNERS if name in options},
            ),
            **{
                name: options[name] for name in ("weighting", "cost", "features") if name in options
            },
        )
        alphas = [{name: alpha[name] for name in sparse} for alpha in alphas]
        alphas.append(dict.fromkeys(sparse, 1.0))
        best = self.judge(Machines(self.folds, self.progress).tune(start, alphas, options))
        settings: SvmSettings = best.trial.choice
        decision, error = calibrate(best.decision, best.trial.ballot, self.truth)
        self.folds.clear()  # They are large, and so is what follows.
        self.progress("Training the SVM", len(self.sample))
        everything = np.arange(len(self.sample))
        svm = train_on(Fold(self.model, self.sample, everything, everything[:0]), settings)
        earlier = self.model.parts.get(SVM)
        self.parts[SVM] = svm.part(
            decision=asdict(decision), scores=best.scores, alpha=settings.alpha
        )
        self.outcomes[SVM] = Outcome(
            alpha=settings.alpha,
            settings={
                **settings.kernel.described(),
                **{name: getattr(settings, name) for name in ("weighting", "lead", "cost")},
                "features": len(svm.features.terms),
            },
            kept_defaults=settings == start,
            before=earlier.meta["scores"] if earlier else {},
            after=best.scores,
            calibration_error=error,
        )


def learn_from_labels(snapshot: Snapshot, options: Mapping[str, Any], progress: Progress) -> Lesson:
    model, method = snapshot.model, options.get("method")
    is_linear = options.get("kernel", "linear") == "linear"
    most = None if is_linear else MAX_KERNEL_DOCUMENTS
    sample = draw(snapshot, progress, options.get("sample"), most)
    _mention_stop_words(model, sample)
    folds = split(model, sample)
    study = _Study(model, sample, folds, truth_of(folds), options, progress)
    changes: dict[str, Any] = {}
    alpha: dict[str, dict[str, float] | None] = {}
    if method == SVM:
        alphas = Neighbors(folds, progress).alphas(Settings())
    else:
        settings, alphas = study.learn_vote(Neighbors(folds, progress))
        changes, alpha = study.outcomes[KNN].settings, {JOB: settings.alpha.get(JOB)}
    if method is None and len(sample.names) > MAX_UNASKED_SVM_LABELS:
        logging.getLogger("hvsm").warning(
            "With %s labels an SVM is slow to train; hvsm fit --method svm does it all the same.",
            f"{len(sample.names):,}",
        )
    elif method != KNN:
        study.learn_svm(alphas)
    report = FitReport(
        examples=sample.population,
        used=len(sample),
        held_out=len(study.truth),
        outcomes=study.outcomes,
    )
    timed = np.arange(0, len(sample), -(-len(sample) // _TIMED_QUERIES))
    return Lesson(report, changes, alpha, study.parts, sample.matrix.take(timed).flat())


def _mention_stop_words(model: Model, sample: Sample) -> None:
    """The one choice that matters much and that fit cannot change."""
    if model.analysis.stop_words is None and np.median(np.diff(sample.matrix.bounds)) < _SHORT_TEXT:
        logging.getLogger("hvsm").info(
            "In texts this short, words such as who and not may tell the label. Try an index "
            "created with --stop-words none."
        )

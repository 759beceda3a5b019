"""Learning from labels: the vote, the SVM and their blend, each with its own decision."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from hvsm.classification.blend import Blend, blended, is_hard
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.methods import BLEND, KNN, SVM, decision_of
from hvsm.errors import InputError
from hvsm.learning.deciding import calibrate, cut_off, scores, worth
from hvsm.learning.folds import Fold, split
from hvsm.learning.learned import VOTE_SETTINGS, Learned
from hvsm.learning.report import FitReport, Outcome
from hvsm.learning.sample import Sample, draw, indicators
from hvsm.learning.svm_training import MAX_KERNEL_DOCUMENTS, SvmSettings
from hvsm.learning.svm_tuning import starting_settings, train_on, tune_svm
from hvsm.learning.trials import Trial, Truth
from hvsm.learning.vote_tuning import JOB, VoteTrials, tune_votes
from hvsm.model import Model, Part, Settings
from hvsm.model.settings import starting_power
from hvsm.progress import Progress
from hvsm.space.dense import MEANING
from hvsm.stores.protocol import Snapshot

MAX_LABELS = 5_000
# The SVM's time grows with the labels, so past this many it must have been asked for.
MAX_UNASKED_SVM_LABELS = 500
# Of those that score the same, the first is kept.
_SVM_WEIGHTS = (0.6, 0.8, 0.4, 1.0, 0.0)
# The settings in which the blend's vote may differ from the model's.
_BLEND_SETTINGS = ("max_terms", "neighbors", "power", "ridge", "lead")
_TIMED_QUERIES = 32


@dataclass(frozen=True, slots=True)
class _Judged:
    trial: Trial[Any]
    decision: Decision
    scores: dict[str, float]


class _Study:
    """The sample and its folds, and what has been learned from them so far."""

    def __init__(
        self, model: Model, sample: Sample, options: Mapping[str, Any], progress: Progress
    ) -> None:
        self.model, self.sample, self.options, self.progress = model, sample, options, progress
        self.folds = split(model, sample)
        held_out = sample.labels_of(np.concatenate([fold.held_out for fold in self.folds]))
        self.truth = Truth(indicators(held_out, sample.names).astype(bool).toarray())
        self.outcomes: dict[str, Outcome] = {}
        # A blend holds only for the vote and the SVM that it was learned with.
        self.parts: dict[str, Part | None] = {BLEND: None}

    def learn_all(
        self, *, with_vote: bool, with_svm: bool
    ) -> tuple[Settings | None, SvmSettings | None]:
        """The settings of the vote and of the SVM, which is still to be trained on all folds."""
        vote = svm = None
        if with_vote:
            trials = VoteTrials(self.folds, self.truth, self.progress)
            vote, votes = self._learn_vote(trials)
        if with_svm:
            svm = self._learn_svm()
        if vote and svm:
            self._learn_blend(trials, votes, svm)
        return vote, svm.choice if svm else None

    def _learn_vote(self, trials: VoteTrials) -> tuple[Settings, list[Trial[Settings]]]:
        """The best settings, and the best vote of each kind that was allowed."""
        model, kind = self.model, self.options.get("vote")
        fixed = {
            key: self.options[key] for key in ("weighting", "max_terms") if key in self.options
        }
        start = trials.trial(Settings(power=starting_power(model.summary.has_short_texts), **fixed))
        kept = {name: getattr(model.settings, name) for name in VOTE_SETTINGS}
        alpha = {job: own for job, own in model.settings.alpha.items() if job == JOB}
        current = replace(Settings(alpha=alpha, **kept), power=model.power)
        before = start if start.choice == current else trials.trial(current)
        votes = tune_votes(trials, start, fixed, with_ridge=kind != "plain")[kind == "ridge" :]
        best = self._best(votes if kind == "ridge" else [start, *votes])
        settings: Settings = best.trial.choice
        decision, error = calibrate(best.decision, best.trial.shares, self.truth)
        self.parts[KNN] = Part({"decision": asdict(decision)})
        self.outcomes[KNN] = Outcome(
            alpha=replace(model, settings=settings).alpha(JOB),
            settings={name: getattr(settings, name) for name in VOTE_SETTINGS},
            kept_defaults=settings == start.choice and set(decision.cutoffs.values()) <= {CUTOFF},
            before=self._judge(before, decision_of(model, KNN)).scores,
            after=best.scores,
            calibration_error=error,
        )
        if settings == start.choice:  # The tuned votes may have another α, which is not kept.
            votes = [start]
        return settings, votes

    def _learn_svm(self) -> Trial[SvmSettings]:
        start = starting_settings(self.model, self.options)
        best = self._judge(tune_svm(self.folds, self.truth, start, self.options, self.progress))
        settings: SvmSettings = best.trial.choice
        decision, error = calibrate(best.decision, best.trial.shares, self.truth)
        alpha = settings.alpha | ({MEANING: settings.meaning} if self.model.encodes_texts else {})
        self.parts[SVM] = Part(
            {"decision": asdict(decision), "scores": best.scores, "alpha": alpha}
        )
        shown = {name: getattr(settings, name) for name in ("weighting", "tf", "lead", "cost")}
        self.outcomes[SVM] = Outcome(
            alpha=alpha,
            settings=settings.kernel.described() | shown,
            kept_defaults=settings == start,
            before=self._earlier_scores(SVM) or {},
            after=best.scores,
            calibration_error=error,
        )
        return best.trial

    def _learn_blend(
        self, trials: VoteTrials, votes: list[Trial[Settings]], svm: Trial[SvmSettings]
    ) -> None:
        def best_with(vote: Trial[Settings]) -> _Judged:
            if vote.choice.ridge:
                vote = trials.trial(vote.choice, is_hard(svm.shares))
            multi_label = self.sample.multi_label
            mixes = (
                (
                    (weight, vote.choice),
                    blended(vote.shares, svm.shares, weight, multi_label=multi_label),
                )
                for weight in _SVM_WEIGHTS
            )
            return self._best(Trial.of(*mix, self.truth) for mix in mixes)

        best, *slower = map(best_with, votes)
        for other in slower:
            if other.trial.beats(best.trial) and worth(other.scores) > worth(best.scores):
                best = other
        weight, settings = best.trial.choice
        vote = {name: getattr(settings, name) for name in _BLEND_SETTINGS}
        decision, error = calibrate(best.decision, best.trial.shares, self.truth)
        blend = Blend(weight, vote, self.sample.digests)
        self.parts[BLEND] = blend.part(decision=asdict(decision), scores=best.scores)
        self.outcomes[BLEND] = Outcome(
            alpha=self.outcomes[KNN].alpha,
            settings={"svm_weight": weight, **vote},
            kept_defaults=False,
            before=self._earlier_scores(BLEND) or self.outcomes[KNN].before,
            after=best.scores,
            calibration_error=error,
        )

    def train_svm(self, settings: SvmSettings) -> None:
        """On the whole sample. The folds are let go first, since both are large."""
        self.folds.clear()
        self.progress("Training the SVM", len(self.sample))
        everything, notes = np.arange(len(self.sample)), self.parts[SVM]
        svm = train_on(Fold(self.model, self.sample, everything, everything[:0]), settings)
        assert notes
        self.parts[SVM] = svm.part(**notes.meta)
        self.outcomes[SVM].settings["features"] = len(svm.features.terms)

    def _judge(self, trial: Trial[Any], decision: Decision | None = None) -> _Judged:
        decision = decision or cut_off(trial.shares, self.truth, self.sample)
        scored = scores(decision, trial.shares, self.truth, self.sample.multi_label)
        return _Judged(trial, decision, scored)

    def _best(self, trials: Iterable[Trial[Any]]) -> _Judged:
        return max(map(self._judge, trials), key=lambda judged: worth(judged.scores))

    def _earlier_scores(self, method: str) -> dict[str, float] | None:
        return self.model.parts[method].meta["scores"] if method in self.model.parts else None


def learn_from_labels(
    snapshot: Snapshot, options: Mapping[str, Any], progress: Progress
) -> Learned:
    method, labels = options.get("method"), snapshot.labels()
    _refuse_unlearnable(labels)
    most = None if options.get("kernel", "linear") == "linear" else MAX_KERNEL_DOCUMENTS
    sample = draw(snapshot, progress, options.get("sample"), most)
    is_affordable = len(labels) <= MAX_UNASKED_SVM_LABELS or SVM in snapshot.model.parts
    with_svm = method == SVM or (method is None and is_affordable)
    study = _Study(snapshot.model, sample, options, progress)
    if method is None and not with_svm:
        logging.getLogger("hvsm").warning(
            "With %s labels an SVM is slow to train; hvsm fit --method svm does it all the same.",
            f"{len(labels):,}",
        )
    vote, svm = study.learn_all(with_vote=method != SVM, with_svm=with_svm)
    if svm:
        study.train_svm(svm)
    report = FitReport(
        examples=sample.population,
        used=len(sample),
        held_out=len(study.truth),
        outcomes=study.outcomes,
    )
    settings = study.outcomes[KNN].settings if vote else {}
    alpha = {JOB: vote.alpha.get(JOB)} if vote else {}
    timed = list(sample.texts[:: -(-len(sample) // _TIMED_QUERIES)])
    return Learned(report, settings, alpha, study.parts, timed)


def _refuse_unlearnable(labels: Mapping[str, int]) -> None:
    if len(labels) == 1:
        raise InputError(
            f"The only label is {min(labels)!r:.80}, so there is nothing to tell apart. Index "
            "documents with another label."
        )
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"fit takes up to {MAX_LABELS:,} labels, and the index has {len(labels):,}. Check the "
            "label column; classify works without fit."
        )

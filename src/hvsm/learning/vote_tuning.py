"""Chooses α, the term weights and the vote of `classify --method knn`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.classification.shares import Shares
from hvsm.classification.vote import Vote, nearest
from hvsm.compiled import on_all_cores
from hvsm.learning.alpha import Pairs, learn_alpha, unit_scoring
from hvsm.learning.folds import Fold
from hvsm.learning.trials import Trial, Truth, improve
from hvsm.model import Model, Settings, weigh
from hvsm.model.model import VECTORS
from hvsm.model.settings import SHORT_CLASSIFY, starting_alpha
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.scoring import WINDOW
from hvsm.space.weights import WEIGHTINGS
from hvsm.stores.protocol import Needs, Ranking, Selection, Snapshot

JOB = "classify"
LEADS = (2.0,)
_RIDGE_SHORT: dict[str, Any] = {"ridge": 0.3, "neighbors": 50}
_RIDGE_LONG: dict[str, Any] = {"ridge": 0.3, "neighbors": 100, "max_terms": 128}
_MANY_TERMS = 512
_BATCH = 256
_KEPT_SEARCHES = 4
# α is learned from about so many documents, with so many neighbours each.
_ALPHA_DOCUMENTS, _ALPHA_NEIGHBORS = 600, 20
_ALPHA_RESTRAINT = 0.01


@dataclass(frozen=True, slots=True)
class _Batch:
    """Some held-out documents of one fold. `places` are theirs among those of all folds."""

    fold: int
    places: Integers
    counts: Counts
    vectors: Array | None


class VoteTrials:
    """Tries settings on the folds. Settings that change only the vote reuse the neighbours."""

    def __init__(self, folds: list[Fold], truth: Truth, progress: Progress) -> None:
        self._folds, self._truth, self._progress = folds, truth, progress
        self.model, self._sample, self._tried = folds[0].base, folds[0].sample, 0
        self._searches: dict[str, tuple[list[Snapshot], list[Ranking]]] = {}
        self._batches, done = list[_Batch](), 0
        for number, fold in enumerate(folds):
            for rows in np.array_split(fold.held_out, -(-len(fold.held_out) // _BATCH)):
                counts, vectors = self._sample.counts(rows), self._sample.vectors(rows)
                self._batches.append(_Batch(number, done + np.arange(len(rows)), counts, vectors))
                done += len(rows)
        self.usual_terms = float(np.median(np.diff(self._sample.matrix.bounds)))

    def attempt(self, choices: list[Settings]) -> Iterator[Trial[Settings]]:
        return map(self.trial, choices)

    def trial(self, settings: Settings, is_hard: Array | None = None) -> Trial[Settings]:
        """`is_hard` is as `Vote.shares` takes it."""
        self._tried += 1
        self._progress("Trying settings for the vote", self._tried)
        snapshots, rankings = self._search(settings)
        models = [fold.model(settings) for fold in self._folds]
        votes = [Vote(s, m, m.scoring(JOB)) for s, m in zip(snapshots, models, strict=True)]

        def cast(both: tuple[_Batch, Ranking]) -> Shares:
            batch, ranking = both[0], nearest(both[1], settings.neighbors)
            hard = None if is_hard is None else is_hard[batch.places]
            names = self._sample.names
            return votes[batch.fold].shares(batch.counts, ranking, names, batch.vectors, hard)

        parts = list(on_all_cores(cast, zip(self._batches, rankings, strict=True)))
        return Trial.of(settings, Shares.join(parts), self._truth)

    def learned_alpha(self, settings: Settings) -> dict[str, float]:
        """The α under which the same neighbours would vote best."""
        step, parts = -(-len(self._truth) // _ALPHA_DOCUMENTS), []
        models = [fold.model(settings) for fold in self._folds]
        numbers = {name: number for number, name in enumerate(self._sample.names)}
        for batch, found in zip(self._batches, self._search(settings)[1], strict=True):
            model, owners = models[batch.fold], batch.places.repeat(np.diff(found.bounds))
            kept = np.flatnonzero((owners % step == 0) & (found.ranks < _ALPHA_NEIGHBORS))
            ranking = found.take(kept)
            gains = [
                any(self._truth.table[owner, numbers[label]] for label in labels)
                for owner, labels in zip(
                    owners[kept], found.table.labels(ranking.rows), strict=True
                )
            ]
            queries = weigh(model, batch.counts, unit_scoring(model, JOB), vectors=batch.vectors)
            parts.append(Pairs.of(model, queries, ranking, np.array(gains, float)))
        alpha = learn_alpha(Pairs.join(parts), models[0].scoring(JOB), restraint=_ALPHA_RESTRAINT)
        return dict(zip(self.model.dimensions, alpha.tolist(), strict=True))

    def _search(self, settings: Settings) -> tuple[list[Snapshot], list[Ranking]]:
        depth = max(settings.neighbors, WINDOW)
        key = repr((settings.weighting, settings.alpha.get(JOB), settings.max_terms, depth))
        if key not in self._searches:
            snapshots: list[Snapshot] = [fold.snapshot(settings) for fold in self._folds]

            def search(batch: _Batch) -> Ranking:
                snapshot = snapshots[batch.fold]
                scoring = snapshot.model.scoring(JOB)
                queries = weigh(snapshot.model, batch.counts, scoring, vectors=batch.vectors)
                return snapshot.rank(queries, depth, Selection(), Needs.IDS)

            self._searches = dict([*self._searches.items()][1 - _KEPT_SEARCHES :])
            self._searches[key] = snapshots, list(on_all_cores(search, self._batches))
        return self._searches[key]


def has_sentence_encoder(model: Model) -> bool:
    """Its vectors can tell more than the words do, and so are tried at greater weights."""
    return model.encodes_texts and bool(model.parts[VECTORS].meta["finds"])


def tune_votes(
    trials: VoteTrials, start: Trial[Settings], fixed: Mapping[str, Any], *, with_ridge: bool
) -> list[Trial[Settings]]:
    """The best plain vote, then the best ridge vote. They share α and the term weights."""
    model, is_short = trials.model, trials.model.summary.has_short_texts

    def tune(best: Trial[Settings], **steps: Any) -> Trial[Settings]:
        free = {name: values for name, values in steps.items() if name not in fixed}
        return improve(best, trials.attempt, **free)

    plain = tune(start, weighting=WEIGHTINGS)
    other_length = JOB if is_short else SHORT_CLASSIFY
    alphas = [{name: starting_alpha(name, other_length) for name in model.dimensions}]
    alphas.append(trials.learned_alpha(plain.choice))
    plain = tune(plain, alpha=[{JOB: alpha} for alpha in alphas])
    if model.dense_dimensions:
        alpha = replace(model, settings=plain.choice).alpha(JOB)
        scaled = (
            alpha | {name: round(factor * alpha[name], 2) for name in model.dense_dimensions}
            for factor in (0, 0.5, 2, *[4] * has_sentence_encoder(model))
        )
        plain = tune(plain, alpha=[{JOB: own} for own in scaled if any(own.values())])
    terms = (128,) if trials.usual_terms > plain.choice.max_terms else ()
    plain = tune(plain, max_terms=terms, neighbors=(100, 10), power=(2.0, 4.0, 8.0))
    if not with_ridge:
        return [plain]
    usual = _RIDGE_SHORT if is_short else _RIDGE_LONG
    ridge = trials.trial(replace(plain.choice, **usual | dict(fixed)))
    if not is_short:
        terms = (_MANY_TERMS,) if trials.usual_terms > 2 * _MANY_TERMS else ()
        ridge = tune(ridge, lead=LEADS, max_terms=terms)
    return [plain, tune(ridge, ridge=(0.1, 1.0))]

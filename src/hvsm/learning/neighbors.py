"""Chooses α, the term weights and the vote of `classify --method knn`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hvsm.classification.shares import Ballot
from hvsm.classification.vote import Vote, nearest
from hvsm.compiled import on_all_cores
from hvsm.learning.alpha import Pairs, learn_alpha
from hvsm.learning.climbing import Trial, climb
from hvsm.learning.folds import Fold, truth_of
from hvsm.learning.memory import Memory
from hvsm.model import Settings, weigh
from hvsm.model.settings import DENSE_SUFFIX, starting_alpha
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.weights import WEIGHTINGS
from hvsm.stores.protocol import Needs, Ranking, Selection

JOB = "classify"
RIDGE: dict[str, Any] = {"ridge": 0.3, "neighbors": 200, "max_terms": 128}
LEADS = (0.0, 2.0)
_MANY_TERMS = 512
_BATCH = 512
_ALPHA_NEIGHBORS = 40
_ALPHA_RESTRAINT = 0.01


@dataclass(frozen=True, slots=True)
class _Found:
    """The neighbours of a batch of a fold's held-out documents."""

    fold: int
    first: int
    counts: Counts
    ranking: Ranking


class Neighbors:
    """Tries settings on the folds. Settings that change only the vote reuse the neighbours."""

    def __init__(self, folds: list[Fold], progress: Progress) -> None:
        self._folds, self._progress, self._truth = folds, progress, truth_of(folds)
        self._searches: list[tuple[Any, int, list[Memory], list[_Found]]] = []
        self._tried = 0
        self.has_long_texts = bool(np.median(np.diff(folds[0].tests.bounds)) > 0.75 * _MANY_TERMS)

    def attempt(self, choices: list[Settings]) -> Iterator[Trial[Settings]]:
        return map(self.trial, choices)

    def trial(self, settings: Settings) -> Trial[Settings]:
        self._tried += 1
        self._progress("Trying settings for the vote", self._tried)
        memories, batches = self._search(settings)
        models = [replace(memory.model, settings=settings) for memory in memories]
        votes = [
            Vote(memory.snapshot, model, model.scoring(JOB))
            for memory, model in zip(memories, models, strict=True)
        ]

        def cast(found: _Found) -> Ballot:
            ranking = nearest(found.ranking, settings.neighbors)
            return votes[found.fold].ballot(found.counts, ranking, self._folds[0].sample.names)

        return Trial.of(settings, list(on_all_cores(cast, batches)), self._truth)

    def alphas(self, settings: Settings) -> list[dict[str, float]]:
        """The α that suits a plain vote best, then guesses that such a vote cannot confirm."""
        _, batches = self._search(settings)
        models = [fold.model(replace(settings, max_terms=0)) for fold in self._folds]

        def pair(found: _Found) -> Pairs:
            fold, ranking = self._folds[found.fold], nearest(found.ranking, _ALPHA_NEIGHBORS)
            rows = fold.held_out[found.first :][: len(found.counts)].repeat(np.diff(ranking.bounds))
            both = zip(fold.sample.labels_of(rows), ranking.table.labels(ranking.rows), strict=True)
            gains = [ours == theirs or not set(ours).isdisjoint(theirs) for ours, theirs in both]
            return Pairs.of(models[found.fold], JOB, found.counts, ranking, np.array(gains, float))

        start = {name: starting_alpha(name) for name in models[0].dimensions}
        pairs = Pairs.join(list(on_all_cores(pair, batches)))
        learned, _ = learn_alpha(pairs, np.array([*start.values()]), restraint=_ALPHA_RESTRAINT)
        alphas = [dict(zip(start, learned.tolist(), strict=True))]
        if "phrase" in start:
            alphas.append(start | {"phrase": 0.9})
        if models[0].twins:
            alphas.append({name: start[name] * (not name.endswith(DENSE_SUFFIX)) for name in start})
        return alphas

    def _search(self, settings: Settings) -> tuple[list[Memory], list[_Found]]:
        key = (settings.weighting, settings.alpha.get(JOB), settings.max_terms)
        for known, depth, memories, batches in self._searches:
            if known == key and depth >= settings.neighbors:
                return memories, batches
        memories = [
            Memory(fold.model(settings), fold.block.matrix, fold.block.labels, fold.dense)
            for fold in self._folds
        ]
        depth = max(settings.neighbors, _ALPHA_NEIGHBORS)

        def search(start: tuple[int, int]) -> _Found:
            memory, tests = memories[start[0]], self._folds[start[0]].tests
            counts = tests.take(np.arange(len(tests))[start[1] :][:_BATCH])
            queries = weigh(memory.model, counts, memory.model.scoring(JOB))
            return _Found(*start, counts, memory.rank(queries, depth, Selection(), Needs.IDS))

        starts = [
            (number, first)
            for number, fold in enumerate(self._folds)
            for first in range(0, len(fold.held_out), _BATCH)
        ]
        batches = list(on_all_cores(search, starts))
        self._searches = [*self._searches[-3:], (key, depth, memories, batches)]
        return memories, batches


def tune_votes(
    neighbors: Neighbors, start: Trial[Settings], fixed: Mapping[str, Any], vote: str | None
) -> tuple[list[Trial[Settings]], list[dict[str, float]]]:
    """The best plain vote and the best ridge vote, and the α's that were worth trying."""

    def tune(best: Trial[Settings], **steps: Any) -> Trial[Settings]:
        free = {name: values for name, values in steps.items() if name not in fixed}
        return climb(best, neighbors.attempt, **free)

    plain = tune(start, weighting=WEIGHTINGS)
    alphas = neighbors.alphas(plain.choice)
    by_job, best = [{JOB: alpha} for alpha in alphas], []
    if vote != "ridge":
        plain = tune(plain, alpha=by_job, max_terms=(128,), neighbors=(100, 10))
        best.append(tune(plain, power=(1.0, 2.0, 8.0)))
    if vote != "plain":
        ridge = neighbors.trial(replace(start.choice, **RIDGE | dict(fixed)))
        ridge = tune(ridge, lead=LEADS, weighting=WEIGHTINGS, alpha=by_job, ridge=(0.1, 1.0, 3.0))
        best.append(
            tune(ridge, neighbors=(100,), max_terms=[_MANY_TERMS] * neighbors.has_long_texts)
        )
    return best, alphas

"""From each label's share of a vote to the labels given, and the confidence in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of, row_of_entries, select_rows

CUTOFF = 0.4
_ODDS_MARGIN = 0.02  # Keeps the odds of a unanimous vote finite.


@dataclass(frozen=True)
class Ballot:
    """`shares` and `places` are [query, label]. Of equal shares, the lower place comes first.

    `support` is how near each query is to what was learned, on a scale of the method's own.
    """

    labels: Sequence[str]
    shares: Floats
    places: Array
    support: Floats

    @cached_property
    def order(self) -> Integers:
        """Each query's labels, best first."""
        return np.lexsort((self.places, -self.shares))


def tally(
    bounds: Integers,
    votes: Floats,
    voters: Integers,
    label_sets: Sequence[tuple[str, ...]],
    *,
    support: Floats,
    multi_label: bool,
    labels: Sequence[str] | None = None,
) -> Ballot:
    """Query i has the votes bounds[i]:bounds[i + 1], each for the `label_sets` of its voter.

    With one label a document the shares sum to 1; with several, each is its own share of the whole.
    """
    named = [label for own in label_sets for label in own]
    labels = labels or list(dict.fromkeys(named)) or [""]
    number = {label: position for position, label in enumerate(labels)}
    spans, entries = select_rows(bounds_of(list(map(len, label_sets))), voters)
    queries, casts = row_of_entries(bounds), row_of_entries(spans)
    cells = queries[casts] * len(labels)
    cells += np.fromiter(map(number.__getitem__, named), np.int64, len(named))[entries]
    shape = (len(bounds) - 1, len(labels))
    totals = np.bincount(cells, votes[casts], shape[0] * shape[1]).reshape(shape).clip(0)
    places = np.zeros(shape, np.int64)
    np.minimum.at(places.reshape(-1), cells, np.arange(-len(cells), 0))
    wholes = totals.sum(axis=1)
    if multi_label:
        wholes = np.maximum(np.bincount(queries, votes, shape[0]), totals.max(axis=1))
    return Ballot(labels, totals / np.where(wholes > 0, wholes, 1)[:, None], places, support)


@dataclass(frozen=True, slots=True)
class Decision:
    """The best label is always given; with `cutoff`, so is any other whose share reaches its own.

    `calibration` holds a logistic model's weights for the `evidence`.
    """

    cutoff: float | None = None
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    calibration: Sequence[float] = ()

    def thresholds(self, labels: Sequence[str]) -> Floats:
        if self.cutoff is None:
            return np.full(len(labels), np.inf)
        return np.array([self.cutoffs.get(label, self.cutoff) for label in labels])

    def chosen(self, ballot: Ballot) -> Array:
        """bool [query, label]."""
        chosen: Array = ballot.shares >= self.thresholds(ballot.labels)
        chosen[np.arange(len(chosen)), ballot.order[:, 0]] = ballot.shares.any(axis=1)
        return chosen

    def evidence(self, ballot: Ballot) -> Floats:
        """[query, 5]: a constant, the best share, its lead, the closest call, and the support."""
        rows, first = np.arange(len(ballot.shares)), ballot.order[:, 0]
        best, others = ballot.shares[rows, first], ballot.shares.copy()
        others[rows, first] = 0
        lead = closest = best - others.max(axis=1)
        if self.cutoff is not None:
            gaps = np.abs(others - self.thresholds(ballot.labels))
            gaps[others == 0] = 1
            closest = np.minimum(gaps.min(axis=1), 0.25)
        odds = np.log((best + _ODDS_MARGIN) / (1 - best + _ODDS_MARGIN))
        return np.column_stack([np.ones(len(rows)), odds, lead, np.sqrt(closest), ballot.support])

    def confidence(self, ballot: Ballot) -> Floats:
        """The chance that the labels given are exactly right; uncalibrated, the best share."""
        if not self.calibration:
            return np.asarray(ballot.shares.max(axis=1))
        chances = logistic(self.evidence(ballot) @ self.calibration)
        return np.where(ballot.shares.any(axis=1), chances, 0.0)


def logistic(values: Array) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(values / 2)
    return chances

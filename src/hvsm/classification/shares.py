"""Each label's share of a vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of, row_of_entries, select_rows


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


def logistic(values: Array) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(values / 2)
    return chances

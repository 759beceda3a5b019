"""Each label's share of a vote, for a batch of texts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of, row_of_entries, select_rows
from hvsm.compiled import kernel


@dataclass(frozen=True, slots=True)
class Shares:
    """Text i gives `values[i, j]` to `labels[numbers[i, j]]`, the largest first.

    Rows are padded with shares of 0 to two places or more. `support` says how like the labelled
    documents each text is, from 0 to 1.
    """

    labels: Sequence[str]
    numbers: Integers
    values: Floats
    support: Floats

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def ranked(
        cls, labels: Sequence[str], numbers: Integers, values: Floats, support: Floats
    ) -> "Shares":
        """From rows in any order. Of equal shares, the earlier stays first."""
        shape = len(values), max(2, int(np.count_nonzero(values, axis=1).max(initial=0)))
        shares = cls(labels, np.zeros(shape, np.int64), np.zeros(shape), support)
        _sort(np.array(numbers, np.int64, order="C"), values, shares.numbers, shares.values)
        return shares

    @classmethod
    def join(cls, parts: Sequence["Shares"]) -> "Shares":
        """The parts must number their labels alike."""
        width = max(part.values.shape[1] for part in parts)
        return cls(
            parts[0].labels,
            np.concatenate([_widened(part.numbers, width) for part in parts]),
            np.concatenate([_widened(part.values, width) for part in parts]),
            np.concatenate([part.support for part in parts]),
        )

    @property
    def is_answered(self) -> Array:
        return self.values[:, 0] > 0

    @property
    def leads(self) -> Floats:
        """How far each text's best label is ahead of the second."""
        return self.values[:, 0] - self.values[:, 1]

    def table(self, values: Array | None = None) -> Array:
        """The shares, or other `values` of their shape, as [text, label]."""
        values, filled = self.values if values is None else values, self.values > 0
        table = np.zeros((len(self), len(self.labels)), values.dtype)
        table[np.nonzero(filled)[0], self.numbers[filled]] = values[filled]
        return table


def _widened(table: Array, width: int) -> Array:
    missing = width - table.shape[1]
    return (
        np.hstack([table, np.zeros((len(table), missing), table.dtype)]) if missing > 0 else table
    )


@kernel
def _sort(
    numbers: Integers, values: Floats, sorted_numbers: Integers, sorted_values: Floats
) -> None:
    """By insertion, since most of a row is 0 and the rest is nearly in order."""
    for row in range(len(values)):
        count, own_numbers, own_values = 0, sorted_numbers[row], sorted_values[row]
        for entry in range(values.shape[1]):
            value, place = values[row, entry], count
            if value > 0:
                while place and own_values[place - 1] < value:
                    own_numbers[place] = own_numbers[place - 1]
                    own_values[place] = own_values[place - 1]
                    place -= 1
                own_numbers[place], own_values[place] = numbers[row, entry], value
                count += 1


@kernel
def _add_by_label(
    bounds: Integers,
    numbers: Integers,
    votes: Floats,
    places: Integers,
    found: Integers,
    totals: Floats,
) -> None:
    """Each row's labels in order of their first vote. A label's place counts from 1."""
    for row in range(len(totals)):
        count = 0
        for entry in range(bounds[row], bounds[row + 1]):
            number = numbers[entry]
            if votes[entry]:
                if places[number] == 0:
                    found[row, count] = number
                    count += 1
                    places[number] = count
                totals[row, places[number] - 1] += votes[entry]
        for place in range(count):
            places[found[row, place]] = 0


def _totals(
    bounds: Integers, numbers: Integers, votes: Floats, labels: int
) -> tuple[Integers, Floats]:
    shape = len(bounds) - 1, min(labels, int(np.diff(bounds).max(initial=0)))
    found, totals = np.zeros(shape, np.int64), np.zeros(shape)
    _add_by_label(bounds, numbers, votes, np.zeros(labels, np.int64), found, totals)
    return found, np.maximum(totals, 0)


def tally(
    bounds: Integers,
    votes: Floats,
    voters: Integers,
    label_sets: Sequence[tuple[str, ...]],
    *,
    support: Floats,
    multi_label: bool,
    labels: Sequence[str] = (),
) -> Shares:
    """Text i has the votes bounds[i]:bounds[i + 1], each for the `label_sets` of its voter.

    With one label a document the shares sum to 1; with several, each is its own share of the whole.
    Labels are numbered as in `labels`, and any others after those.
    """
    number = dict(zip(labels, range(len(labels)), strict=True))
    named = [number.setdefault(label, len(number)) for own in label_sets for label in own]
    spans, entries = select_rows(bounds_of(list(map(len, label_sets))), voters)
    numbers = np.array(named, np.int64)[entries]
    found, totals = _totals(spans[bounds], numbers, votes.repeat(np.diff(spans)), len(number))
    wholes = totals.sum(axis=1)
    if multi_label:
        cast = np.bincount(row_of_entries(bounds), votes, len(totals))
        wholes = np.maximum(cast, totals.max(axis=1, initial=0))
    return Shares.ranked(list(number), found, _divided(totals, wholes), support)


def mixed(first: Shares, second: Shares, weights: Floats, *, multi_label: bool) -> Shares:
    """`weights` of the second and the rest of the first, with the support of the first.

    The labels of one must begin with those of the other.
    """
    labels, weights = max(first.labels, second.labels, key=len), weights * second.is_answered
    numbers = np.hstack([first.numbers, second.numbers])
    votes = np.hstack([first.values * (1 - weights[:, None]), second.values * weights[:, None]])
    bounds = np.arange(len(votes) + 1) * votes.shape[1]
    found, totals = _totals(bounds, numbers.ravel(), votes.ravel(), len(labels))
    values = totals if multi_label else _divided(totals, totals.sum(axis=1))
    return Shares.ranked(labels, found, values, first.support)


def _divided(totals: Floats, wholes: Floats) -> Floats:
    return totals / np.where(wholes > 0, wholes, 1)[:, None]


def logistic(values: Array) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(values / 2)
    return chances

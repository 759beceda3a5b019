"""Ridge regression of one unit vector on a few hundred others, in about the time of finding them.

Most terms have few holders, and loops over those would be mostly mispredicted branches. So each
entry is linked to the last one with its term, and all links are followed a step at a time.
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.compiled import kernel

_TOLERANCE = 1e-7  # of the squared residual
_COMMON = 10  # Past this many holders, a dense row of a term's values is the faster.
_PLACE, _EARLIER, _HOLDERS, _OURS, _THEIRS, _HEAVY = range(6)


@kernel
def _padded(count: Any) -> Any:
    """Whole vectors leave no slow remainder loop."""
    return (count + 31) & -32


@kernel
def _link(
    bounds: Integers,
    marks: Array,
    values: Array,
    rows: Integers,
    table: Array,
    links: Array,
    own_marks: Array,
    own_values: Array,
) -> int:
    """Lay the rows' entries out from 1 on; 0 stands for none. Returns their end."""
    places, earlier, holders = links[_PLACE], links[_EARLIER], links[_HOLDERS]
    mask, one = np.uint64(len(table) - 1), np.uint64(1)
    for slot in range(len(table)):
        table[slot] = 0
    at, holders[0] = one, 0
    for place in range(len(rows)):
        first = np.uint64(bounds[rows[place]])
        size = np.uint64(bounds[rows[place] + 1]) - first
        for step in range(size):
            own_marks[at + step], own_values[at + step] = marks[first + step], values[first + step]
            places[at + step] = place
        at += size
    for entry in range(one, at):
        slot = own_marks[entry] & mask
        last = table[slot]
        # One product is one branch: the slot is taken, and by another term.
        while np.uint64(last) * np.uint64(own_marks[last] ^ own_marks[entry]):
            slot = (slot + one) & mask
            last = table[slot]
        table[slot], earlier[entry] = entry, last
    for entry in range(one, at):
        holders[entry] = holders[earlier[entry]] + one
    return np.int64(at)  # type: ignore[return-value]


@kernel
def _add_products(links: Array, values: Array, end: int, gram: Array) -> None:
    """Add the product of each two rows to `gram`, below its diagonal."""
    places, earlier, holders = links[_PLACE], links[_EARLIER], links[_HOLDERS]
    ours, theirs, heavy = links[_OURS], links[_THEIRS], links[_HEAVY]
    pairs = heavies = common = np.uint64(0)
    for entry in range(np.uint64(1), np.uint64(end)):
        ours[pairs], theirs[pairs], heavy[heavies] = entry, earlier[entry], entry
        pairs += np.uint64((holders[entry] > 1) & (holders[entry] <= _COMMON))
        heavies += np.uint64(holders[entry] > _COMMON)
        common += np.uint64(holders[entry] == _COMMON + 1)
    while pairs:
        left = np.uint64(0)
        for pair in range(pairs):
            one, other = ours[pair], theirs[pair]
            gram[places[one], places[other]] += values[one] * values[other]
            ours[left], theirs[left] = one, earlier[other]
            left += np.uint64(earlier[other] != 0)
        pairs = left
    dense, dense_rows = np.zeros((np.int64(common), gram.shape[1]), np.float32), ours
    for at in range(heavies):
        one = heavy[at]
        other, place, value = earlier[one], places[one], values[one]
        row = np.uint64(dense_rows[other])
        if holders[one] == _COMMON + 1:
            common -= np.uint64(1)
            row = common
            while other:
                dense[row, places[other]] = values[other]
                other = earlier[other]
        for column in range(np.uint64(_padded(np.int64(place)))):
            gram[place, column] += value * dense[row, column]
        dense[row, place], dense_rows[one] = value, row


@kernel
def _solve(gram: Array, count: int, intercept: float, ridge: float, weights: Floats) -> None:
    """Conjugate gradients. Row `count` of `gram` is the target's."""
    width, zero = np.uint64(_padded(count)), np.uint64(0)
    residual, step = np.zeros(width, np.float32), np.zeros(width + np.uint64(4), np.float32)
    image, size = np.empty(width, np.float32), 0.0
    for row in range(np.uint64(count)):
        for other in range(row):
            gram[other, row] = gram[row, other]
        gram[row, row] = 1 + ridge
        residual[row] = step[row] = gram[count, row] + intercept
        size += residual[row] * residual[row]
    enough = size * _TOLERANCE
    for _ in range(2 * count):
        total = curve = left = 0.0
        for row in range(count):
            total += step[row]
        for other in range(width):
            image[other] = intercept * total
        for row in range(0, count, 4):
            a, b, c, d = gram[row], gram[row + 1], gram[row + 2], gram[row + 3]
            p, q, r, s = step[row], step[row + 1], step[row + 2], step[row + 3]
            for at in range(zero, width):
                image[at] += (p * a[at] + q * b[at]) + (r * c[at] + s * d[at])
        for row in range(count):
            curve += step[row] * image[row]
        for row in range(count):
            weights[row] += size / curve * step[row]
            residual[row] -= size / curve * image[row]
            left += residual[row] * residual[row]
        if left <= enough:
            break
        for row in range(count):
            step[row] = residual[row] + left / size * step[row]
        size = left


@kernel
def _regress(
    bounds: Integers,
    marks: Array,
    values: Array,
    rows: Integers,
    counts: Integers,
    dense: Array,
    table: Array,
    links: Array,
    intercept: float,
    ridge: float,
    weights: Floats,
) -> None:
    own_marks, own_values = (
        np.empty(links.shape[1], np.uint32),
        np.empty(links.shape[1], np.float32),
    )
    for target in range(len(counts)):
        count = counts[target]
        if count:
            gram = np.zeros((count + 4, _padded(count + 1)), np.float32)
            for row in range(count + 1 if len(dense) else 0):
                for other in range(row):
                    gram[row, other] = dense[target, row, other]
            end = _link(
                bounds,
                marks,
                values,
                rows[target][: count + 1],
                table,
                links,
                own_marks,
                own_values,
            )
            _add_products(links, own_values, end, gram)
            _solve(gram, count, intercept, ridge, weights[target])


def regress(
    bounds: Integers,
    marks: Array,
    values: Array,
    rows: Integers,
    counts: Integers,
    dense: Array,
    intercept: float,
    ridge: float,
    weights: Floats,
) -> None:
    """Add to weights[i] those of rows[i, :counts[i]] for the target rows[i, counts[i]].

    A sparse row has a uint32 mark for each term. `dense[i]` holds further products of rows[i].
    """
    entries = int((bounds[rows + 1] - bounds[rows]).sum(axis=1).max(initial=0)) + 2
    kind = np.uint16 if max(entries, rows.shape[1]) < 1 << 16 else np.uint32  # to stay in the cache
    table = np.empty(1 << (3 * entries).bit_length(), kind)
    links = np.empty((_HEAVY + 1, entries), kind)
    _regress(bounds, marks, values, rows, counts, dense, table, links, intercept, ridge, weights)

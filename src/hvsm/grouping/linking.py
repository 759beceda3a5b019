"""Links the sets whose Jaccard similarity reaches a threshold, without comparing all pairs.

Every set lists its members in one order, rarest first. Two sets that overlap enough must share one
of the first few members of each, so only those are indexed and looked up. This is the prefix
filter of Xiao, Wang, Lin and Yu, "Efficient similarity joins for near duplicate detection" (2008).
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import kernel

_NONE = -1
_ROUNDING = 1e-9
# An entry of the index: its set; how many members start there; the member's previous entry; and
# an earlier one before which all entries are known to be of one group.
_SET, _REST, _NEXT, _SKIP = range(4)


def fewest_shared(sizes: Array, share: float) -> Integers:
    fewest: Integers = np.ceil(share * sizes - _ROUNDING).astype(np.int64).clip(1)
    return fewest


def linked_groups(bounds: Integers, members: Keys, sizes: Integers, threshold: float) -> Integers:
    """For each set, a number that it shares with those that a chain of links leads to.

    Set i has `sizes[i]` members. Those that another set may have too are
    `members[bounds[i]:bounds[i + 1]]`, in ascending order.
    """
    lengths = np.diff(bounds)
    looked_up = (lengths - fewest_shared(sizes, threshold) + 1).clip(0)
    # Sets come smallest first, so whichever finds a set is as large, and must share more of it.
    indexed = (lengths - fewest_shared(sizes, 2 * threshold / (1 + threshold)) + 1).clip(0)
    order, total = np.argsort(sizes, kind="stable"), int(indexed.sum())
    heads = np.full(1 << (3 * total // 2).bit_length(), _NONE, np.int32)
    index = heads, np.empty(total, np.uint64), np.empty((total, 4), np.int32)
    sets = bounds, members, sizes, looked_up, indexed
    parents, finders = np.arange(len(sizes)), np.full(len(sizes), _NONE)
    _link(order[looked_up[order] > 0], sets, index, threshold / (1 + threshold), parents, finders)
    return parents


@kernel
def _link(
    order: Integers,
    sets: tuple[Array, ...],
    index: tuple[Array, ...],
    share: float,
    parents: Integers,
    finders: Integers,
) -> None:
    bounds, members, sizes, looked_up, indexed = sets
    heads, keys, entries = index
    count, mask = 0, len(heads) - 1
    for own in order:
        start, end = bounds[own], bounds[own + 1]
        for at in range(start, start + looked_up[own]):
            slot = np.int64(members[at]) & mask
            while heads[slot] != _NONE and keys[heads[slot]] != members[at]:
                slot = (slot + 1) & mask
            entry = np.int64(heads[slot])
            while entry != _NONE:
                other, rest = np.int64(entries[entry, _SET]), entries[entry, _REST]
                if _root(parents, other) == own:
                    entry = _past_group(entries, entry, parents, own)
                    continue
                if finders[other] != own:
                    finders[other] = own
                    needed = share * (sizes[own] + sizes[other]) - _ROUNDING
                    last = bounds[other + 1]
                    if _overlaps(members, at, end, last - rest, last, needed):
                        parents[_root(parents, other)] = own
                        continue
                entry = np.int64(entries[entry, _NEXT])
            if at - start < indexed[own]:
                keys[count], entries[count, _SET], entries[count, _REST] = (
                    members[at],
                    own,
                    end - at,
                )
                entries[count, _NEXT] = entries[count, _SKIP] = heads[slot]
                heads[slot], count = count, count + 1
    for own in range(len(parents)):
        parents[own] = _root(parents, own)


@kernel
def _root(parents: Integers, own: Any) -> Any:
    while parents[own] != own:
        parents[own] = parents[parents[own]]
        own = parents[own]
    return own


@kernel
def _past_group(entries: Array, first: Any, parents: Integers, group: int) -> Any:
    """The next entry of another group. The way is remembered, so a large group costs one step."""
    past = first
    while past != _NONE and _root(parents, np.int64(entries[past, _SET])) == group:
        past = entries[past, _SKIP]
    while first != past:
        following = entries[first, _SKIP]
        entries[first, _SKIP], first = past, following
    return past


@kernel
def _overlaps(members: Keys, a: int, a_end: int, b: int, b_end: int, needed: float) -> bool:
    while needed > 0:
        if a_end - a < needed or b_end - b < needed:
            return False
        left, right = members[a], members[b]
        a, b, needed = a + (left <= right), b + (right <= left), needed - (left == right)
    return True

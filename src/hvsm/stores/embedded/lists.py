"""Finding a term's lists in a segment, and the rows that meet groups of terms."""

from typing import Any

from hvsm.arrays import Array, Integers, Keys, int64, uint64
from hvsm.compiled import kernel, lean_kernel
from hvsm.space.postings import read_list, terms_of
from hvsm.space.terms import STEM_MASK
from hvsm.stores.embedded.views import View, view_of

EVERY_ROW = -1  # As a number of candidates: nothing has narrowed them.
# Looking a row up in a list costs about as much as walking this many.
PROBE_COST = 24


@lean_kernel
def bucket_span(view: View, key: Any) -> tuple[Any, Any, Any]:
    """A key's bucket, and where the lists in it start and end."""
    bucket = key >> (uint64(64) - view.bits)
    return (
        bucket,
        uint64(view.directory[bucket]),
        uint64(view.directory[bucket + uint64(1)]),
    )


@lean_kernel
def next_list(view: View, key: Any, bucket: Any, at: Any, end: Any) -> tuple[Any, Any, Any]:
    """The next list that stands for a term: where its rows start, their number, and its end."""
    while at < end:
        found, first, length, at = read_list(view.stream, at, bucket, view.bits)
        if found & STEM_MASK > key:
            break
        if found & STEM_MASK == key & STEM_MASK and key in terms_of(found, view.bases):
            return first, length, at
    return end, uint64(0), end


@lean_kernel
def place_in(stream: Array, first: Any, length: Any, row: Any) -> Any:
    """Where a list has the row, if it has it."""
    while length > 1:
        half = length >> uint64(1)
        first += half * uint64(stream[first + half] <= row)
        length -= half
    return first


@lean_kernel
def is_set(bitset: Array, row: Any) -> Any:
    return (bitset[uint64(row) >> uint64(6)] >> (uint64(row) & uint64(63))) & uint64(1)


@lean_kernel
def _count_postings(view: View, keys: Keys, first: int, end: int) -> int:
    total = 0
    for entry in range(first, end):
        bucket, at, stop = bucket_span(view, keys[entry])
        while at < stop:
            _, length, at = next_list(view, keys[entry], bucket, at, stop)
            total += int64(length)
    return total


@lean_kernel
def _meet(
    view: View,
    keys: Keys,
    first: int,
    end: int,
    allowed: Array,
    marks: Array,
    rows: Array,
    count: int,
) -> int:
    """Keep the first `count` rows that hold any of the keys; or gather the allowed ones that do.

    The last of the `marks` is the newest mark.
    """
    if marks[-1] == 255:
        for row in range(len(marks)):
            marks[row] = 0
    marks[-1] += 1
    mark, stream, kept = marks[-1], view.stream, uint64(0)
    for entry in range(first, end):
        bucket, at, stop = bucket_span(view, keys[entry])
        while at < stop:
            start, length, at = next_list(view, keys[entry], bucket, at, stop)
            if count == EVERY_ROW:
                for place in range(start, start + length):
                    row = rows[kept] = stream[place]
                    kept += uint64(marks[row] != mark) & is_set(allowed, row)
                    marks[row] = mark
            elif count * PROBE_COST < length:
                for candidate in range(uint64(count)):
                    row = rows[candidate]
                    if stream[place_in(stream, start, length, row)] == row:
                        marks[row] = mark
            else:
                for place in range(start, start + length):
                    marks[stream[place]] = mark
    for candidate in range(uint64(max(count, 0))):
        row = rows[kept] = rows[candidate]
        kept += uint64(marks[row] == mark)
    return int64(kept)  # type: ignore[no-any-return]


@lean_kernel
def narrow(
    view: View, constraints: Any, query: int, kind: int, allowed: Array, marks: Array, rows: Array,
    count: int,
) -> tuple[int, bool]:  # fmt: skip
    """Keep the rows that meet all of a query's groups of one kind, and say if there are any such.

    The group with the fewest postings goes first, since the others then have the least to do.
    """
    bounds, keys, groups, kinds, _ = constraints
    rarest, rarest_end, fewest, has_groups = -1, -1, 1 << 62, False
    for is_meeting in range(count != EVERY_ROW, 2):
        end = bounds[query]
        while end < bounds[query + 1]:
            first, end = end, end + 1
            if kinds[first] != kind:
                continue
            while end < bounds[query + 1] and (groups[end], kinds[end]) == (groups[first], kind):
                end += 1
            has_groups = True
            if not is_meeting:
                size = _count_postings(view, keys, first, end)
                if size < fewest:
                    rarest, rarest_end, fewest = first, end, size
            elif first != rarest and count:
                count = _meet(view, keys, first, end, allowed, marks, rows, count)
        if not is_meeting and has_groups:
            count = _meet(view, keys, rarest, rarest_end, allowed, marks, rows, count)
    return count, has_groups


@kernel
def count_holders(table: Integers, live: Array, keys: Keys, holders: Integers) -> None:
    """Add the number of live rows that hold each term."""
    for number in range(len(table)):
        view, own = view_of(table, number), live[number]
        is_whole = True
        for word in range(len(view.ties) // 64):
            is_whole &= own[word] == ~uint64(0)
        for row in range(len(view.ties) // 64 * 64, len(view.ties)):
            is_whole &= is_set(own, row) > 0
        for entry in range(len(keys)):
            bucket, at, stop = bucket_span(view, keys[entry])
            while at < stop:
                first, length, at = next_list(view, keys[entry], bucket, at, stop)
                holders[entry] += int64(length) * is_whole
                for place in range(first, first if is_whole else first + length):
                    holders[entry] += int64(is_set(own, view.stream[place]))

"""Exact top k: add up a query's postings in one segment at a time, and offer the sums to a heap.

A segment's sums fit the processor's second-level cache.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, int64, uint64
from hvsm.compiled import kernel, lean_kernel
from hvsm.model import Model, Queries
from hvsm.model.queries import EXCLUDED, PREFERRED, REQUIRED, WANTED
from hvsm.space.postings import COUNTED, MAX_ROWS, ROW_BITS, read_list, terms_of
from hvsm.space.scoring import K1, Scoring
from hvsm.space.terms import STEM_MASK
from hvsm.stores.embedded.heaps import (
    BLOCK,
    least_score,
    offer,
    offer_all,
    raise_entry,
    score_of,
    sort_heap,
)
from hvsm.stores.embedded.lists import (
    EVERY_ROW,
    PROBE_COST,
    bucket_span,
    count_holders,
    is_set,
    narrow,
    next_list,
    place_in,
)
from hvsm.stores.embedded.sketches import add_likely_dense
from hvsm.stores.embedded.vectors import add_dense, dense_sum
from hvsm.stores.embedded.views import (
    CITYBLOCK,
    EUCLIDEAN,
    SATURATED,
    Inverted,
    View,
    Views,
    view_of,
)

# Walking the postings again finds the sums sooner than a scan, if they are this much fewer.
_SPARSE = 8
_REMEMBERED_LISTS = 256
_KEPT_VIEWS = 8
_NO_DENSE = np.empty((0, 0, 0), np.float32)
_NO_CONSTRAINTS = (
    np.empty(0, np.int64), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.uint8),
    np.empty((0, 2)),
)  # fmt: skip


class _Scratch(NamedTuple):
    """`sums` are 0 between queries. `candidates` has a row each for REQUIRED to PREFERRED."""

    sums: Array
    peaks: Array
    walked: Array
    marks: Array
    candidates: Array


# Calls borrow these, since a new one would cost more than a query.
_idle: list[tuple[Array, ...]] = []


@lean_kernel
def _value(view: View, code: Any, row: Any, cap: Any) -> Any:
    """What a count adds to a row's sum, for a weight of 1."""
    value = view.curve[code]
    if view.mode == SATURATED:
        return value * (np.float32(1) + view.halves[row]) / (value + view.halves[row])
    return min(value, cap / view.units[row]) if view.mode == CITYBLOCK else value


@lean_kernel
def _add_terms(
    view: View, terms: Any, query: int, only: Array, count: int, sums: Array, walked: Array
) -> tuple[int, int]:
    """Add the query's postings to the sums, of the first `count` rows in `only` at least.

    Returns how many lists were walked, which are noted in `walked`, and how many postings.
    """
    bounds, keys, boosts, frequencies = terms
    stream, lists, touched, end = view.stream, 0, 0, bounds[query]
    # Reading ahead, with no branch, lets the terms' cache misses overlap.
    ahead, last = uint64(0), uint64(len(stream) - 1)
    for entry in range(end, bounds[query + 1] if len(stream) else end):
        ahead += stream[min(bucket_span(view, keys[entry])[1], last)]
    walked[0, 0] = ahead
    while end < bounds[query + 1]:
        # The terms of one stem share lists, and so a walk.
        entry, end, stem = end, end + 1, keys[end] & STEM_MASK
        while end < bounds[query + 1] and keys[end] & STEM_MASK == stem and view.mode != CITYBLOCK:
            end += 1
        bucket, at, stop = bucket_span(view, stem)
        while at < stop:
            found, first, length, at = read_list(stream, at, bucket, view.bits)
            if found & STEM_MASK > stem:
                break
            if found & STEM_MASK < stem:
                continue
            held, total = terms_of(found, view.bases), 0.0
            for own in range(entry, end):
                total += boosts[own] * (keys[own] in held)
            if not total:
                continue
            weight, cap, is_counted = (
                np.float32(total),
                np.float32(frequencies[entry]),
                found & COUNTED,
            )
            if count != EVERY_ROW and count * PROBE_COST < length:
                for candidate in range(uint64(count)):
                    row = only[candidate]
                    place = place_in(stream, first, length, row)
                    if stream[place] == row:
                        code = stream[place + length] if is_counted else np.uint16(1)
                        sums[row] += weight * _value(view, code, row, cap)
                continue
            slot = min(lists, _REMEMBERED_LISTS - 1)
            walked[slot, 0], walked[slot, 1] = first, first + length
            lists, touched = lists + 1, touched + int64(length)
            if is_counted or view.mode == CITYBLOCK:
                for place in range(first, first + length):
                    row, code = (
                        stream[place],
                        stream[place + length] if is_counted else np.uint16(1),
                    )
                    sums[row] += weight * _value(view, code, row, cap)
            else:
                for place in range(first, first + length):
                    sums[stream[place]] += weight
    return lists, touched


@lean_kernel
def _exclude(view: View, constraints: Any, query: int, sums: Array, value: float) -> None:
    bounds, keys, _, kinds, _ = constraints
    for entry in range(bounds[query], bounds[query + 1]):
        bucket, at, stop = bucket_span(view, keys[entry])
        while at < stop and kinds[entry] == EXCLUDED:
            first, length, at = next_list(view, keys[entry], bucket, at, stop)
            for place in range(first, first + length):
                sums[view.stream[place]] = value


@lean_kernel
def _as_nearness(view: View, size: float, sums: Array) -> None:
    """Turn overlaps into values that are the larger the smaller the distance."""
    for row in range(len(view.ties)):
        gap = max(size + view.sizes[row] - 2.0 * sums[row] * view.units[row], 0.0)
        sums[row] = 1.0 / (gap + 1e-6 * size) if sums[row] > 0 else 0.0


@lean_kernel
def _offer_rows(
    view: View, rows: Array, first: Any, end: Any, allowed: Array, first_row: int, sums: Array,
    heap: Keys, heap_rows: Integers,
) -> None:  # fmt: skip
    """Offer the sums of rows[first:end], and zero them."""
    least = least_score(heap)
    for place in range(uint64(first), uint64(end)):
        row = rows[place]
        score, sums[row] = sums[row] * view.scales[row], 0
        if score >= least and is_set(allowed, row):
            least = offer(heap, heap_rows, score, view.ties[row], int64(first_row + row))


@lean_kernel
def _rank_segment(
    view: View, first_row: int, allowed: Array, terms: Any, constraints: Any, dense: Array,
    query: int, size: float, scratch: _Scratch, heap: Keys, heap_rows: Integers,
    sketches: Integers | None,
) -> None:  # fmt: skip
    """`dense` is empty unless the vectors find documents."""
    sums, peaks, walked, marks, candidates = scratch
    bonuses, is_constrained = constraints[4], len(constraints[0]) > 0
    required = count = int64(EVERY_ROW)
    wanted, preferred, ceiling = 0, 0, 0.0
    for kind in range(EXCLUDED if is_constrained else 0):
        for place in range(count):
            candidates[kind, place] = candidates[kind - 1, place]
        count, has_groups = narrow(
            view, constraints, query, kind, allowed, marks, candidates[kind], count
        )
        required = count if kind == REQUIRED else required
        wanted = count if kind == WANTED and has_groups else wanted
        preferred = count if kind == PREFERRED and has_groups else preferred
        if kind == WANTED and has_groups and not len(dense):
            for entry in range(terms[0][query], terms[0][query + 1]):
                ceiling += terms[2][entry] * (K1 + 1)
    if required == 0:
        return
    # No row without a bonus reaches the ceiling. So the rows with one go first, alone, where
    # they may well fill the heap above it.
    is_split = ceiling > 0 and (
        least_score(heap) > ceiling or (wanted >= len(heap) and 2 * bonuses[query, 0] > ceiling)
    )
    for is_rest in range(not is_split, 2):
        if is_split and (least_score(heap) > ceiling if is_rest else not wanted):
            continue
        only, count = (candidates[REQUIRED], required) if is_rest else (candidates[WANTED], wanted)
        lists, touched = _add_terms(view, terms, query, only, count, sums, walked)
        if sketches is None:
            if len(dense):
                add_dense(view, dense, query, allowed, sums)
        elif len(dense):
            if is_constrained:  # Excluded rows must take no place on the shortlist.
                _exclude(view, constraints, query, sums, -np.inf)
            kind = REQUIRED if required != EVERY_ROW else WANTED if wanted else PREFERRED
            favoured = candidates[kind, : required if kind == REQUIRED else wanted or preferred]
            own = sketches[first_row >> ROW_BITS]
            add_likely_dense(view, own, dense, query, allowed, sums, favoured)
        for tier in range(2):
            for place in range(preferred if tier else wanted):
                row = candidates[WANTED + tier, place]
                if is_split and is_rest:
                    sums[row] = 0
                elif sums[row] > 0:
                    sums[row] += bonuses[query, tier] / view.scales[row]
        if is_constrained:
            _exclude(view, constraints, query, sums, 0.0)
        if view.mode >= EUCLIDEAN:
            _as_nearness(view, size, sums)
        is_sparse = touched * _SPARSE < len(view.scales) and lists <= _REMEMBERED_LISTS
        is_sparse &= not len(dense)
        if count != EVERY_ROW:
            _offer_rows(view, only, int64(0), count, allowed, first_row, sums, heap, heap_rows)
            is_sparse &= not touched
        elif is_sparse:
            for slot in range(lists):
                first, end = int64(walked[slot, 0]), int64(walked[slot, 1])
                _offer_rows(
                    view, view.stream, first, end, allowed, first_row, sums, heap, heap_rows
                )
        else:
            offer_all(sums, view.scales, view.ties, allowed, first_row, heap, heap_rows, peaks)
        for row in range(uint64(0 if is_sparse else len(view.scales))):
            sums[row] = 0


@kernel
def _top(
    table: Integers, allowed: Array, terms: Any, constraints: Any, dense: Array, sizes: Floats,
    k: int, window: int, is_cosine: bool, scratch: Any, sketches: Integers | None,
) -> tuple[Integers, Integers, Floats]:  # fmt: skip
    heaps = np.zeros((len(sizes), max(k, window)), np.uint64)
    heap_rows, own = np.zeros(heaps.shape, np.int64), _Scratch(*scratch)
    finding = dense[: 0 if window else len(dense)]
    for number in range(len(table)):
        view = view_of(table, number)
        for query in range(len(sizes)):
            _rank_segment(
                view, number << ROW_BITS, allowed[number], terms, constraints, finding,
                int64(query), sizes[query], own, heaps[query], heap_rows[query], sketches,
            )  # fmt: skip
    bounds = np.zeros(len(sizes) + 1, np.int64)
    rows, scores = np.empty(len(sizes) * k, np.int64), np.empty(len(sizes) * k)
    for query in range(len(sizes)):
        entries, found = heaps[query], heap_rows[query]
        filled = sort_heap(entries, found)
        for place in range(min(window, filled)):
            view, row = view_of(table, found[place] >> ROW_BITS), uint64(found[place] % MAX_ROWS)
            raise_entry(
                entries, found, place, dense_sum(view, dense, query, row) * view.scales[row]
            )
        bounds[query + 1] = bounds[query] + min(filled, k)
        for place in range(min(filled, k)):
            score = np.float64(score_of(entries[place]))
            scores[bounds[query] + place] = (
                min(score / np.sqrt(sizes[query]), 1.0) if is_cosine else score
            )
            rows[bounds[query] + place] = found[place]
    return bounds, rows[: bounds[-1]], scores[: bounds[-1]]


class Ranker:
    """Ranks the rows of some segments under one model. Threads may share one.

    `allowed` has a bitset of rows for each segment.
    """

    def __init__(self, model: Model, segments: Sequence[Inverted]) -> None:
        self._model, self._segments = model, segments
        self._views: dict[Scoring, Views] = {}

    def top(self, queries: Queries, allowed: Array, k: int) -> tuple[Integers, Integers, Floats]:
        """The bounds, rows and scores of each query's best k. Distances come as nearness."""
        scoring, given = queries.scoring, queries.constraints
        views = self._views.get(scoring) or self._prepare(scoring)
        try:
            scratch = _idle.pop()
        except IndexError:
            scratch = _new_scratch()
        ranked: tuple[Integers, Integers, Floats] = _top(
            views.table,
            allowed,
            (queries.bounds, queries.keys, queries.boosts, queries.frequencies),
            _NO_CONSTRAINTS
            if given is None
            else (given.bounds, given.keys, given.groups, given.kinds, given.bonuses),
            _NO_DENSE if queries.dense is None else np.ascontiguousarray(queries.dense),
            queries.sizes,
            k,
            0 if queries.dense is None else scoring.window_for(k),
            scoring.measure == "cosine",
            scratch,
            views.sketches,
        )
        _idle.append(scratch)
        return ranked

    def holders(self, keys: Keys, allowed: Array) -> Integers:
        """How many allowed rows hold each term."""
        scoring, holders = self._model.scoring("search"), np.zeros(len(keys), np.int64)
        views = self._views.get(scoring) or self._prepare(scoring)
        count_holders(views.table, allowed, np.ascontiguousarray(keys), holders)
        return holders

    def _prepare(self, scoring: Scoring) -> Views:
        views = Views(self._segments, scoring, self._model.frequency)
        self._views = dict([*list(self._views.items())[1 - _KEPT_VIEWS :], (scoring, views)])
        return views


def _new_scratch() -> tuple[Array, ...]:
    return (
        np.zeros(MAX_ROWS, np.float32),
        np.empty(MAX_ROWS // BLOCK, np.int32),
        np.empty((_REMEMBERED_LISTS, 2), np.uint32),
        np.zeros(MAX_ROWS + 1, np.uint8),
        np.empty((EXCLUDED, MAX_ROWS + 1), np.uint16),
    )


def bitsets(masks: list[Array]) -> Array:
    """Each segment's mask of rows as a row of bits."""
    words = max((-(-len(mask) // BLOCK) for mask in masks), default=0)
    packed = np.zeros((len(masks), words), np.uint64)
    for bits, mask in zip(packed.view(np.uint8), masks, strict=True):
        bits[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed

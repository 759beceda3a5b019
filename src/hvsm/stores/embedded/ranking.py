"""Exact top k: add up a query's postings in one segment, then scan the sums into a heap.

A segment's sums fit the second-level cache. A heap entry packs the score's float32 bits above a
hash of the id, so ties fall the same way whatever the order of insertion.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.compiled import kernel
from hvsm.model import Queries
from hvsm.space.frequency import Frequency
from hvsm.space.measures import Scoring
from hvsm.space.terms import DIMENSION_MASK, STEM_MASK, bucket_of
from hvsm.stores.embedded.postings import MAX_ROWS, ROW_BITS, Postings

_SIMILARITY, _EUCLIDEAN, _CITYBLOCK = range(3)
_MODES = {"euclidean": _EUCLIDEAN, "cityblock": _CITYBLOCK}
_LANES = 64
_NO_DENSE = np.empty((0, 0), np.float32)
_DE_BRUIJN = 0x03F79D71B4CB0A89
_LOWEST_BIT = np.argsort([(_DE_BRUIJN << bit) % 2**64 >> 58 for bit in range(64)]).astype(np.uint64)


@kernel
def _replace_top(heap: Keys, rows: Integers, size: int, entry: Any, row: Any) -> None:
    slot, one = np.uint64(0), np.uint64(1)
    while slot + slot + one < np.uint64(size):
        child = slot + slot + one
        child += np.uint64(heap[min(child + one, np.uint64(size - 1))] < heap[child])
        if heap[child] >= entry:
            break
        heap[slot], rows[slot], slot = heap[child], rows[child], child
    heap[slot], rows[slot] = entry, row


@kernel
def _score_of(entry: Any) -> Any:
    return np.uint32(entry >> np.uint64(32)).view(np.float32)


@kernel
def _rank(
    bounds: Integers,
    keys: Keys,
    boosts: Floats,
    frequencies: Floats,
    query_sizes: Floats,
    dense: Array,
    heaps: Keys,
    heap_rows: Integers,
    mode: int,
    first_row: int,
    terms: Keys,
    buckets: Array,
    starts: Array,
    postings: Array,
    curve: Array,
    ties: Array,
    documents: Array,
) -> None:
    scales, sizes, frequency_scales = documents[0], documents[1], documents[2]
    sums = np.zeros(len(scales), np.float32)
    zero, one, two = np.uint64(0), np.uint64(1), np.uint64(2)
    shift, low = np.uint64(ROW_BITS), np.uint64(MAX_ROWS - 1)
    for query in range(len(query_sizes)):
        matched = len(dense) > 0
        if matched:
            for row in range(dense.shape[1]):
                sums[row] = dense[query, row] / frequency_scales[row]
        entry, end = bounds[query], bounds[query + 1]
        while entry < end:
            key, boost, cap = keys[entry], boosts[entry], frequencies[entry]
            is_word = key & DIMENSION_MASK == zero
            entry += 1
            partner, partner_boost = key, 0.0
            if is_word and mode != _CITYBLOCK and entry < end and keys[entry] & STEM_MASK == key:
                partner, partner_boost = keys[entry], boosts[entry]
                entry += 1
            bucket = bucket_of(key, len(buckets) - 1)
            for term in range(np.uint64(buckets[bucket]), np.uint64(buckets[bucket + one])):
                found = terms[term]
                if found != key and not (is_word and found & STEM_MASK == key):
                    continue
                extra = partner_boost if found == partner else 0.0
                for own in range(two):
                    weight = np.float32(extra + (boost if found == key or own == zero else 0.0))
                    first, last = starts[two * term + own], starts[two * term + own + one]
                    if weight == 0 or first == last:
                        continue
                    matched = True
                    if mode == _CITYBLOCK:
                        for at in range(np.uint64(first), np.uint64(last)):
                            row = postings[at] >> shift
                            limit = cap / frequency_scales[row]
                            sums[row] += weight * min(curve[postings[at] & low], limit)
                    else:
                        for at in range(np.uint64(first), np.uint64(last)):
                            posting = postings[at]
                            sums[posting >> shift] += weight * curve[posting & low]
        if not matched:
            continue
        if mode != _SIMILARITY:
            size = query_sizes[query]
            for row in range(len(sums)):
                gap = max(size + sizes[row] - 2.0 * sums[row] * frequency_scales[row], 0.0)
                sums[row] = 1.0 / (gap + 1e-6 * size) if sums[row] > 0 else 0.0
        heap, rows = heaps[query], heap_rows[query]
        least = max(_score_of(heap[0]), np.float32(1e-37))
        for block in range(zero, np.uint64(len(sums)), np.uint64(_LANES)):
            passing = zero
            for lane in range(np.uint64(_LANES)):
                passing |= np.uint64(sums[block + lane] * scales[block + lane] >= least) << lane
            while passing:
                bit = passing & (~passing + one)
                passing ^= bit
                row = block + _LOWEST_BIT[(bit * np.uint64(_DE_BRUIJN)) >> np.uint64(58)]
                bits = np.float32(sums[row] * scales[row]).view(np.uint32)
                candidate = (np.uint64(bits) << np.uint64(32)) | ties[row]
                if candidate > heap[0]:
                    _replace_top(heap, rows, len(heap), candidate, np.int64(first_row + row))
                    least = max(least, _score_of(heap[0]))
        for row in range(len(sums)):
            sums[row] = 0


@kernel
def _unload(
    heaps: Keys, heap_rows: Integers, bounds: Integers, rows: Integers, scores: Floats
) -> int:
    end = bounds[0] = 0
    for query in range(len(heaps)):
        heap, own_rows, first = heaps[query], heap_rows[query], end
        for entry in heap:
            end += entry > 0
        for size in range(len(heap) - 1, -1, -1):
            if heap[0] > 0:
                rows[first + size], scores[first + size] = own_rows[0], _score_of(heap[0])
            _replace_top(heap, own_rows, size, heap[size], own_rows[size])
        bounds[query + 1] = end
    return end


@dataclass(frozen=True, slots=True)
class Target:
    """One segment, made ready for one scoring and one selection."""

    arguments: tuple[Any, ...]
    dense: Array | None
    dense_scales: Array | None

    @classmethod
    def of(
        cls,
        postings: Postings,
        scoring: Scoring,
        frequency: Frequency,
        *,
        norms: Array,
        allowed: Array,
        ties: Array,
        frequency_scales: Array | float = 1.0,
        dense: Array | None = None,
        first_row: int = 0,
    ) -> "Target":
        """`norms` are the scoring's own, by dimension and row; `ties` are uint32."""
        rows, sizes = len(allowed), scoring.sizes(norms)
        documents = np.zeros((3, -(-rows // _LANES) * _LANES), np.float32)
        scales = 1.0 if scoring.is_distance else scoring.document_scales(sizes) * frequency_scales
        documents[0, :rows] = scales * allowed
        documents[1, :rows], documents[2, :rows] = sizes, frequency_scales
        arguments = (
            _MODES.get(scoring.measure, _SIMILARITY), first_row,
            postings.terms.keys, postings.terms.buckets, postings.starts, postings.postings,
            frequency.curve(postings.levels).astype(np.float32), ties, documents,
        )  # fmt: skip
        if dense is None:
            return cls(arguments, None, None)
        shares = scoring.squared_alpha[-len(dense) :, None]
        return cls(arguments, dense, (shares * np.sqrt(norms[-len(dense) :])).astype(np.float32))

    def dense_overlaps(self, queries: Queries) -> Array:
        if queries.dense is None or self.dense is None or self.dense_scales is None:
            return _NO_DENSE
        overlaps = np.zeros((len(queries), self.dense.shape[1]), np.float32)
        for ours, theirs, scales in zip(queries.dense, self.dense, self.dense_scales, strict=True):
            if ours.any() and scales.any():
                products = ours @ theirs.T
                products *= scales
                overlaps += products
        return overlaps


def top(queries: Queries, targets: list[Target], k: int) -> tuple[Integers, Integers, Floats]:
    """The bounds, rows and scores of each query's best k. Distances come as larger-is-nearer."""
    count = len(queries.sizes)
    heaps, heap_rows = np.zeros((count, k), np.uint64), np.empty((count, k), np.int64)
    for target in targets:
        _rank(
            queries.bounds, queries.keys, queries.boosts, queries.frequencies, queries.sizes,
            target.dense_overlaps(queries), heaps, heap_rows, *target.arguments,
        )  # fmt: skip
    bounds, rows, scores = (
        np.empty(count + 1, np.int64),
        np.empty(count * k, np.int64),
        np.empty(count * k),
    )
    end = _unload(heaps, heap_rows, bounds, rows, scores)
    rows, scores = rows[:end], scores[:end]
    if queries.scoring.measure == "cosine":
        scores *= queries.scoring.query_scales(queries.sizes).repeat(bounds[1:] - bounds[:-1])
        np.minimum(scores, 1.0, out=scores)
    return bounds, rows, scores

"""Exact top k: add up a query's postings in one segment, then offer the sums to a heap.

A segment's sums fit the second-level cache.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.compiled import kernel
from hvsm.model import Queries
from hvsm.space.frequency import Frequency
from hvsm.space.scoring import Scoring
from hvsm.space.terms import DIMENSION_MASK, STEM_MASK, bucket_of
from hvsm.stores.embedded.heaps import BLOCK, least_score, offer, offer_all, unload_heaps
from hvsm.stores.embedded.postings import MAX_ROWS, ROW_BITS, Postings

_SIMILARITY, _EUCLIDEAN, _CITYBLOCK = range(3)
_MODES = {"euclidean": _EUCLIDEAN, "cityblock": _CITYBLOCK}
# Walking the postings again finds the sums sooner than a scan, if they are this much fewer.
_SPARSE = 8
_REMEMBERED_RANGES = 128
_NO_DENSE = np.empty((0, 0), np.float32)
# Zeroed sums, and room for ranges, which calls borrow: a new array would cost more than a query.
idle_scratch: list[tuple[Array, Array]] = []


@kernel
def rank_segment(
    bounds: Integers,
    keys: Keys,
    boosts: Floats,
    frequencies: Floats,
    query_sizes: Floats,
    dense: Array,
    heaps: Keys,
    heap_rows: Integers,
    sums: Array,
    ranges: Array,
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
    peaks = np.empty(len(scales) // BLOCK, np.int32)
    zero, one, two = np.uint64(0), np.uint64(1), np.uint64(2)
    shift, low = np.uint64(ROW_BITS), np.uint64(MAX_ROWS - 1)
    last_term, last_posting = np.uint64(len(terms) - 1), np.uint64(len(postings) - 1)
    for query in range(len(query_sizes)):
        walked, touched = 0, dense.shape[1]
        if touched:
            for row in range(dense.shape[1]):
                sums[row] = dense[query, row] / frequency_scales[row]
        entry, end = bounds[query], bounds[query + 1]
        # Reading ahead, with no branch, lets the terms' cache misses overlap.
        ahead = zero
        for at in range(np.uint64(entry), np.uint64(end if len(terms) else entry)):
            near = min(np.uint64(buckets[bucket_of(keys[at], len(buckets) - 1)]), last_term)
            ahead += terms[near] + postings[min(np.uint64(starts[two * near]), last_posting)]
        ranges[0, 0] = ahead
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
                    slot = min(walked, _REMEMBERED_RANGES - 1)
                    ranges[slot, 0], ranges[slot, 1] = first, last
                    walked, touched = walked + 1, touched + np.int64(last - first)
                    if mode == _CITYBLOCK:
                        for at in range(np.uint64(first), np.uint64(last)):
                            row = postings[at] >> shift
                            limit = cap / frequency_scales[row]
                            sums[row] += weight * min(curve[postings[at] & low], limit)
                    else:
                        for at in range(np.uint64(first), np.uint64(last)):
                            posting = postings[at]
                            sums[posting >> shift] += weight * curve[posting & low]
        if not touched:
            continue
        if mode != _SIMILARITY:
            size = query_sizes[query]
            for row in range(len(scales)):
                gap = max(size + sizes[row] - 2.0 * sums[row] * frequency_scales[row], 0.0)
                sums[row] = 1.0 / (gap + 1e-6 * size) if sums[row] > 0 else 0.0
        heap, rows = heaps[query], heap_rows[query]
        if touched * _SPARSE < len(scales) and walked <= _REMEMBERED_RANGES and len(dense) == 0:
            least = least_score(heap)
            for slot in range(walked):
                for at in range(np.uint64(ranges[slot, 0]), np.uint64(ranges[slot, 1])):
                    row = postings[at] >> shift
                    score, sums[row] = sums[row] * scales[row], 0
                    if score >= least:
                        least = offer(heap, rows, score, ties[row], np.int64(first_row + row))
        else:
            offer_all(sums, scales, ties, first_row, heap, rows, peaks)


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
        documents = np.zeros((3, -(-rows // BLOCK) * BLOCK), np.float32)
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


def borrow_scratch() -> tuple[Array, Array]:
    """Put it back in `idle_scratch` afterwards."""
    try:
        return idle_scratch.pop()
    except IndexError:
        return np.zeros(MAX_ROWS, np.float32), np.empty((_REMEMBERED_RANGES, 2), np.uint32)


def top(queries: Queries, targets: list[Target], k: int) -> tuple[Integers, Integers, Floats]:
    """The bounds, rows and scores of each query's best k. Distances come as larger-is-nearer."""
    count = len(queries.sizes)
    heaps, heap_rows = np.zeros((count, k), np.uint64), np.empty((count, k), np.int64)
    scratch = borrow_scratch()
    for target in targets:
        rank_segment(
            queries.bounds, queries.keys, queries.boosts, queries.frequencies, queries.sizes,
            target.dense_overlaps(queries), heaps, heap_rows, *scratch, *target.arguments,
        )  # fmt: skip
    idle_scratch.append(scratch)
    bounds, rows, scores = unload_heaps(heaps, heap_rows)
    if queries.scoring.measure == "cosine":
        scores *= queries.scoring.query_scales(queries.sizes).repeat(bounds[1:] - bounds[:-1])
        np.minimum(scores, 1.0, out=scores)
    return bounds, rows, scores

"""Keeps the best k scores of each query.

A heap entry packs the score's float32 bits above a hash of the id, so ties fall the same way
whatever the order of insertion. An empty place is 0.
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import kernel, lean_kernel

BLOCK = 64
_COARSENESS = 1 << 18  # In a float32's bits: about 3% of its value.


@lean_kernel
def _replace_top(heap: Keys, rows: Integers, size: int, entry: Any, row: Any) -> None:
    slot, one = np.uint64(0), np.uint64(1)
    while slot + slot + one < np.uint64(size):
        child = slot + slot + one
        child += np.uint64(heap[min(child + one, np.uint64(size - 1))] < heap[child])
        if heap[child] >= entry:
            break
        heap[slot], rows[slot], slot = heap[child], rows[child], child
    heap[slot], rows[slot] = entry, row


@lean_kernel
def least_score(heap: Keys) -> Any:
    """The score that a document must reach to enter."""
    return max(score_of(heap[0]), np.float32(1e-37))


@lean_kernel
def offer(heap: Keys, rows: Integers, score: Any, tie: Any, row: Any) -> Any:
    """Keep the row if it is among the best so far, and return the new least score."""
    bits = np.float32(score).view(np.uint32)
    entry = (np.uint64(bits) << np.uint64(32)) | tie
    if entry > heap[0]:
        _replace_top(heap, rows, len(heap), entry, row)
    return least_score(heap)


@lean_kernel
def offer_all(
    sums: Array,
    scales: Array,
    ties: Array,
    allowed: Array,
    first_row: int,
    heap: Keys,
    rows: Integers,
    peaks: Array,
) -> None:
    """Offer every allowed sum that may enter. Scores order as their bits do."""
    width, blocks, highest = np.uint64(BLOCK), len(scales) // BLOCK, np.int32(0)
    for block in range(np.uint64(blocks)):
        peak, bits = np.int32(0), allowed[block]
        if ~bits:
            for lane in range(width):
                sums[block * width + lane] *= np.float32(np.int32((bits >> lane) & np.uint64(1)))
        for lane in range(width):
            row = block * width + lane
            peak = max(peak, np.float32(sums[row] * scales[row]).view(np.int32))
        peaks[block], highest = peak, max(highest, peak)
    # If k blocks reach a score, nothing below it can enter. Bisection finds such a score.
    floor, ceiling = np.float32(least_score(heap)).view(np.int32), highest
    while ceiling - floor > _COARSENESS:
        middle, reaching = np.int32(floor + (ceiling - floor) // 2), np.int32(0)
        for block in range(np.uint64(blocks)):
            reaching = np.int32(reaching + np.int32(peaks[block] >= middle))
        if reaching >= len(heap):
            floor = middle
        else:
            ceiling = middle
    least = np.int32(floor).view(np.float32)
    for block in range(np.uint64(blocks)):
        if peaks[block] >= floor:
            for at in range(block * width, block * width + width):
                score = sums[at] * scales[at]
                if score >= least:
                    needed = offer(heap, rows, score, ties[at], first_row + np.int64(at))
                    least = max(least, needed)


@lean_kernel
def sort_heap(heap: Keys, rows: Integers) -> int:
    """Put the best first, and return how many places are filled."""
    filled = 0
    for size in range(len(heap) - 1, -1, -1):
        least, row = heap[0], rows[0]
        filled += least > 0
        _replace_top(heap, rows, size, heap[size], rows[size])
        heap[size], rows[size] = least, row
    return filled


@kernel
def score_of(entry: Any) -> Any:
    return np.uint32(entry >> np.uint64(32)).view(np.float32)


@lean_kernel
def raise_entry(entries: Keys, rows: Integers, place: int, gain: Any) -> None:
    """Add to the score of a sorted entry, and move it up to where it then belongs."""
    bits = np.float32(score_of(entries[place]) + gain).view(np.uint32)
    entry = (np.uint64(bits) << np.uint64(32)) | (entries[place] & np.uint64(0xFFFFFFFF))
    row = rows[place]
    while place and entries[place - 1] < entry:
        entries[place], rows[place], place = entries[place - 1], rows[place - 1], place - 1
    entries[place], rows[place] = entry, row

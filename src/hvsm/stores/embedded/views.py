"""Segments as the ranking kernels see them, made ready for one scoring."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.compiled import array_at, kernel
from hvsm.space.frequency import Frequency
from hvsm.space.norms import Norm
from hvsm.space.postings import Postings
from hvsm.space.scoring import Scoring
from hvsm.stores.embedded.heaps import BLOCK

SIMILARITY, SATURATED, EUCLIDEAN, CITYBLOCK = range(4)
_MODES = {"euclidean": EUCLIDEAN, "cityblock": CITYBLOCK}
# Below this many rows in all, it is fast enough to compare a query with every vector.
SKETCHED_FROM = 200_000
# From there, this many are compared in all, and at least so many in a segment. No k changes that,
# so pages agree.
SHORTLIST, LEAST_SHORTLIST = 16_000, 1000
SKETCH = ("signs", "residuals", "centres")
_NOTHING: Array = np.zeros(1, np.float32)


class Inverted(Protocol):
    """What ranking needs of a segment. Arrays have a place for each row, deleted or not."""

    @property
    def postings(self) -> Postings: ...

    @property
    def lengths(self) -> Array: ...

    @property
    def ties(self) -> Array:
        """uint32: of two equal scores, the one with the larger comes first."""

    def norms(self, norm: Norm) -> Array:
        """[sparse dimension, row]."""

    def vectors(self) -> tuple[Array, Array]:
        """int8 [dense dimension, row, width], and the inverse of each one's length."""

    def sketch(self) -> Sequence[Array]:
        """The arrays named in `SKETCH`, or none."""


class View(NamedTuple):
    """A row's sum counts a term that occurs once as 1; its `scales` turn that into the score.

    `halves` serve a saturated score, `sizes` and `units` a distance. `factors` turn the product of
    a query's vector and a stored one into a part of the sum.
    """

    mode: int
    bits: Any
    bases: Array
    directory: Array
    stream: Array
    curve: Array
    ties: Array
    scales: Array
    halves: Array
    sizes: Array
    units: Array
    vectors: Array
    factors: Array


@kernel
def view_of(table: Integers, number: int) -> View:
    mode, bits, words, levels, rows, padded, dimensions, width = (
        table[number, 0], table[number, 1], table[number, 2], table[number, 3],
        table[number, 4], table[number, 5], table[number, 6], table[number, 7],
    )  # fmt: skip
    return View(
        mode,
        np.uint64(bits),
        array_at(table[number, 8], 65, np.uint64),
        array_at(table[number, 9], (1 << bits) + 1, np.uint32),
        array_at(table[number, 10], words, np.uint16),
        array_at(table[number, 11], levels, np.float32),
        array_at(table[number, 12], rows, np.uint32),
        array_at(table[number, 13], padded, np.float32),
        array_at(table[number, 14], rows, np.float32),
        array_at(table[number, 15], rows, np.float32),
        array_at(table[number, 16], rows, np.float32),
        array_at(table[number, 17], (dimensions, rows, width), np.int8),
        array_at(table[number, 18], (dimensions, rows), np.float32),
    )


class Views:
    """`table` has a row for each segment: its sizes, then the addresses of the arrays kept here."""

    def __init__(self, segments: Sequence[Inverted], scoring: Scoring, tf: Frequency) -> None:
        self._arrays = [_arrays(segment, scoring, tf) for segment in segments]
        mode = SATURATED if scoring.saturation else _MODES.get(scoring.measure, SIMILARITY)
        self.table = np.empty((len(segments), 19), np.int64)
        for row, segment, arrays in zip(self.table, segments, self._arrays, strict=True):
            _, _, stream, curve, ties, scales, *_, vectors, _ = arrays
            sizes = map(len, (stream, curve, ties, scales, vectors))
            row[:8] = mode, segment.postings.bits, *sizes, vectors.shape[2]
            row[8:] = [array.ctypes.data for array in arrays]
        # As None, it keeps the code that reads sketches from being compiled.
        self.sketches: Integers | None = None
        finds = scoring.is_dense and not (scoring.window or scoring.is_distance)
        rows = [len(segment.ties) for segment in segments]
        if finds and sum(rows) >= SKETCHED_FROM:
            self._sketches = [segment.sketch() for segment in segments]
            self.sketches = np.zeros((len(segments), len(SKETCH) + 1), np.int64)
            for row, sketch, size in zip(self.sketches, self._sketches, rows, strict=True):
                row[: len(sketch)] = [array.ctypes.data for array in sketch]
                row[-1] = max(SHORTLIST * size // sum(rows), LEAST_SHORTLIST)


def _arrays(segment: Inverted, scoring: Scoring, frequency: Frequency) -> list[Array]:
    """In the order of a View's."""
    postings, saturation = segment.postings, scoring.saturation
    vectors, factors = np.zeros((0, 0, 0), np.int8), _NOTHING
    has_vectors = None
    if scoring.is_dense:
        vectors, inverses = segment.vectors()
        has_vectors = inverses > 0
    if saturation:
        halves, norms, sizes = saturation.halves(segment.lengths), _NOTHING, _NOTHING
        curve, scales = postings.levels, saturation.coordinates(1, halves)
        units = scales
    else:
        halves, norms = _NOTHING, segment.norms(scoring.norm)
        curve, sizes = frequency.curve(postings.levels.clip(1)), scoring.sizes(norms, has_vectors)
        units = frequency.scales(segment.lengths)
        scales = np.ones(len(units)) if scoring.is_distance else scoring.scales(sizes) * units
    if has_vectors is not None:
        lengths = scoring.dense_lengths(norms, has_vectors)
        factors = scoring.squared_dense_alpha[:, None] * lengths * inverses / units
    padded = np.pad(scales, (0, -len(scales) % BLOCK))
    columns = padded, halves, sizes, units if scoring.is_distance else _NOTHING
    return [
        postings.bases, postings.directory, postings.stream, curve.astype(np.float32),
        segment.ties, *(column.astype(np.float32) for column in columns),
        np.ascontiguousarray(vectors), np.ascontiguousarray(factors, np.float32),
    ]  # fmt: skip

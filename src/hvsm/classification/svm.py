"""The paper's classifier: for each label, a support vector machine on the hyper-dot product.

It carries its own terms and weights, so a recount of the index leaves it as it is.
"""

import math
from collections.abc import Container
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.classification.shares import Shares, logistic
from hvsm.compiled import kernel
from hvsm.model import Part
from hvsm.space.counts import Counts
from hvsm.space.dense import unit_vectors
from hvsm.space.frequency import Frequency
from hvsm.space.terms import TermSet
from hvsm.space.weights import emphasis

KERNELS = ("linear", "polynomial", "gaussian")
OWNERS = {"degree": "polynomial", "width": "gaussian"}  # the kernel of each parameter
# Turns margins into shares; a margin of 1 is then all but unanimous.
_SHARPNESS = 4.0
_LEAST_SHARE = 2e-3  # of the best one
_MOST_SHARES = 200


@kernel
def _scale_rows(
    source_bounds: Integers,
    source_columns: Array,
    source_values: Floats,
    weights: Array,
    length: float,
    bounds: Integers,
    columns: Array,
    values: Array,
) -> None:
    end = bounds[0] = 0
    for row in range(len(bounds) - 1):
        size = 0.0
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            value = source_values[entry] * weights[source_columns[entry]]
            columns[end], values[end] = source_columns[entry], value
            size += value * value
            end += value > 0
        for entry in range(bounds[row], end):
            values[entry] *= length / np.sqrt(size)
        bounds[row + 1] = end


@kernel
def _multiply(
    bounds: Integers,
    columns: Array,
    values: Array,
    starts: Integers,
    targets: Array,
    factors: Array,
    products: Array,
) -> None:
    for row in range(len(products)):
        own = products[row]
        for entry in range(bounds[row], bounds[row + 1]):
            column, value = columns[entry], values[entry]
            for at in range(np.uint64(starts[column]), np.uint64(starts[column + 1])):
                own[targets[at]] += value * factors[at]


@kernel
def _add_dense(dense: Array, by_axis: Array, products: Array) -> None:
    """BLAS would start threads of its own, which spin on the cores that the other batches need."""
    for row in range(len(products)):
        for axis in range(dense.shape[1]):
            value = dense[row, axis]
            for column in range(np.uint64(products.shape[1])):
                products[row, column] += value * by_axis[axis, column]


@dataclass(frozen=True, slots=True)
class Rows:
    """Compressed sparse rows, without the cost of importing SciPy."""

    bounds: Integers
    columns: Array  # uint32
    values: Array  # float32

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def times(self, other: "Rows", width: int) -> Array:
        """The dense product with a matrix of that many columns."""
        products = np.zeros((len(self), width), np.float32)
        _multiply(
            self.bounds, self.columns, self.values, other.bounds, other.columns, other.values,
            products,
        )  # fmt: skip
        return products


@dataclass(frozen=True, slots=True)
class Features:
    """`weights` holds α times the term weight for each of `terms`, then 0 for all others.

    A text's vector, less the `centre`, is `meaning` times as long as its terms. Together they have
    length 1.
    """

    terms: TermSet
    weights: Array  # float32
    tf: str
    lead: float = 0.0
    meaning: float = 0.0
    centre: Array = field(default_factory=lambda: np.empty(0, np.float32))

    def dense(self, vectors: Array | None, count: int) -> Array:
        """float32 [text, axis], from the encoder's `vectors` for that many texts."""
        if vectors is None or not self.meaning:
            return np.empty((count, 0), np.float32)
        centred = (vectors[0] - self.centre) * vectors[0].any(axis=1, keepdims=True)
        return unit_vectors(centred) * np.float32(self.meaning / math.hypot(1, self.meaning))

    def rows(self, counts: Counts) -> Rows:
        frequencies = Frequency(self.tf, ()).curve(counts.counts)
        if self.lead:
            frequencies = frequencies * emphasis(counts.bounds, self.lead)
        bounds, found = np.empty_like(counts.bounds), self.terms.find(counts.keys)
        columns, values = np.empty_like(found), np.empty(len(found), np.float32)
        length = 1 / math.hypot(1, self.meaning)
        _scale_rows(
            counts.bounds, found, frequencies, self.weights, length, bounds, columns, values
        )
        return Rows(bounds, columns[: bounds[-1]], values[: bounds[-1]])


@dataclass(frozen=True, slots=True)
class Kernel:
    """x·y, (1 + x·y) ^ degree, or exp(-|x - y|² / width), for x and y of length 1.

    Each is shifted and scaled to run from 0 to 1, so that a cost means the same for all.
    """

    name: str = "linear"
    degree: int = 2
    width: float = 2.0

    def described(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in OWNERS if OWNERS[name] == self.name}
        return {"kernel": self.name, **own}

    def apply(self, products: Array) -> Array:
        """In place."""
        if self.name == "linear":
            return products
        if self.name == "polynomial":
            floor = 0.5**self.degree
            products += 1
            products /= 2
            products **= self.degree
        else:
            floor = math.exp(-2 / self.width)
            products -= 1
            products *= 2 / self.width
            np.exp(products, out=products)
        products -= floor
        products /= 1 - floor
        return products


@dataclass(frozen=True, slots=True)
class Svm:
    """`by_term` has a row per term: its weight for each label, or its value in each support vector.

    `by_axis` is the same for the axes of the dense vector. With support vectors, `duals` is
    [support vector, label]. Labels that are `gone` get no share.
    """

    labels: list[str]
    multi_label: bool
    features: Features
    kernel: Kernel
    by_term: Rows
    by_axis: Array
    bias: Array
    duals: Array | None = None
    gone: tuple[int, ...] = ()

    def limited_to(self, labels: Container[str]) -> "Svm":
        gone = (number for number, label in enumerate(self.labels) if label not in labels)
        return replace(self, gone=tuple(gone))

    def margins(self, rows: Rows, dense: Array) -> Floats:
        products = rows.times(self.by_term, self.by_axis.shape[1])
        if dense.size:
            _add_dense(dense, self.by_axis, products)
        margins = products if self.duals is None else self.kernel.apply(products) @ self.duals
        return np.add(margins, self.bias, dtype=np.float64)

    def shares(self, counts: Counts, vectors: Array | None = None) -> Shares:
        """A text with none of the terms has none. Its support is the part of its terms known."""
        rows = self.features.rows(counts)
        margins = self.margins(rows, self.features.dense(vectors, len(counts)))
        if self.multi_label:
            values = logistic(_SHARPNESS * margins)
        else:
            values = np.exp(_SHARPNESS * (margins - margins.max(axis=1, keepdims=True)))
        values *= values >= _LEAST_SHARE * values.max(axis=1, keepdims=True)
        if not self.multi_label:
            values /= values.sum(axis=1, keepdims=True)
        # The others do not inherit these shares, which would make them look sure.
        values[:, self.gone] = 0
        known = np.diff(rows.bounds)
        values[known == 0] = 0
        numbers = np.broadcast_to(np.arange(len(self.labels)), values.shape)
        if len(self.labels) > _MOST_SHARES:
            numbers = np.argpartition(-values, _MOST_SHARES)[:, :_MOST_SHARES]
            values = np.take_along_axis(values, numbers, axis=1)
        support = known / np.maximum(np.diff(counts.bounds), 1)
        return Shares.ranked(self.labels, numbers, values, support)

    def part(self, **notes: Any) -> Part:
        features = self.features
        meta: dict[str, Any] = {"labels": self.labels, "multi_label": self.multi_label}
        meta |= {"tf": features.tf, "lead": features.lead, "meaning": features.meaning}
        arrays = {
            "keys": features.terms.keys,
            "buckets": features.terms.buckets,
            "weights": features.weights,
            "bounds": self.by_term.bounds,
            "columns": self.by_term.columns,
            "values": self.by_term.values,
            "centre": features.centre,
            "axes": self.by_axis,
            "bias": self.bias,
        }
        if self.duals is not None:
            arrays["duals"] = self.duals
        return Part(meta | {"kernel": asdict(self.kernel)} | notes, arrays)

    @classmethod
    def of(cls, part: Part) -> "Svm":
        meta, arrays = part.meta, part.arrays
        return cls(
            meta["labels"],
            meta["multi_label"],
            Features(
                TermSet(arrays["keys"], arrays["buckets"]),
                arrays["weights"],
                meta["tf"],
                meta["lead"],
                meta["meaning"],
                arrays["centre"],
            ),
            Kernel(**meta["kernel"]),
            Rows(arrays["bounds"], arrays["columns"], arrays["values"]),
            arrays["axes"],
            arrays["bias"],
            arrays["duals"] if meta["kernel"]["name"] != "linear" else None,
        )

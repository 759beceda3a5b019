"""The paper's classifier: for each label, a support vector machine on the hyper-dot product.

It carries its own terms and weights, so a recount of the index leaves it as it is.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.classification.shares import Ballot, logistic
from hvsm.compiled import kernel
from hvsm.model import Part
from hvsm.space.counts import Counts
from hvsm.space.frequency import Frequency
from hvsm.space.terms import TermSet
from hvsm.space.weights import emphasis

SVM = "svm"
KERNELS = ("linear", "polynomial", "gaussian")
OWNERS = {"degree": "polynomial", "width": "gaussian"}  # the kernel of each parameter
# Turns margins into shares; a margin of 1 is then all but unanimous.
_SHARPNESS = 4.0
_LEAST_SHARE = 1e-4


@kernel
def _unit_rows(
    source_bounds: Integers,
    source_columns: Array,
    source_values: Floats,
    weights: Array,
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
            values[entry] /= np.sqrt(size)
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
    """`weights` holds α times the term weight for each of `terms`, then 0 for all others."""

    terms: TermSet
    weights: Array  # float32
    tf: str
    lead: float = 0.0

    def rows(self, counts: Counts) -> Rows:
        """Hyper-vectors of length 1, or 0."""
        frequencies = Frequency(self.tf, ()).curve(counts.counts)
        if self.lead:
            frequencies = frequencies * emphasis(counts.bounds, self.lead)
        bounds, found = np.empty_like(counts.bounds), self.terms.find(counts.keys)
        columns, values = np.empty_like(found), np.empty(len(found), np.float32)
        _unit_rows(counts.bounds, found, frequencies, self.weights, bounds, columns, values)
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

    `duals` is then [support vector, label].
    """

    labels: list[str]
    multi_label: bool
    features: Features
    kernel: Kernel
    by_term: Rows
    bias: Array
    duals: Array | None = None

    def margins(self, rows: Rows) -> Floats:
        if self.duals is None:
            margins = rows.times(self.by_term, len(self.labels))
        else:
            margins = self.kernel.apply(rows.times(self.by_term, len(self.duals))) @ self.duals
        return np.add(margins, self.bias, dtype=np.float64)

    def ballot(self, counts: Counts) -> Ballot:
        """A text with none of the terms has no shares."""
        rows = self.features.rows(counts)
        margins = self.margins(rows)
        best = margins.max(axis=1)
        if self.multi_label:
            shares = logistic(_SHARPNESS * margins)
        else:
            shares = np.exp(_SHARPNESS * (margins - best[:, None]))
        shares *= shares >= _LEAST_SHARE * shares.max(axis=1, keepdims=True)
        if not self.multi_label:
            shares /= shares.sum(axis=1, keepdims=True)
        shares *= np.diff(rows.bounds)[:, None] > 0
        return Ballot(self.labels, shares, -margins, best.clip(-1, 1))

    def part(self, **notes: Any) -> Part:
        features = self.features
        meta: dict[str, Any] = {"labels": self.labels, "multi_label": self.multi_label}
        meta |= {"tf": features.tf, "lead": features.lead}
        arrays = {
            "keys": features.terms.keys,
            "buckets": features.terms.buckets,
            "weights": features.weights,
            "bounds": self.by_term.bounds,
            "columns": self.by_term.columns,
            "values": self.by_term.values,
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
            ),
            Kernel(**meta["kernel"]),
            Rows(arrays["bounds"], arrays["columns"], arrays["values"]),
            arrays["bias"],
            arrays["duals"] if meta["kernel"]["name"] != "linear" else None,
        )

"""Term frequency: how a count becomes a coordinate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.errors import InputError
from hvsm.space.counts import sum_counts

_CURVES: dict[str, Callable[[Floats], Floats]] = {
    "binary": np.ones_like,
    "count": np.asarray,
    "nominal": np.asarray,
    "log": lambda counts: 1 + np.log(counts),
    "smart": lambda counts: 1 + np.log1p(np.log(counts)),  # eq. 1
}
FREQUENCIES = tuple(_CURVES)
_TABLES = {name: curve(np.arange(1024.0).clip(1)) for name, curve in _CURVES.items()}


@dataclass(frozen=True, slots=True)
class Frequency:
    """A coordinate is `curve(count)`, times a scale per document where the scheme is nominal.

    `word_dimensions` are those that hold each content word of a text exactly once between them.
    """

    name: str
    word_dimensions: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.name not in _CURVES:
            raise InputError(
                f"Unknown term frequency {self.name!r}; choose one of {', '.join(FREQUENCIES)}."
            )

    @property
    def is_scaled(self) -> bool:
        return self.name == "nominal"

    def curve(self, counts: Array) -> Floats:
        try:
            return _TABLES[self.name].take(counts)
        except IndexError:
            return _CURVES[self.name](counts.astype(np.float64))

    def lengths(self, bounds: Integers, keys: Keys, counts: Array) -> Floats:
        """The number of content words in each row."""
        return sum_counts(bounds, keys, counts, self.word_dimensions)

    def scales(self, lengths: Array) -> Floats:
        """What the coordinates of documents with these lengths are multiplied by."""
        return 1.0 / np.maximum(lengths, 1.0) if self.is_scaled else np.ones(len(lengths))

    def values(self, bounds: Integers, keys: Keys, counts: Array) -> Floats:
        values = self.curve(counts)
        if self.is_scaled:
            values *= np.repeat(self.scales(self.lengths(bounds, keys, counts)), np.diff(bounds))
        return values

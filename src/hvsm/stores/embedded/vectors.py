"""The dense parts of scores in a segment."""

from typing import Any

import numpy as np

from hvsm.arrays import Array
from hvsm.compiled import kernel, lean_kernel
from hvsm.stores.embedded.views import View


@lean_kernel
def dense_sum(view: View, dense: Array, query: int, row: Any) -> Any:
    """What the dense dimensions add to a row's sum."""
    total = np.float32(0)
    for dimension in range(len(view.vectors)):
        if view.factors[dimension, row]:
            product = np.float32(0)
            for axis in range(np.uint64(dense.shape[2])):
                stored = np.float32(view.vectors[dimension, row, axis])
                product += dense[dimension, query, axis] * stored
            total += view.factors[dimension, row] * max(product, np.float32(0))
    return total


@kernel
def ones(word: Any) -> Any:
    """How many bits are set. The compiler makes this one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@lean_kernel
def add_dense(view: View, dense: Array, query: int, rows: Array, sums: Array) -> None:
    """Compare the query with every row of a bitset."""
    for word in range(np.uint64(len(rows))):
        bits = rows[word]
        while bits:
            below = (bits - np.uint64(1)) & ~bits
            row, bits = word * np.uint64(64) + ones(below), bits & (bits - np.uint64(1))
            sums[row] += dense_sum(view, dense, query, row)

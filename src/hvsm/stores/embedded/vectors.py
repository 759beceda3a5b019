"""The dense parts of scores in a segment."""

from typing import Any

import numpy as np

from hvsm.arrays import Array
from hvsm.compiled import kernel, summing_kernel
from hvsm.stores.embedded.lists import is_set
from hvsm.stores.embedded.views import View


@summing_kernel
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
def add_dense(view: View, dense: Array, query: int, allowed: Array, sums: Array) -> None:
    """Compare the query with every allowed row. The others' sums become 0."""
    for row in range(np.uint64(len(view.ties))):
        sums[row] = sums[row] + dense_sum(view, dense, query, row) if is_set(allowed, row) else 0

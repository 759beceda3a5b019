"""scikit-learn's X and y, as texts and labels."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import column_or_1d

from hvsm.arrays import Array
from hvsm.document import MAX_TEXT_CHARACTERS
from hvsm.errors import InputError


def is_vectors(samples: Any) -> bool:
    """Whether X is a table of numbers rather than texts."""
    if issparse(samples):
        return True
    if isinstance(samples, list | tuple):
        samples = samples[:1]
    elif getattr(samples, "ndim", 0) != 2:
        return False
    table = np.asarray(samples)
    return table.ndim == 2 and table.dtype.kind in "biuf"


def texts_of(samples: Any) -> list[str]:
    """From any iterable of strings, or a table with one column of them."""
    shape: tuple[int, ...] = getattr(samples, "shape", ())
    if len(shape) == 2 and shape[1] == 1 and not issparse(samples):
        samples = np.asarray(samples)[:, 0]
    elif len(shape) > 1:
        raise InputError(f"X has the shape {shape}; give one column of texts, such as df['text'].")
    if isinstance(samples, str | bytes | Mapping) or not isinstance(samples, Iterable):
        raise InputError(f"X must be a list of texts, not one {type(samples).__name__}.")
    texts = list(samples)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"Row {row} of X is {text!r:.40}, not a string; decode bytes, and fill missing "
                "texts with ''."
            )
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"Row {row} of X has over {MAX_TEXT_CHARACTERS:,} characters; split it."
            )
    return texts


def labels_of(target: Any, size: int) -> tuple[Array, Any]:
    """The classes, and a sparse [row, class] array with a 1 for each label."""
    if target is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    check_classification_targets(target)
    if is_multilabel(target):
        marks = csr_array(target > 0 if issparse(target) else np.asarray(target) > 0, dtype=float)
        classes = np.arange(marks.shape[1])
    else:
        classes, places = np.unique(column_or_1d(target, warn=True), return_inverse=True)
        rows = np.arange(len(places))
        marks = csr_array((np.ones(len(rows)), (rows, places)), (len(rows), len(classes)))
    if marks.shape[0] != size:
        raise InputError(f"X has {size:,} rows and y has {marks.shape[0]:,}; give as many of each.")
    if not marks.nnz:
        raise InputError("y has no label; give at least one labelled row.")
    return classes, marks


def label_names(marks: Any) -> list[tuple[str, ...]]:
    """Each row's labels as a model takes them: the positions of its classes, in digits."""
    names = list(map(str, marks.indices.tolist()))
    return [tuple(names[start:stop]) for start, stop in pairwise(marks.indptr.tolist())]

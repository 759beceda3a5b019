"""Texts to rows whose cosine is the hyper-cosine."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix, vstack
from sklearn.base import TransformerMixin
from sklearn.utils.sparsefuncs_fast import inplace_csr_row_normalize_l2
from sklearn.utils.validation import check_is_fitted

from hvsm.analysis import Dimensions, StopWords
from hvsm.arrays import Array
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError
from hvsm.model import Settings
from hvsm.query.options import check_count
from hvsm.sklearn.base import TextEstimator, map_counts
from hvsm.sklearn.inputs import label_names, labels_of, texts_of
from hvsm.sklearn.names import TermNames
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.space.terms import TermSet, dimension_of
from hvsm.space.weights import TAUGHT


class HyperVectorizer(TransformerMixin, TextEstimator):  # type: ignore[misc]
    """A column per term and dimension, holding α · term frequency · term weight; rows of length 1.

    A `weighting` other than "idf" learns from y. Terms in fewer than `min_df` training
    texts get no column, nor do those of a dimension whose α is 0. The rest is as in `Index.create`.
    """

    def __init__(
        self,
        *,
        alpha: Alpha | None = None,
        weighting: str = "idf",
        min_df: int = 1,
        tf: str = "smart",
        dimensions: Dimensions = "default",
        stop_words: StopWords = "default",
        tagger: str = "builtin",
        language: str | None = None,
    ) -> None:
        self.alpha, self.weighting, self.min_df, self.tf = alpha, weighting, min_df, tf
        self.dimensions, self.stop_words, self.tagger = dimensions, stop_words, tagger
        self.language = language

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return vstack(list(on_all_cores(self._rows, self._fit(X, y))))

    def transform(self, X: Any) -> Any:
        """A sparse matrix. Terms without a column are left out; a text with no other is all 0."""
        check_is_fitted(self)
        parts = map_counts(self.model_, lambda _, counts: self._rows(counts), texts_of(X))
        return vstack([csr_matrix((0, len(self.terms_))), *parts])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Such as "noun:exports" or "phrase:dry spring", spelt as in an early text that has it."""
        check_is_fitted(self)
        return np.array(self._names.spelt(), object)

    def _fit(self, samples: Any, target: Any) -> list[Counts]:
        texts, least = texts_of(samples), check_count("min_df", self.min_df)
        labels: list[tuple[str, ...]] = [()] * len(texts)
        if self.weighting in TAUGHT:
            labels = label_names(labels_of(target, len(texts))[1])
        parts, matrix = self._learn(texts, labels, Settings(), "similar", "none")
        model, keys, scoring = self.model_, matrix.terms.keys, self.model_.scoring("classify")
        alpha = np.array(scoring.alpha)[dimension_of(keys)]
        kept = alpha > 0
        if least > 1:
            kept &= np.bincount(matrix.columns) >= least
        if not kept.any():
            raise InputError("No term is left; lower min_df, or give more dimensions a weight.")
        self.terms_ = TermSet.of_sorted(keys[kept])
        self.weights_ = alpha[kept] * model.weights_of(self.terms_.keys, scoring.job)
        self._names = TermNames(model, self.terms_, texts)
        return parts

    def _rows(self, counts: Counts) -> Any:
        values = self.model_.frequency.values(counts.bounds, counts.keys, counts.counts)
        columns = self.terms_.find(counts.keys)
        known = np.flatnonzero(columns < len(self.terms_))
        values, columns = values[known] * self.weights_[columns[known]], columns[known]
        bounds = np.searchsorted(known, counts.bounds)
        rows = csr_matrix((values, columns, bounds), (len(counts), len(self.terms_)))
        inplace_csr_row_normalize_l2(rows)
        return rows

"""`classify` as a scikit-learn classifier."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted

from hvsm.analysis import Dimensions, StopWords
from hvsm.arrays import Array, Floats
from hvsm.classification.decision import CUTOFF, Decision
from hvsm.classification.ridge import MAX_NEIGHBORS
from hvsm.classification.shares import Shares
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError
from hvsm.model import Settings
from hvsm.query.options import check_count
from hvsm.sklearn.base import TextEstimator
from hvsm.sklearn.inputs import is_vectors, label_names, labels_of, texts_of
from hvsm.sklearn.voters import RowVoters, TextVoters
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.stores.memory import MemorySnapshot
from hvsm.vectors import Choice

_DEFAULTS = Settings()
_MAX_POWER, _MAX_AMOUNT = 50, 1_000


class HyperKNeighborsClassifier(ClassifierMixin, TextEstimator):  # type: ignore[misc]
    """The nearest training texts by the hyper-cosine vote, as in `Index.classify`.

    Each votes with its similarity to the `power`, or, where `ridge` is above 0, by ridge regression
    with that penalty, which weighs a text's start up to 1 + `lead` times as much. A query keeps its
    `max_terms` heaviest terms; 0 keeps all. `vectors` is as in `Index.create`, and the rest as in
    `HyperVectorizer`.

    X may also be a vectorizer's rows. Only `n_neighbors` and `power` bear on those.
    """

    def __init__(
        self,
        n_neighbors: int = _DEFAULTS.neighbors,
        *,
        power: float | None = None,
        ridge: float = _DEFAULTS.ridge,
        lead: float = _DEFAULTS.lead,
        max_terms: int = _DEFAULTS.max_terms,
        alpha: Alpha | None = None,
        weighting: str = _DEFAULTS.weighting,
        tf: str = "smart",
        dimensions: Dimensions = "default",
        stop_words: StopWords = "default",
        tagger: str = "builtin",
        language: str | None = None,
        vectors: Choice = None,
    ) -> None:
        self.n_neighbors, self.power, self.ridge, self.lead = n_neighbors, power, ridge, lead
        self.max_terms, self.alpha, self.weighting, self.tf = max_terms, alpha, weighting, tf
        self.dimensions, self.stop_words, self.tagger = dimensions, stop_words, tagger
        self.language, self.vectors = language, vectors

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a label for each row, or is an indicator matrix of several."""
        settings, vectorized = self._settings(), is_vectors(X)
        texts = [] if vectorized else texts_of(X)
        classes, marks = labels_of(y, np.shape(X)[0] if vectorized else len(texts))
        labels = label_names(marks)
        self.voters_: RowVoters | TextVoters
        if vectorized:
            self.voters_ = RowVoters(X, labels, settings)
        else:
            parts, _ = self._learn(texts, labels, settings, "classify", self.vectors)
            model, dense = self.model_, None
            if model.dense_dimensions:
                dense = np.concatenate(list(on_all_cores(model.embed, parts)), axis=1)
            counts = replace(Counts.join(parts), texts=())
            self.voters_ = TextVoters(MemorySnapshot(model, counts, labels, dense))
        self.classes_, self.class_prior_ = classes, marks.mean(axis=0)
        self.multi_label_ = is_multilabel(y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. A row without neighbours gets `class_prior_`."""
        parts = [shares.table() for shares in self._shares(X)]
        return np.vstack([np.empty((0, len(self.classes_))), *parts])

    def predict(self, X: Any) -> Array:
        """The class with most of the vote, or an indicator matrix where y was one."""
        parts = self._shares(X)
        if self.multi_label_:
            tables = (shares.table(Decision(CUTOFF).chosen(shares)) for shares in parts)
            return np.vstack([np.empty((0, len(self.classes_)), np.int64), *tables])
        firsts = [shares.numbers[:, 0] for shares in parts]
        return np.asarray(self.classes_[np.concatenate([np.empty(0, np.int64), *firsts])])

    def _shares(self, samples: Any) -> Iterator[Shares]:
        def filled(shares: Shares) -> Shares:
            if shares.is_answered.all():
                return shares
            priors = ~shares.is_answered[:, None] * self.class_prior_
            classes = np.broadcast_to(np.arange(len(self.classes_)), priors.shape)
            numbers, values = (
                np.hstack([shares.numbers, classes]),
                np.hstack([shares.values, priors]),
            )
            return Shares.ranked(shares.labels, numbers, values, shares.support)

        check_is_fitted(self)
        return map(filled, self.voters_.shares(samples, list(map(str, range(len(self.classes_))))))

    def _settings(self) -> Settings:
        settings = Settings(
            neighbors=check_count("n_neighbors", self.n_neighbors),
            max_terms=check_count("max_terms", self.max_terms, least=0),
            power=None if self.power is None else _check_amount("power", self.power, _MAX_POWER),
            ridge=_check_amount("ridge", self.ridge, _MAX_AMOUNT),
            lead=_check_amount("lead", self.lead, _MAX_AMOUNT),
        )
        if settings.ridge and settings.neighbors > MAX_NEIGHBORS:
            raise InputError(f"With ridge, n_neighbors may be at most {MAX_NEIGHBORS:,}; lower it.")
        return settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.classifier_tags.multi_label = True
        return tags


def _check_amount(name: str, value: Any, most: float) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(f"{name} must be a number from 0 to {most:,}; it is {value!r:.40}.")
    return float(value)

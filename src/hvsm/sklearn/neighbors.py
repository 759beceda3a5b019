"""`classify` as a scikit-learn classifier."""

from collections.abc import Iterator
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
from hvsm.classification.shares import Ballot
from hvsm.errors import InputError
from hvsm.learning.memory import Memory
from hvsm.model import Settings
from hvsm.query.options import check_count
from hvsm.sklearn.base import TextEstimator
from hvsm.sklearn.inputs import is_vectors, label_names, labels_of, texts_of
from hvsm.sklearn.voters import RowVoters, TextVoters
from hvsm.space.alpha import Alpha

_DEFAULTS = Settings()
_MAX_POWER, _MAX_AMOUNT = 50, 1_000


class HyperKNeighborsClassifier(ClassifierMixin, TextEstimator):  # type: ignore[misc]
    """The nearest training texts by the hyper-cosine vote, as in `Index.classify`.

    Each votes with its similarity to the `power`, or, where `ridge` is above 0, by ridge regression
    with that penalty, which weighs a text's start up to 1 + `lead` times as much. A query keeps its
    `max_terms` heaviest terms; 0 keeps all. The rest is as in `HyperVectorizer`.

    X may also be a vectorizer's rows. Only `n_neighbors` and `power` bear on those.
    """

    def __init__(
        self,
        n_neighbors: int = _DEFAULTS.neighbors,
        *,
        power: float = _DEFAULTS.power,
        ridge: float = _DEFAULTS.ridge,
        lead: float = _DEFAULTS.lead,
        max_terms: int = _DEFAULTS.max_terms,
        alpha: Alpha | None = None,
        weighting: str = _DEFAULTS.weighting,
        tf: str = "smart",
        dimensions: Dimensions = "default",
        stop_words: StopWords = "default",
        tagger: str = "builtin",
    ) -> None:
        self.n_neighbors, self.power, self.ridge, self.lead = n_neighbors, power, ridge, lead
        self.max_terms, self.alpha, self.weighting, self.tf = max_terms, alpha, weighting, tf
        self.dimensions, self.stop_words, self.tagger = dimensions, stop_words, tagger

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
            matrix = self._learn(texts, labels, settings)[1]
            self.voters_ = TextVoters(Memory(self.model_, matrix, labels))
        self.classes_, self.class_prior_ = classes, marks.mean(axis=0)
        self.multi_label_ = is_multilabel(y)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the vote. A row without neighbours gets `class_prior_`."""
        parts = [ballot.shares for ballot in self._ballots(X)]
        return np.vstack([np.empty((0, len(self.classes_))), *parts])

    def predict(self, X: Any) -> Array:
        """The class with most of the vote, or an indicator matrix where y was one."""
        ballots = self._ballots(X)
        if self.multi_label_:
            parts = map(Decision(CUTOFF).chosen, ballots)
            return np.vstack([np.empty((0, len(self.classes_)), np.int64), *parts])
        firsts = [ballot.order[:, 0] for ballot in ballots]
        return np.asarray(self.classes_[np.concatenate([np.empty(0, np.int64), *firsts])])

    def _ballots(self, samples: Any) -> Iterator[Ballot]:
        def filled(ballot: Ballot) -> Ballot:
            ballot.shares[~ballot.shares.any(axis=1)] = self.class_prior_
            return ballot

        check_is_fitted(self)
        return map(filled, self.voters_.ballots(samples, list(map(str, range(len(self.classes_))))))

    def _settings(self) -> Settings:
        settings = Settings(
            neighbors=check_count("n_neighbors", self.n_neighbors),
            max_terms=check_count("max_terms", self.max_terms, least=0),
            power=_check_amount("power", self.power, _MAX_POWER),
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

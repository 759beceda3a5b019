"""Texts as the sums of their discriminative words' vectors."""

import math
import os
from numbers import Real
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hvsm.analysis import StopWords
from hvsm.arrays import Array
from hvsm.errors import InputError
from hvsm.indexer.creation import in_language_of, starting_model
from hvsm.keywords.embedding import KeywordSpace
from hvsm.keywords.scoring import NEIGHBORS, check_neighbors
from hvsm.query.options import check_count
from hvsm.sklearn.inputs import label_names, labels_of, texts_of


class KeywordVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into dense rows of length 1, or 0 where no top word has a vector.

    Each phrase lends its `neighbors` nearest words, and the `top_words` best by TF-RF are summed,
    each weighted by its score. `label_pull` moves a word's vector towards the labels that use it;
    0 leaves the vectors as they are. `vectors`, `tagger` and `stop_words` are those of
    `Index.create`. Without y, IDF stands in for RF; `transform` never sees a label.
    """

    def __init__(
        self,
        *,
        vectors: str | os.PathLike[str] = "corpus",
        top_words: int = 1200,
        neighbors: int = NEIGHBORS,
        label_pull: float = 2.0,
        tagger: str = "builtin",
        stop_words: StopWords = "default",
    ) -> None:
        self.vectors, self.top_words, self.neighbors = vectors, top_words, neighbors
        self.label_pull, self.tagger, self.stop_words = label_pull, tagger, stop_words

    def fit(self, X: Any, y: Any = None) -> Self:
        self._check_parameters()
        texts = texts_of(X)
        if not texts:
            raise InputError("X is empty; give at least one text.")
        labels = [()] * len(texts) if y is None else label_names(labels_of(y, len(texts))[1])
        start = starting_model(tagger=self.tagger, stop_words=self.stop_words, vectors=self.vectors)
        self.space_ = KeywordSpace.learn(in_language_of(start, texts[:200]), texts, labels)
        self._n_features_out = self.space_.width
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        self._check_parameters()
        ranked = self.space_.rank(texts_of(X), self.neighbors)
        return self.space_.embed(ranked, self.top_words, self.label_pull)

    def _check_parameters(self) -> None:
        check_count("top_words", self.top_words)
        check_neighbors(self.neighbors)
        pull: Any = self.label_pull
        if not isinstance(pull, Real) or not 0 <= float(pull) < math.inf:
            raise InputError(f"label_pull must be a number, at least 0; it is {pull!r:.40}.")
        if not isinstance(self.vectors, str | os.PathLike) or self.vectors == "none":
            raise InputError("vectors must be corpus, builtin, hf:MODEL, spacy:NAME or a path.")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags

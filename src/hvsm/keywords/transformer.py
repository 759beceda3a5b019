"""Step 5: a document as the normalised sum of its top words' vectors, for scikit-learn."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hvsm import vectors as word_vectors
from hvsm.analysis import Analysis, StopWords
from hvsm.arrays import Array, Floats, Keys
from hvsm.errors import InputError
from hvsm.keywords.phrases import candidates
from hvsm.keywords.scoring import NEIGHBORS, neighbors_of, relevance_of, score_words
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.query.options import check_count, check_texts
from hvsm.space.counts import Block, Counts
from hvsm.vectors import Vocabulary

_BLOCK_TEXTS = 2048


class KeywordVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into dense rows of length 1, or 0 where no word has a vector.

    `fit` learns RF from the labels, or IDF without any; `transform` never sees a label. `vectors`,
    `tagger` and `stop_words` are those of `Index.create`. Each phrase lends its `neighbors` nearest
    words, and the `top_words` best are summed, each weighted by its score.
    """

    def __init__(
        self,
        *,
        vectors: str | os.PathLike[str] = word_vectors.CORPUS,
        top_words: int = 1200,
        neighbors: int = NEIGHBORS,
        tagger: str = "builtin",
        stop_words: StopWords = "default",
    ) -> None:
        self.vectors, self.top_words, self.neighbors = vectors, top_words, neighbors
        self.tagger, self.stop_words = tagger, stop_words

    def fit(self, X: Iterable[str], y: Iterable[Any] | None = None) -> Self:
        """`y` has a label, a list of labels or a row of an indicator matrix for each text."""
        texts = check_texts(X)
        labels = [()] * len(texts) if y is None else _label_sets(y)
        if not texts or len(labels) != len(texts):
            raise InputError(
                f"There are {len(texts):,} texts and {len(labels):,} labels; give at least one "
                "text, and a label for each or for none."
            )
        model = Model.start(Analysis.choose(tagger=self.tagger, stop_words=self.stop_words), "log")
        analyzer = model.analyzer
        meta, arrays = word_vectors.start(os.fspath(self.vectors), analyzer)

        def block(rows: list[int], counts: Counts) -> Block:
            return Block(counts.matrix(), [labels[row] for row in rows])

        rows = range(len(texts))
        blocks = list(analyzer.map_counts(block, rows, texts.__getitem__, batch_size=_BLOCK_TEXTS))
        model = model.recount(lambda: blocks)
        meta, arrays = word_vectors.refresh(
            meta, arrays, analyzer, texts, len(texts), weigh=partial(relevance_of, model)
        )
        self.model_ = model.with_part(VECTORS, Part(meta, arrays))
        self._n_features_out = meta["width"]
        return self

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        model, texts = self.model_, check_texts(X)
        top_words = check_count("top_words", self.top_words)
        search = neighbors_of(model, self.neighbors)
        rows = np.zeros((len(texts), self._n_features_out), np.float32)
        scored = score_words(model, candidates(model.analyzer, texts), search)
        for row, (_, stems, scores) in enumerate(scored):
            rows[row] = document_vector(search.vocabulary, stems, scores, top_words)
        return rows

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "model_" in state:
            state["model_"] = replace(state["model_"])  # A copy without its loaded tagger.
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def document_vector(vocabulary: Vocabulary, stems: Keys, scores: Floats, top_words: int) -> Floats:
    """The weighted sum of the first stems that have a vector, at length 1 or 0."""
    entries = vocabulary.stems.find(stems)
    top = np.flatnonzero(entries < len(vocabulary.stems))[:top_words]
    total: Floats = scores[top] @ vocabulary.matrix[entries[top]].astype(np.float64)
    return total / (np.linalg.norm(total) or 1.0)


def _label_sets(y: Any) -> list[tuple[str, ...]]:
    if getattr(y, "ndim", 1) == 2:
        y = y.toarray() if hasattr(y, "toarray") else np.asarray(y)
        y = y[:, 0] if y.shape[1] == 1 else [np.flatnonzero(row).tolist() for row in y]
    return [
        tuple(set(map(str, own))) if isinstance(own, list | tuple | set) else (str(own),)
        for own in y
    ]

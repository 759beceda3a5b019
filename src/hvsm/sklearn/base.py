"""What both estimators share: a model counted from texts, held in memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from hvsm.analysis import Dimensions, StopWords
from hvsm.compiled import Result
from hvsm.errors import InputError
from hvsm.indexer.creation import in_language_of, starting_model
from hvsm.model import Model, Part, Settings
from hvsm.model.model import VECTORS
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Block, Counts, TermMatrix
from hvsm.space.terms import dimension_of
from hvsm.space.weights import WEIGHTINGS
from hvsm.vectors import Choice, refresh

_BATCH_TEXTS = 512


class TextEstimator(BaseEstimator):  # type: ignore[misc]
    alpha: Alpha | None
    weighting: str
    tf: str
    dimensions: Dimensions
    stop_words: StopWords
    tagger: str
    language: str | None
    model_: Model

    def _learn(
        self,
        texts: list[str],
        labels: list[tuple[str, ...]],
        settings: Settings,
        job: str,
        vectors: Choice,
    ) -> tuple[list[Counts], TermMatrix]:
        """Set `model_` from the texts, and give their counts: in batches, and as one matrix.

        Without `alpha`, the starting weights are those of `job`.
        """
        if self.weighting not in WEIGHTINGS:
            raise InputError(
                f"Unknown weighting {self.weighting!r}; choose one of {', '.join(WEIGHTINGS)}."
            )
        model = starting_model(
            tagger=self.tagger,
            dimensions=self.dimensions,
            stop_words=self.stop_words,
            tf=self.tf,
            vectors=vectors,
            language=self.language,
        )
        model = in_language_of(model, texts)
        model.scoring("classify", self.alpha)  # Refuses a bad α before the work.
        parts = list(map_counts(model, lambda _, counts: counts, texts))
        matrix = Counts.join(parts).matrix()
        if not np.isin(dimension_of(matrix.terms.keys), model.frequency.word_dimensions).any():
            raise InputError("X has no word to learn from; give texts with more than stop words.")
        if part := model.parts.get(VECTORS):
            learned = refresh(part.meta, part.arrays, model.analyzer, texts)
            model = model.with_part(VECTORS, Part(*learned))
        settings = replace(settings, weighting=self.weighting)
        model = replace(model, settings=settings).recount(lambda: [Block(matrix, labels)])
        scoring = model.scoring(job, self.alpha)
        alpha = dict(zip(model.dimensions, scoring.alpha + scoring.dense_alpha, strict=True))
        self.model_ = replace(model, settings=replace(settings, alpha={"classify": alpha}))
        return parts, matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy of the model leaves its tagger behind; the next process loads its own."""
        state = super().__getstate__()
        return {key: replace(v) if isinstance(v, Model) else v for key, v in state.items()}


def map_counts(
    model: Model, work: Callable[[list[str], Counts], Result], texts: list[str]
) -> Iterator[Result]:
    return model.analyzer.map_counts(work, texts, str, batch_size=_BATCH_TEXTS)

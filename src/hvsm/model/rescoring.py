"""The final order of a store's candidates, for a store that does not score exactly itself."""

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.model.comparison import compare
from hvsm.model.model import Model
from hvsm.model.queries import Queries
from hvsm.space.counts import Counts


def rescored(
    model: Model,
    queries: Queries,
    query: int,
    counts: Counts,
    dense: Array | None,
    ties: Array,
    k: int,
) -> tuple[Integers, Floats]:
    """The best k of the documents, and their exact scores. Of equals, the larger tie comes first.

    The documents must include the best `queries.scoring.depth(k)` by words.
    """
    scoring, comparison = queries.scoring, compare(model, queries, query, counts, dense)
    scores = comparison.scores
    if window := scoring.window_for(k):
        by_words = np.bincount(comparison.rows, comparison.parts, len(scores)) + comparison.bonuses
        outside = _best_first(by_words, ties)[window:]
        scores[outside], scores[by_words <= 0] = by_words[outside], 0
    order = _best_first(-scores if scoring.is_distance else scores, ties)
    order = (order if scoring.is_distance else order[scores[order] > 0])[:k]
    return order, scores[order]


def _best_first(scores: Floats, ties: Array) -> Integers:
    return np.lexsort((ties, scores.astype(np.float32)))[::-1]

"""How like the labelled documents a text is, which the shares of a vote cannot tell."""

import numpy as np

from hvsm.arrays import Floats
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.terms import MAX_DIMENSIONS, dimension_of
from hvsm.stores.protocol import Ranking


def support_of(model: Model, counts: Counts, ranking: Ranking) -> Floats:
    """Each query's similarity to its nearest neighbour, lowered if many of its words are new.

    Function words alone can bring a text about anything fairly near. A close neighbour is beyond
    that doubt, and may be newer than the model's list of words.
    """
    starts = ranking.bounds[:-1]
    nearest: Floats = np.append(ranking.scores, 0.0)[starts] * (ranking.bounds[1:] > starts)
    return nearest * (1 - _novelty(model, counts) * (1 - nearest))


def _novelty(model: Model, counts: Counts) -> Floats:
    """The part of each text's content words that the model lacks, beyond what is usual."""
    dimensions, summary = list(model.frequency.word_dimensions), model.summary
    is_word = np.zeros(MAX_DIMENSIONS, bool)
    is_word[dimensions] = True
    entries, known = np.flatnonzero(is_word[dimension_of(counts.keys)]), model.weights.terms
    rows = counts.bounds.searchsorted(entries, "right") - 1
    new = np.bincount(rows, known.find(counts.keys[entries]) == len(known), len(counts))
    words = np.maximum(np.bincount(rows, minlength=len(counts)), 1)
    # The more distinct words a corpus has for its size, the more new ones its next text brings.
    distinct = sum(summary.vocabulary[dimension] for dimension in dimensions)
    usual = distinct / max(summary.documents * summary.mean_length, 1)
    return np.maximum(new / words - usual, 0)

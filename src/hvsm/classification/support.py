"""How like the labelled documents a text is, which the shares of a vote cannot tell."""

import numpy as np

from hvsm.arrays import Floats
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.terms import MAX_DIMENSIONS, dimension_of
from hvsm.stores.protocol import Ranking

# The least support before a fit, in a corpus whose texts bring no new words.
_LEAST_SHORT, _LEAST_LONG = 0.32, 0.15
_MOST_NOVELTY = 0.8


def starting_least_support(model: Model) -> float:
    """Where texts share few words, as in a small corpus, even a right neighbour is far."""
    least = _LEAST_SHORT if model.summary.has_short_texts else _LEAST_LONG
    return least * (1 - _usual_novelty(model))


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
    is_word = np.zeros(MAX_DIMENSIONS, bool)
    is_word[list(model.frequency.word_dimensions)] = True
    entries, known = np.flatnonzero(is_word[dimension_of(counts.keys)]), model.weights.terms
    rows = counts.bounds.searchsorted(entries, "right") - 1
    new = np.bincount(rows, known.find(counts.keys[entries]) == len(known), len(counts))
    words = np.maximum(np.bincount(rows, minlength=len(counts)), 1)
    return np.maximum(new / words - _usual_novelty(model), 0)


def _usual_novelty(model: Model) -> float:
    """The more distinct words a corpus has for its size, the more new ones its next text brings."""
    summary = model.summary
    distinct = sum(summary.vocabulary[own] for own in model.frequency.word_dimensions)
    return min(distinct / max(summary.documents * summary.mean_length, 1), _MOST_NOVELTY)

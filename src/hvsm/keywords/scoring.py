"""Step 4: words and phrases scored by TF-RF, or by TF-IDF where there are no labels."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from weakref import WeakKeyDictionary

import numpy as np

from hvsm.arrays import Array, Floats, Keys
from hvsm.errors import InputError
from hvsm.keywords.nearest import NearestWords, padded
from hvsm.keywords.phrases import Candidates, Phrase, in_batches
from hvsm.keywords.vocabulary import Words, positions_of, vocabulary_of
from hvsm.model import Model
from hvsm.query.options import check_count
from hvsm.space.terms import dimension_of

NEIGHBORS = 3
MAX_NEIGHBORS = 100
# A neighbour counts as share · cosine^power of a use of the word itself.
NEIGHBOR_SHARE = 0.25
COSINE_POWER = 6.0
# The weights of a phrase's words add up, and are divided by its length to this power.
LENGTH_POWER = 0.5
_BATCH_PHRASES = 1_000_000

Weigh = Callable[[Keys], Array]

_searches: WeakKeyDictionary[Model, NearestWords] = WeakKeyDictionary()


def check_neighbors(k: int) -> int:
    if check_count("neighbors", k, least=0) > MAX_NEIGHBORS:
        raise InputError(f"A phrase can have {MAX_NEIGHBORS} neighbours, not {k:,}; ask for fewer.")
    return int(k)


def nearest_words(model: Model, words: Words, k: int) -> NearestWords:
    """The model's search for k neighbours, with what earlier calls have cached."""
    search, vocabulary = _searches.get(model), vocabulary_of(model, words)
    if search is None or search.k != min(k, len(vocabulary.common)):
        search = _searches[model] = NearestWords(vocabulary, k)
    return search


def relevance_of(model: Model, stems: Keys) -> Array:
    """Each stem's RF, or its IDF where the index has fewer than two labels."""
    relevance: Array = model.weights.relevance[positions_of(model, stems)]
    return relevance


def dampen(frequencies: Array) -> Floats:
    return np.log2(1.0 + frequencies, dtype=np.float64)


def score_phrases(
    counts: Mapping[Phrase, float], weigh: Weigh, curve: Callable[[Array], Array] = dampen
) -> Iterator[tuple[Phrase, float]]:
    """The phrases from best to worst. Of equals, the earlier comes first."""
    phrases = list(counts)
    stems = padded(phrases)
    weights = np.zeros(stems.shape)
    weights[stems != 0] = weigh(stems[stems != 0])
    scores = curve(np.fromiter(counts.values(), float, len(phrases))) * weights.sum(axis=1)
    scores /= np.count_nonzero(stems, axis=1) ** LENGTH_POWER
    return ((phrases[at], float(scores[at])) for at in np.argsort(-scores, kind="stable"))


def substitute(
    texts: Sequence[Mapping[Phrase, int]], search: NearestWords
) -> Iterator[tuple[Keys, Floats]]:
    """For each text's phrases, the stems that stand for them, sorted, and how often each does."""
    rows = {phrase: row for row, phrase in enumerate(dict.fromkeys(chain.from_iterable(texts)))}
    own, nearest = padded(list(rows)), search.of(list(rows))
    others = search.vocabulary.stems.keys[nearest["entry"]]
    is_new = (others[:, :, None] != own[:, None]).all(axis=2)
    stems = np.hstack([own, others])
    lent = NEIGHBOR_SHARE * nearest["cosine"].astype(np.float64) ** COSINE_POWER
    shares = np.hstack([own != 0, is_new * lent])
    for counts in texts:
        used = np.fromiter(map(rows.__getitem__, counts), np.int64, len(counts))
        uses = shares[used] * np.fromiter(counts.values(), float, len(counts))[:, None]
        distinct, found = np.unique(stems[used][uses > 0], return_inverse=True)
        yield distinct, np.bincount(found, uses[uses > 0], len(distinct)).astype(np.float64)


def score_words(
    model: Model, texts: Iterable[Candidates], search: NearestWords
) -> Iterator[tuple[Candidates, Keys, Floats]]:
    """Each text's own words and their neighbours, from best to worst, with their scores."""
    relevance = model.weights.relevance
    is_word = dimension_of(model.weights.terms.keys) == 0
    least = relevance[np.append(is_word, True)].min()
    sized = ((len(text.counts) + len(text.stems) // 8, text) for text in texts)
    for batch in in_batches(sized, _BATCH_PHRASES):
        substitutes = substitute([text.counts for text in batch], search)
        for text, (stems, frequencies) in zip(batch, substitutes, strict=True):
            positions = positions_of(model, stems)
            weights = relevance[positions]
            # IDF is highest for a word that neither the index nor the text uses; that is no merit.
            unknown = np.flatnonzero(positions == len(relevance) - 1)
            weights[unknown[~np.isin(stems[unknown], text.stems)]] = least
            scores = dampen(frequencies) * weights
            order = np.argsort(-scores, kind="stable")
            yield text, stems[order], scores[order]

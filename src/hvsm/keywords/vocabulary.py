"""The words that a model knows: their weights, and a vector for each."""

from collections.abc import Callable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from hvsm.analysis.settings import EXACT, WORD
from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Keys, row_of_entries
from hvsm.model import Model
from hvsm.space.terms import dimension_of, stem_keys
from hvsm.vectors.learning import least_common
from hvsm.vectors.stems import StemEncoder
from hvsm.vectors.vocabulary import Vocabulary, pack, quantised

Words = Callable[[], Sequence[WordList]]

_MOST_ENCODED = 30_000

_vocabularies: WeakKeyDictionary[Model, Vocabulary] = WeakKeyDictionary()


def positions_of(model: Model, stems: Keys) -> Array:
    """Where the model's weights have each stem, in the dimension that holds it most often."""
    weights, names = model.weights, model.analysis.dimensions
    if names[0] == WORD:
        return weights.terms.find(stems)
    found = np.array([weights.terms.find(stems | np.uint64(n)) for n in range(len(names))])
    commonest: Array = found[weights.idf[found].argmin(axis=0), np.arange(len(stems))]
    return commonest


def holders_of(model: Model, stems: Keys) -> Array:
    """How many documents had each stem at the last recount; 1 stands for none too."""
    rarity = model.weights.idf[positions_of(model, stems)]
    holders: Array = np.rint((1 + model.summary.documents) / np.exp(rarity))
    return holders


def vocabulary_of(model: Model, words: Words) -> Vocabulary:
    """A set of word vectors has its own. An encoder of texts is given the corpus's words."""
    if isinstance(model.encoder, StemEncoder):
        return model.encoder.vocabulary
    if model not in _vocabularies:
        _vocabularies[model] = _encoded(model, WordList.union(words()).words())
    return _vocabularies[model]


def _encoded(model: Model, words: list[str]) -> Vocabulary:
    """The stems of two documents or more, each as it is most often spelled."""
    analyzer = model.analyzer
    words = [word for word in words if word not in analyzer.tagger.stop_words]
    stems = stem_keys(analyzer.tagger.stems(words))
    holders = holders_of(model, stems)
    shared = np.flatnonzero(holders > 1)
    words, stems, holders = [words[at] for at in shared], stems[shared], holders[shared]
    lengths = np.array(list(map(len, words)))
    order = np.lexsort((lengths, _rarity_as_spelled(model, words), -holders))
    kept = order[np.sort(np.unique(stems[order], return_index=True)[1])][:_MOST_ENCODED]
    words = [words[at] for at in kept]
    common = np.count_nonzero(holders[kept] >= least_common(model.summary.documents))
    matrix = quantised(model.embed(analyzer.count(words))[0])
    return Vocabulary.from_arrays(pack(words, stems[kept], matrix, int(common)))


def _rarity_as_spelled(model: Model, words: list[str]) -> Array:
    names, weights = model.analysis.dimensions, model.weights
    rarity = np.full(len(words), weights.idf[-1])
    if EXACT in names:
        counts = model.analyzer.count(words)
        exact = np.flatnonzero(dimension_of(counts.keys) == names.index(EXACT))
        found = weights.terms.find(counts.keys[exact])
        rarity[row_of_entries(counts.bounds)[exact]] = weights.idf[found]
    return rarity

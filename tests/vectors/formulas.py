"""The dense dimensions of word vectors, written out over dictionaries."""

import math

import numpy as np

from hvsm.analysis import Analysis, Analyzer
from tests.formulas import Corpus

TAGGER = Analyzer(Analysis()).tagger


def stem_of(word):
    return TAGGER.stems([word])[0]


def by_stem(vectors):
    """Unit vectors; the first word with a stem stands for all, and function words have none."""
    table = {}
    for word, vector in vectors.items():
        if word not in TAGGER.stop_words:
            table.setdefault(stem_of(word), vector / np.linalg.norm(vector))
    return table


class DenseCorpus(Corpus):
    def __init__(self, index, documents, vectors, alpha, tf="smart"):
        super().__init__(index, documents, tf, alpha)
        self.table = by_stem(vectors)

    def dense(self, frequencies, weight):
        """For each dense dimension that has any: α times its sparse length, and its direction."""
        found = {}
        for name, alpha in self.alpha.items():
            own = [term for term in frequencies if f"{term[0]}_vector" == name]
            if known := [term for term in own if term[1] in self.table]:
                total = sum(frequencies[t] * self.idf(t) * self.table[t[1]] for t in known)
                length = math.hypot(*(frequencies[term] * weight(term) for term in own))
                found[name] = alpha * length, total / np.linalg.norm(total)
        return found

    def product(self, one, other, weight):
        sparse = self.dot(*({t: x * weight(t) for t, x in own.items()} for own in (one, other)))
        ours, theirs = self.dense(one, weight), self.dense(other, weight)
        pairs = ((*ours[name], *theirs[name]) for name in ours.keys() & theirs.keys())
        return sparse + sum(a * b * max(u @ v, 0) for a, u, b, v in pairs)

    def similar(self, text, measure="cosine", weight=None):
        query, weight, scores = self.vector(text), weight or self.idf, {}
        for id_, own in self.vectors.items():
            if product := self.product(query, own, weight):
                ours, theirs = self.product(query, query, weight), self.product(own, own, weight)
                scores[id_] = {
                    "dot": product,
                    "cosine": product / math.sqrt(ours * theirs),
                    "euclidean": math.sqrt(max(ours + theirs - 2 * product, 0)),
                }[measure]
        return scores

    def search_by_vectors(self, text):
        """A document's dense vectors have length 1 in a search."""
        query, scores = self.dense(self.vector(text), self.idf), {}
        for id_, own in self.vectors.items():
            theirs = self.dense(own, self.idf)
            scores[id_] = sum(
                self.alpha[name] * length * max(direction @ theirs[name][1], 0)
                for name, (length, direction) in query.items()
                if name in theirs
            )
        return {id_: score for id_, score in scores.items() if score}

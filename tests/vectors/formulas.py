"""Dense dimensions and feedback, written out over dictionaries.

A dense dimension's coordinates are the terms (its name, axis), so every measure stays as it is.
"""

import math
from collections import Counter

import numpy as np
import Stemmer

from tests.formulas import Corpus

stem_of = Stemmer.Stemmer("english").stemWord


def by_stem(vectors, index):
    """Unit vectors; the first word with a stem stands for all, and stop words have none."""
    stop_words, table = index.store.read(lambda now: now.model).analyzer.tagger.stop_words, {}
    for word, vector in vectors.items():
        if word not in stop_words:
            table.setdefault(stem_of(word), vector / np.linalg.norm(vector))
    return table


class DenseCorpus(Corpus):
    def __init__(self, index, documents, vectors, alpha, tf="smart"):
        super().__init__(index, documents, tf, alpha)
        self.table = by_stem(vectors, index)

    def extended(self, frequencies, weight):
        """The weighted terms, and for each dimension a dense twin of the same length."""
        vector = {term: value * weight(term) for term, value in frequencies.items()}
        for dimension in {dimension for dimension, _ in frequencies} - {"phrase"}:
            own = [term for term in frequencies if term[0] == dimension]
            known = [term for term in own if term[1] in self.table]
            if known:
                total = sum(frequencies[t] * self.idf(t) * self.table[t[1]] for t in known)
                total *= math.hypot(*(vector[term] for term in own)) / np.linalg.norm(total)
                vector |= {(f"{dimension}_vector", axis): x for axis, x in enumerate(total)}
        return vector

    def similar(self, text, measure="cosine", weight=None):
        query = self.extended(self.vector(text), weight or self.idf)
        documents = {i: self.extended(own, weight or self.idf) for i, own in self.vectors.items()}
        return {
            id_: self.measure(measure, query, vector)
            for id_, vector in documents.items()
            if self.dot(query, vector) > 0
        }

    def search(self, text, slope=0.6):
        return self.search_for(self.vector(text), slope)

    def search_for(self, frequencies, slope=0.6):
        query = self.extended(frequencies, self.idf)
        # The pivot counts a dense dimension at its twin's length, even where it is empty.
        shares = {name: self.share((name, "")) for name, _ in self.holders}
        squares = (shares[t[0]] * x**2 for own in self.vectors.values() for t, x in own.items())
        pivot = math.sqrt(sum(squares) / len(self.vectors))
        documents = {id_: self.extended(own, lambda _: 1) for id_, own in self.vectors.items()}
        return {
            id_: self.dot(query, own) / ((1 - slope) * pivot + slope * self.dot(own, own) ** 0.5)
            for id_, own in documents.items()
            if self.dot(query, own) > 0
        }

    def share(self, term):
        return self.square(term) + self.square((f"{term[0]}_vector", term[1]))

    def length(self, frequencies):
        squares = (self.share(t) * (x * self.idf(t)) ** 2 for t, x in frequencies.items())
        return math.sqrt(sum(squares))

    def expanded(self, text, terms, among=None):
        query, lent = self.vector(text), Counter()
        first = Counter({i: x for i, x in self.search(text).items() if not among or i in among})
        for id_, score in first.most_common(10):
            for term, value in self.vectors[id_].items():
                lent[term] += score**4 * value / self.length(self.vectors[id_])
        heaviest = sorted(lent, key=lambda term: -round(self.length({term: lent[term]}), 12))
        lent = {term: lent[term] for term in heaviest[:terms]}
        scale = self.length(query) / self.length(lent)
        return self.search_for(Counter(query) + Counter({t: x * scale for t, x in lent.items()}))

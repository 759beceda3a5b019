"""The papers' formulas written out plainly, over dictionaries. Tags and stems come from hvsm."""

import math
from collections import Counter
from copy import copy

from hvsm.analysis import Analysis, Analyzer

STARTING_ALPHA = {
    "word": 1.0, "noun": 0.4, "adjective": 0.4, "phrase": 0.4,
    "verb": 0.2, "adverb": 0.1, "other": 0.1,
}  # fmt: skip
SEARCH_ALPHA = STARTING_ALPHA | {"noun": 0.6, "phrase": 0.6}
_TAGGER = Analyzer(Analysis()).tagger


def _stem(word):
    return _TAGGER.stems([word])[0]


def counts_of(index, text):
    """{(dimension, stem): count} for the default seven dimensions."""
    counts, last = Counter(), None
    for token in index.analyze(text):
        if not token.is_stop:
            stem = _stem(token.text.lower())
            counts["word", stem] += 1
            counts[token.dimension, stem] += 1
            if last and all(t.dimension in ("noun", "adjective") for t in (last, token)):
                between = text[last.start + len(last.text) : token.start]
                if between in (" ", "-"):
                    counts["phrase", f"{_stem(last.text.lower())} {stem}"] += 1
        last = None if token.is_stop else token
    return counts


def frequencies(counts, scheme):
    words = sum(count for (dimension, _), count in counts.items() if dimension == "word")
    curve = {
        "binary": lambda count: 1,
        "count": lambda count: count,
        "nominal": lambda count: count / words,
        "log": lambda count: 1 + math.log(count),
        "smart": lambda count: 1 + math.log(1 + math.log(count)),
    }[scheme]
    return {term: curve(count) for term, count in counts.items()}


class Corpus:
    def __init__(self, index, documents, tf="smart", alpha=None):
        self.index, self.tf, self.alpha = index, tf, alpha or STARTING_ALPHA
        self.labels = {document.id: document.labels for document in documents}
        self.vectors = {document.id: self.vector(document.text) for document in documents}
        self.holders = Counter(term for vector in self.vectors.values() for term in vector)

    def vector(self, text):
        return frequencies(counts_of(self.index, text), self.tf)

    def idf(self, term):
        return math.log((1 + len(self.vectors)) / max(self.holders[term], 1))

    def divergence(self, term):
        """For a corpus with one label on each document."""
        sizes = Counter(label for (label,) in self.labels.values())
        prior = {label: size / sizes.total() for label, size in sizes.items()}

        def of(found):
            shares = {x: (found[x] + 2 * prior[x]) / (found.total() + 2) for x in prior}
            return math.sqrt(max(sum(p * math.log(p / prior[x]) for x, p in shares.items()), 0))

        if self.holders[term] < 2:
            return sum(prior[label] * of(Counter([label])) for label in prior)
        found = Counter(self.labels[id_][0] for id_, own in self.vectors.items() if term in own)
        return max(of(found), 1e-3)

    def square(self, term):
        return self.alpha.get(term[0], 0) ** 2

    def dot(self, one, other):
        return sum(self.square(term) * value * other.get(term, 0) for term, value in one.items())

    def measure(self, name, one, other):
        differences = {t: abs(one.get(t, 0) - other.get(t, 0)) for t in {*one, *other}}
        if name == "euclidean":
            return math.sqrt(self.dot(differences, differences))
        if name == "cityblock":
            return sum(self.square(term) * value for term, value in differences.items())
        lengths = math.sqrt(self.dot(one, one) * self.dot(other, other)) if name == "cosine" else 1
        return self.dot(one, other) / lengths

    def similar(self, text, measure="cosine", weight=None):
        def weighted(vector):
            return {term: value * (weight or self.idf)(term) for term, value in vector.items()}

        query = weighted(self.vector(text))
        return {
            id_: self.measure(measure, query, weighted(vector))
            for id_, vector in self.vectors.items()
            if self.dot(query, vector)
        }

    def search(self, text, slope=0.6):
        if self.alpha is STARTING_ALPHA:
            searcher = copy(self)
            searcher.alpha = SEARCH_ALPHA
            return searcher.search(text, slope)
        query = {term: value * self.idf(term) for term, value in self.vector(text).items()}
        squares = {id_: self.dot(vector, vector) for id_, vector in self.vectors.items()}
        pivot = math.sqrt(sum(squares.values()) / len(squares))
        return {
            id_: self.dot(query, vector) / ((1 - slope) * pivot + slope * math.sqrt(squares[id_]))
            for id_, vector in self.vectors.items()
            if self.dot(query, vector)
        }

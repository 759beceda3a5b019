"""The papers' formulas written out plainly, over dictionaries. Tags and stems come from hvsm."""

import math
from collections import Counter
from itertools import pairwise

from hvsm.analysis import Analysis, Analyzer

STARTING_ALPHA = {
    "word": 1.0, "noun": 0.4, "adjective": 0.4, "phrase": 0.4,
    "verb": 0.2, "adverb": 0.1, "other": 0.1,
}  # fmt: skip
SEARCH_ALPHA = dict.fromkeys(["noun", "verb", "adjective", "adverb", "other", "pair"], 0.35) | {
    "word": 1.0, "exact": 0.3, "function": 1.0, "coverage": 1.0,
}  # fmt: skip
K1, SLOPE = 1.5, 0.6
_TAGGER = Analyzer(Analysis()).tagger


def _stem(word):
    return _TAGGER.stems([word])[0]


def counts_of(index, text):
    """{(dimension, stem): count} for the default dimensions. The only names are as in five-set."""
    counts, last, earlier, before = Counter(), None, [], []
    for token in index.analyze(text):
        word = token.text.lower()
        stem = _stem(word)
        between = last and text[last.start + len(last.text) : token.start]
        if token.is_stop:
            counts["function", stem] += 1
        else:
            counts.update([("word", stem), (token.dimension, stem), ("exact", word)])
        counts.update(("pair", f"{other} {stem}") for other in before)
        tags = [own.dimension for own in (last, token) if own and not own.is_stop]
        if between in (" ", "-") and len(tags) == 2 and set(tags) <= {"noun", "adjective"}:
            counts["phrase", f"{before[0]} {stem}"] += 1
        names = [_stem(f"{last.text}-{word}".lower())] if between == "-" else []
        for name in names:
            counts.update([("word", name), ("exact", f"{last.text}-{word}".lower())])
            counts.update(("pair", f"{other} {name}") for other in earlier)
        last, earlier, before = token, before, [stem, *names]
    return counts


def length_of(counts):
    """The number of content words."""
    groups = ("noun", "verb", "adjective", "adverb", "other")
    return sum(count for (dimension, _), count in counts.items() if dimension in groups)


def frequencies(counts, scheme):
    words = max(length_of(counts), 1)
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
        self.counts = {document.id: counts_of(index, document.text) for document in documents}
        self.labels = {document.id: document.labels for document in documents}
        self.vectors = {id_: frequencies(counts, tf) for id_, counts in self.counts.items()}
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

    def search(self, text):
        """For a query without names, operators, typos, or function words that carry it."""
        alpha = SEARCH_ALPHA if self.alpha is STARTING_ALPHA else self.alpha
        tokens, shares = self.index.analyze(text), Counter(counts_of(self.index, text))
        for one, other in set(pairwise((_stem(t.text.lower()), t.is_stop) for t in tokens)):
            shares["pair", f"{one[0]} {other[0]}"] *= (1, 0.2, 0)[one[1] + other[1]]
        boosts = {
            term: alpha.get(term[0], 0) ** 2 * share * self.idf(term)
            for term, share in shares.items()
            if term[0] != "function"
        }
        words = [token.text.lower() for token in tokens if not token.is_stop]
        held = [word for word in words if self.holders["word", _stem(word)]]
        stems = [("word", _stem(word)) for word in held]
        spelled = [("exact", word) for word in held if self.holders["exact", word]]
        bonus = alpha.get("coverage", 0) ** 2 * (K1 + 1) * sum(boosts.values()) * (len(words) <= 5)
        mean, scores = sum(map(length_of, self.counts.values())) / len(self.counts), {}
        for id_, counts in self.counts.items():
            half = K1 * (1 - SLOPE + SLOPE * max(length_of(counts), 1) / max(mean, 1))
            score = sum(b * (K1 + 1) * counts[t] / (counts[t] + half) for t, b in boosts.items())
            has_all = bool(stems) and all(counts[term] for term in stems)
            tiers = (has_all and len(tokens) > 1) + (has_all and all(counts[t] for t in spelled))
            scores |= {id_: score + tiers * bonus} if score else {}
        return scores

"""A batch of weighted queries as query DSL, for hvsm to send or for the user to."""

from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Floats, Integers, Keys, row_of_entries
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER, Filters, Rules, Term, any_of, by_vector, by_words
from hvsm.model import Model, Queries
from hvsm.model.queries import EXCLUDED, PREFERRED, REQUIRED, WANTED
from hvsm.space.terms import STEM_MASK, TermSet, dimension_of
from hvsm.stores.server.encoding import features_of

# Servers take 1,024 clauses or more. The rest are for filters; if those need more, this is halved.
MAX_TERMS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerRequest:
    """A search to send yourself: POST `body` to `/{index}/_search`.

    `query` is the clause alone. Both stay valid through writes. `note` is None where `_score` is
    hvsm's score to within 0.2%; otherwise it says how they differ.
    """

    index: str
    body: Json
    query: Json
    note: str | None = None


class Clauses:
    """An entry is the position of one term of one query in `queries`."""

    def __init__(
        self, engine: str, model: Model, queries: Queries, filters: Filters, *, is_brief: bool
    ) -> None:
        """`is_brief` allows a rougher estimate in fewer clauses."""
        self.queries, self.filters, self.max_terms = queries, filters, MAX_TERMS
        self._engine, self._model, self._scoring = engine, model, queries.scoring
        self._paths = term_fields(model)
        keys = queries.keys
        if queries.constraints:
            keys = np.append(keys, queries.constraints.keys)
        self._names = model.analyzer.names(queries.texts, keys)
        scales = self._scoring.scales(queries.sizes)
        boosts = queries.boosts * scales.repeat(np.diff(queries.bounds))
        is_estimate = not self._scoring.saturation and not self._scoring.is_distance
        self._boosts = _folded(model, queries, boosts) if is_estimate and is_brief else boosts

    def heaviest(self, query: int, count: int) -> Json:
        """A search for the query's `count` heaviest terms alone."""
        entries = self._heaviest_first(self._entries(query))[:count]
        return self._part(query, entries, Rules(self.filters), 1)

    def parts(self, query: int) -> tuple[list[Json], bool]:
        """The query as few searches as a server takes, and whether they keep its constraints.

        Each part is scaled up to stand for the whole: the score is the mean of theirs.
        """
        entries, rules = self._entries(query), self._rules(query)
        is_ruled = 2 * rules.clause_count <= self.max_terms
        rules = rules if is_ruled else Rules(self.filters)
        count = -(-len(entries) // (self.max_terms - rules.clause_count))
        if count > 1:
            entries = self._heaviest_first(entries)
        parts = [self._part(query, entries[first::count], rules, count) for first in range(count)]
        return parts, is_ruled

    def nearest(self, query: int, count: int, has_knn: bool) -> list[Json]:
        """A search for each dense dimension that counts."""
        assert self.queries.dense is not None
        rules = self._rules(query)
        filters = rules.filters if rules.clause_count <= self.max_terms else self.filters
        columns = (
            self._model.dense_dimensions,
            self._scoring.dense_alpha,
            self.queries.dense[:, query],
        )
        return [
            by_vector(self._engine, name, vector, count, filters, has_knn)
            for name, alpha, vector in zip(*columns, strict=True)
            if alpha and vector.any()
        ]

    def request(self, index: str, query: int, k: int, offset: int, is_final: bool) -> ServerRequest:
        """`is_final` says that all postings were made under the model's mean length."""
        entries, rules, notes = self._heaviest_first(self._entries(query)), self._rules(query), []
        room = max(MAX_TERMS - rules.clause_count, 1)
        if len(entries) > room:
            notes.append(
                f"The query has {len(entries):,} terms and this request has {room:,} of them, so "
                "it ranks by a partial sum; hvsm sends them all, in several requests."
            )
        if not self._scoring.saturation:
            notes.append("_score is an estimate, by which hvsm picks the documents that it scores.")
        elif not is_final:
            notes.append(
                "Documents written under another mean length score a little differently, until "
                "the next rebuild; hvsm corrects that afterwards."
            )
        if self._scoring.is_dense:
            notes.append(
                "This request leaves out the dense dimensions, which hvsm adds afterwards."
            )
        if self._scoring.is_distance:
            notes.append("The nearest document has the largest _score, which is not the distance.")
        clause = self._part(query, entries[:room], rules, 1)
        body = {"query": clause, "from": offset, "size": k, "sort": ORDER, "track_scores": True}
        return ServerRequest(index=index, body=body, query=clause, note=" ".join(notes) or None)

    def _entries(self, query: int) -> Integers:
        first, end = self.queries.bounds[query : query + 2]
        entries: Integers = first + np.flatnonzero(self._boosts[first:end])
        return entries

    def _heaviest_first(self, entries: Integers) -> Integers:
        """Terms that the model does not know match little: they go last."""
        terms = self._model.weights.terms
        is_unknown = terms.find(self.queries.keys[entries]) == len(terms)
        return entries[np.lexsort((-self._boosts[entries], is_unknown))]

    def _part(self, query: int, entries: Integers, rules: Rules, scale: int) -> Json:
        queries = self.queries
        keys = queries.keys[entries]
        terms = self._terms(keys, self._boosts[entries] * scale, queries.frequencies[entries])
        is_flat = False
        if rules.bonuses and queries.constraints:
            scored = set(keys.tolist())
            groups = queries.constraints.of(query, WANTED)
            is_flat = any(scored.issuperset(group.tolist()) for group in groups)
        size = float(queries.sizes[query])
        return by_words(self._engine, self._scoring, terms, size, rules, is_flat)

    def _terms(self, keys: Keys, boosts: Floats, frequencies: Floats) -> list[Term]:
        paths = map(self._paths.__getitem__, dimension_of(keys).tolist())
        features = features_of(keys, self._names)
        return list(zip(paths, features, boosts.tolist(), frequencies.tolist(), strict=True))

    def _rules(self, query: int) -> Rules:
        constraints = self.queries.constraints
        if not constraints:
            return Rules(self.filters)
        first, end = constraints.bounds[query : query + 2].tolist()
        ones = np.ones(end - first)
        terms = self._terms(constraints.keys[first:end], ones, ones)
        places = constraints.kinds[first:end].tolist(), constraints.groups[first:end].tolist()
        groups: dict[tuple[int, int], list[Term]] = {}
        for kind, group, term in zip(*places, terms, strict=True):
            groups.setdefault((kind, group), []).append(term)

        def of(kind: int) -> list[Json]:
            return [any_of(self._engine, own) for key, own in groups.items() if key[0] == kind]

        added = {"filter": of(REQUIRED), "must_not": of(EXCLUDED)}
        filters = {name: [*self.filters.get(name, ()), *own] for name, own in added.items()}
        for_all, for_spelling = constraints.bonuses[query].tolist()
        bonuses = _bonus(of(PREFERRED), for_spelling, [])
        if wanted := of(WANTED):
            bonuses = _bonus(wanted, for_all, bonuses)
        return Rules({name: own for name, own in filters.items() if own}, bonuses, end - first)


def term_fields(model: Model) -> list[str]:
    return [fields.path(fields.TERMS, name) for name in model.analysis.dimensions]


def _bonus(groups: list[Json], bonus: float, further: list[Json]) -> list[Json]:
    if not groups:
        return []
    meeting = groups[0] if len(groups) == 1 else {"bool": {"filter": groups}}
    earned = {"constant_score": {"filter": meeting, "boost": bonus}}
    return [{"bool": {"must": earned, "should": further}} if further else earned]


def _folded(model: Model, queries: Queries, boosts: Floats) -> Floats:
    """Each part of speech's boost moved to its word, which spares an estimate half its clauses."""
    dimensions, groups = dimension_of(queries.keys), model.frequency.word_dimensions
    words = np.flatnonzero(dimensions == 0)
    if 0 in groups or not queries.scoring.is_default or not len(words):
        return boosts
    places = (queries.keys & STEM_MASK) | row_of_entries(queries.bounds).view(
        np.uint64
    ) & ~STEM_MASK
    known, positions = TermSet.numbering(places[words])
    entry_of = np.full(len(known) + 1, -1)
    entry_of[positions] = words
    targets = np.where(np.isin(dimensions, groups), entry_of[known.find(places)], -1)
    targets = np.where(targets < 0, np.arange(len(boosts)), targets)
    return np.bincount(targets, boosts, len(boosts)).astype(np.float64)

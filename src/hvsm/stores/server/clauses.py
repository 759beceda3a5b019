"""A batch of weighted queries as query DSL, for hvsm to send or for the user to."""

from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.mappings import fields
from hvsm.mappings.filtering import filter_clauses
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import ORDER, Composer
from hvsm.model import Model, Queries
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Selection
from hvsm.stores.server.catalog import Generation
from hvsm.stores.server.encoding import dense_dimensions

# Servers take 1,024 clauses or more. The rest are for filters; if those need more, this is halved.
MAX_TERMS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class ServerRequest:
    """A search to send yourself: POST `body` to `/{index}/_search`.

    `query` is the clause alone. Both hold for the generation `index` only, which the next recount
    removes. `note` is None where `_score` is hvsm's score to within 0.2%; otherwise it says how
    they differ.
    """

    index: str
    body: Json
    query: Json
    note: str | None = None


class Clauses:
    """An entry is the position of one term of one query in `queries`."""

    def __init__(
        self, generation: Generation, model: Model, queries: Queries, selection: Selection
    ) -> None:
        self.generation, self.model = generation, model
        self.queries, self.selection = queries, selection
        scoring = queries.scoring
        self._composer = Composer(
            generation.engine, model.dimensions, scoring, filters_of(selection)
        )
        shares = dict(zip(model.dimensions, scoring.alpha, strict=True))
        self.dense_dimensions = [name for name in dense_dimensions(model) if shares[name]]
        self._scales = scoring.query_scales(queries.sizes)
        self._boosts = queries.boosts * self._scales.repeat(np.diff(queries.bounds))
        self._features = fields.features(queries.keys)
        self._dimensions = dimension_of(queries.keys)

    def entries(self, query: int) -> Integers:
        """Heaviest first. Terms that the model does not know match little: they go last."""
        entries = np.arange(*self.queries.bounds[query : query + 2])
        terms = self.model.weights.terms
        is_unknown = terms.find(self.queries.keys[entries]) == len(terms)
        return entries[np.lexsort((-self._boosts[entries], is_unknown))]

    def dense(self, query: int) -> dict[str, Array]:
        """The query's dense vectors that count, each times its α² and the query's scale."""
        if self.queries.dense is None:
            return {}
        names = dense_dimensions(self.model)
        shares = self.queries.scoring.squared_alpha[-len(names) :, None] * self._scales[query]
        vectors = (self.queries.dense[:, query] * shares).astype(np.float32)
        return {name: vector for name, vector in zip(names, vectors, strict=True) if vector.any()}

    def whole(self, query: int) -> Json:
        return self.part(query, slice(*self.queries.bounds[query : query + 2]), self.dense(query))

    def part(
        self, query: int, entries: Integers | slice, dense: dict[str, Array], scale: int = 1
    ) -> Json:
        queries = self.queries
        columns = (self._dimensions, self._features, self._boosts, queries.frequencies)
        dimensions, features, boosts, frequencies = (column[entries] for column in columns)
        terms = self._composer.terms(dimensions, features, boosts * scale, frequencies)
        return self._composer.query(terms, float(queries.sizes[query]), dense)

    def nearest(self, query: int, count: int) -> list[Json]:
        return self._composer.nearest(self.dense(query), count)

    def request(self, query: int, k: int, offset: int, *, reads_vectors: bool) -> ServerRequest:
        entries, dense, notes = self.entries(query), self.dense(query), []
        if len(entries) > MAX_TERMS:
            notes.append(
                f"The query has {len(entries):,} terms and this request has {MAX_TERMS:,} of them, "
                "so it ranks by a partial sum; hvsm sends them all, in several requests."
            )
        if dense and not reads_vectors:
            notes.append(
                "This request leaves out the dense dimensions, which hvsm adds afterwards."
            )
            dense = {}
        if self.queries.scoring.is_distance:
            notes.append("The nearest document has the largest _score, which is not the distance.")
        clause = self.part(query, entries[:MAX_TERMS], dense)
        body = {"query": clause, "from": offset, "size": k, "sort": ORDER, "track_scores": True}
        note = " ".join(notes) or None
        return ServerRequest(index=self.generation.name, body=body, query=clause, note=note)


def filters_of(selection: Selection) -> Json:
    return filter_clauses(
        selection.conditions, selection.raw, labelled_only=selection.labelled_only
    )

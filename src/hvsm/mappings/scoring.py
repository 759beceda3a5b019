"""A weighted query as query DSL, such that `_score` is the measure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hvsm.arrays import Array, Floats, Keys
from hvsm.mappings import fields, scripts
from hvsm.mappings.schema import Json
from hvsm.space.measures import Scoring
from hvsm.space.terms import dimension_of

# Ties fall as in the embedded store, whatever the shards.
ORDER = [{"_score": "desc"}, {fields.TIE: "desc"}]


@dataclass(frozen=True, slots=True)
class Composer:
    """Writes the queries of one scoring and one selection, for one engine."""

    engine: str
    dimensions: Sequence[str]
    scoring: Scoring
    filters: Mapping[str, list[Any]]

    def query(
        self,
        keys: Keys,
        boosts: Floats,
        frequencies: Floats,
        size: float,
        dense: Mapping[str, Array],
    ) -> Json:
        """`boosts` and the `dense` vectors hold every factor that is the query's own.

        With `dense`, a script reads every selected document. A distance scores as `scripts.gap_of`
        describes.
        """
        scoring = self.scoring
        matching: Json = {"should": self._terms(keys, boosts, frequencies), **self.filters}
        if dense:
            matching["filter"] = self.filters.get("filter") or [{"match_all": {}}]
        elif self.filters:
            matching["minimum_should_match"] = 1
        overlap = {"bool": matching}
        if scoring.measure == "dot" and not dense:
            return overlap
        if scoring.is_default and not dense:
            factor = {"field": f"{fields.SCALES}.{scoring.job}"}
            return {"function_score": {"query": overlap, "field_value_factor": factor}}
        return _scripted(overlap, scripts.MEASURE, self._parameters(size, dense))

    def nearest(self, dimension: str, unit: Array, count: int) -> Json:
        """Elasticsearch's approximate neighbours in one dense dimension."""
        field = f"{fields.NEIGHBORS}.{dimension}"
        query = {"field": field, "query_vector": unit, "num_candidates": count, "similarity": 1e-6}
        return {"knn": query | ({"filter": {"bool": dict(self.filters)}} if self.filters else {})}

    def _terms(self, keys: Keys, boosts: Floats, frequencies: Floats) -> list[Json]:
        paths = [f"{fields.TERMS}.{name}" for name in self.dimensions]
        own_paths = [paths[number] for number in dimension_of(keys).tolist()]
        terms = zip(own_paths, fields.features(keys), boosts.tolist(), strict=True)
        if self.scoring.measure == "cityblock":
            return [
                _scripted(
                    self._term(path, feature, 1.0),
                    scripts.SMALLER,
                    {"weight": boost, "frequency": frequency},
                )
                for (path, feature, boost), frequency in zip(
                    terms, frequencies.tolist(), strict=True
                )
            ]
        if self.engine == fields.OPENSEARCH:
            return [self._term(*term) for term in terms]
        vectors: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for path, feature, boost in terms:
            vectors[path][feature] = boost
        return [
            {"sparse_vector": {"field": path, "query_vector": vector, "prune": False}}
            for path, vector in vectors.items()
        ]

    def _term(self, path: str, feature: str, boost: float) -> Json:
        if self.engine == fields.ELASTICSEARCH:
            return {"term": {path: {"value": feature, "boost": boost}}}
        return {"rank_feature": {"field": f"{path}.{feature}", "linear": {}, "boost": boost}}

    def _parameters(self, size: float, dense: Mapping[str, Array]) -> Json:
        scoring = self.scoring
        norms = f"{fields.NORMS}.{fields.norm_name(scoring.norm)}"
        shares = zip(self.dimensions, scoring.squared_alpha.tolist(), strict=True)
        used = {f"{norms}.{name}": share for name, share in shares if share}
        is_dot = scoring.measure == "dot"
        return {
            "norms": list(used),
            "squared_alpha": list(used.values()),
            "dense": [
                {"field": f"{fields.VECTORS}.{name}", "norm": f"{norms}.{name}", "query": vector}
                for name, vector in ((name, vector.tolist()) for name, vector in dense.items())
            ],
            "is_distance": scoring.is_distance,
            "query_size": size,
            "base": 1.0 if is_dot else (1 - scoring.slope) * scoring.pivot,
            "slope": 0.0 if is_dot else scoring.slope,
        }


def _scripted(query: Json, source: str, parameters: Json) -> Json:
    return {"script_score": {"query": query, "script": {"source": source, "params": parameters}}}

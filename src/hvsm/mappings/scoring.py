"""A weighted query as query DSL, such that `_score` is the measure.

A posting holds the term frequency times the document's inverse norm for classify. So classify is a
plain sum of clauses, the form that Lucene scores fastest; every other score multiplies that sum by
a factor stored with the document, or by one that a script works out.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.mappings import fields, scripts
from hvsm.mappings.schema import Json
from hvsm.space.scoring import Scoring

# Ties fall as in the embedded store, whatever the shards.
ORDER = [{"_score": "desc"}, {fields.TIE: "desc"}]
_LEAST_SCORE = 1e-37

Term = tuple[str, str, float, float]  # field, feature, boost, frequency


@dataclass(frozen=True, slots=True)
class Composer:
    """Writes the queries of one scoring and one selection, for one engine."""

    engine: str
    dimensions: Sequence[str]
    scoring: Scoring
    filters: Mapping[str, list[Any]]

    def terms(
        self, dimensions: Array, features: Array, boosts: Floats, frequencies: Floats
    ) -> list[Term]:
        """`boosts` hold every factor that is the query's own."""
        paths = [f"{fields.TERMS}.{name}" for name in self.dimensions]
        own_paths = map(paths.__getitem__, dimensions.tolist())
        columns = (features.tolist(), boosts.tolist(), frequencies.tolist())
        return list(zip(own_paths, *columns, strict=True))

    def query(self, terms: Sequence[Term], size: float, dense: Mapping[str, Array]) -> Json:
        """With `dense` vectors, a script reads every selected document.

        A distance scores as `scripts.gap_of` describes.
        """
        if not terms and not dense:
            return {"match_none": {}}
        scoring = self.scoring
        matching: Json = {"should": self._clauses(terms), **self.filters}
        if dense:
            matching["filter"] = self.filters.get("filter") or [{"match_all": {}}]
        elif "filter" in matching:
            matching["minimum_should_match"] = 1
        overlap = {"bool": matching}
        if dense or not (scoring.is_default or scoring.measure == "dot"):
            scripted = _scripted(overlap, scripts.MEASURE, self._parameters(size, dense))
            if dense:
                scripted["script_score"]["min_score"] = _LEAST_SCORE
            return scripted
        if scoring.job == fields.POSTINGS_JOB:
            return overlap
        factor = f"{fields.SCALES}.{scoring.job if scoring.is_default else fields.UNSCALED}"
        return {"function_score": {"query": overlap, "field_value_factor": {"field": factor}}}

    def nearest(self, dense: Mapping[str, Array], count: int) -> list[Json]:
        """Approximate neighbours in each dense dimension. Only Elasticsearch has a graph."""
        if self.engine != fields.ELASTICSEARCH:
            return []
        shared: Json = {"k": count, "num_candidates": count}
        if self.filters:
            shared["filter"] = {"bool": dict(self.filters)}
        units = {name: vector / np.linalg.norm(vector) for name, vector in dense.items()}
        return [
            {"knn": {"field": f"{fields.NEIGHBORS}.{name}", "query_vector": unit, **shared}}
            for name, unit in units.items()
        ]

    def _clauses(self, terms: Sequence[Term]) -> list[Json]:
        if self.scoring.measure == "cityblock":
            return [
                _scripted(
                    self._linear([(path, feature, 1.0, frequency)])[0],
                    scripts.SMALLER,
                    {"weight": boost, "frequency": frequency},
                )
                for path, feature, boost, frequency in terms
            ]
        return self._linear(terms)

    def _linear(self, terms: Sequence[Term]) -> list[Json]:
        if self.engine == fields.OPENSEARCH:
            return [
                {"rank_feature": {"field": f"{path}.{feature}", "linear": {}, "boost": boost}}
                for path, feature, boost, _ in terms
            ]
        vectors: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for path, feature, boost, _ in terms:
            vectors[path][feature] = boost
        return [
            {"sparse_vector": {"field": path, "query_vector": vector, "prune": False}}
            for path, vector in vectors.items()
        ]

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
            "is_scaled": scoring.measure != "cityblock",
            "is_distance": scoring.is_distance,
            "query_size": size,
            "base": 1.0 if is_dot else (1 - scoring.slope) * scoring.pivot,
            "slope": 0.0 if is_dot else scoring.slope,
        }


def _scripted(query: Json, source: str, parameters: Json) -> Json:
    return {"script_score": {"query": query, "script": {"source": source, "params": parameters}}}

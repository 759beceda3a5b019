"""A weighted query as query DSL.

A posting is a term's coordinate for search, so search is a plain sum of clauses: the form in which
Lucene can skip documents. For the other jobs that sum is multiplied by a stored factor, or by one
that a script works out, which gives an estimate of the score.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hvsm.arrays import Array
from hvsm.mappings import fields, scripts
from hvsm.mappings.schema import Json
from hvsm.space.dense import quantised
from hvsm.space.scoring import Scoring

# Ties fall as in the embedded store, whatever the shards.
ORDER = [{"_score": "desc"}, {fields.path(fields.MARK): "desc"}]
_LEAST_SCORE = 1e-30

Term = tuple[str, str, float, float]  # field, feature, boost, frequency
Filters = Mapping[str, list[Json]]  # the `filter` and `must_not` of a bool query


@dataclass(slots=True)
class Rules:
    """A query's constraints as clauses. A document that matches a bonus clause gains its boost."""

    filters: Filters
    bonuses: list[Json] = field(default_factory=list)
    clause_count: int = 0


def any_of(engine: str, terms: Sequence[Term]) -> Json:
    """Matches the documents that hold any of the terms."""
    clauses = linear(engine, terms)
    return clauses[0] if len(clauses) == 1 else {"bool": {"should": clauses}}


def linear(engine: str, terms: Sequence[Term]) -> list[Json]:
    """Clauses whose scores add up to Σ boost · posting."""
    if engine == fields.OPENSEARCH:
        return [
            {"rank_feature": {"field": f"{path}.{feature}", "linear": {}, "boost": boost}}
            for path, feature, boost, _ in terms
        ]
    vectors: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for path, feature, boost, _ in terms:
        vector = vectors[path]
        vector[feature] = vector.get(feature, 0.0) + boost
    return [
        {"sparse_vector": {"field": path, "query_vector": vector, "prune": False}}
        for path, vector in vectors.items()
    ]


def by_words(
    engine: str, scoring: Scoring, terms: Sequence[Term], size: float, rules: Rules, is_flat: bool
) -> Json:
    """The boosts hold every factor that is the query's own. A distance scores as `nearness`.

    `is_flat` says that every document that earns a bonus also holds one of the terms.
    """
    if not terms:
        return {"match_none": {}}
    clauses = _smaller(engine, terms) if scoring.measure == "cityblock" else linear(engine, terms)
    if rules.bonuses and not is_flat:
        matching: Json = {"must": {"bool": {"should": clauses}}, "should": rules.bonuses}
    else:
        matching = {"should": clauses + rules.bonuses}
        if "filter" in rules.filters:
            matching["minimum_should_match"] = 1
    overlap = {"bool": matching | dict(rules.filters)}
    if scoring.saturation:
        return overlap
    if not scoring.is_default and scoring.measure != "dot":
        return _scripted(overlap, scripts.MEASURE, _parameters(scoring, size))
    factor = fields.path(
        fields.SCALES, scoring.job.name if scoring.is_default else fields.FREQUENCY
    )
    return {"function_score": {"query": overlap, "field_value_factor": {"field": factor}}}


def nearness(gaps: Array, query_sizes: Array) -> Array:
    """What the script makes of a gap, so that the smallest gap has the largest score."""
    scores: Array = 1 / (1 + gaps / query_sizes)
    return scores


def by_vector(
    engine: str, dimension: str, vector: Array, count: int, filters: Filters, has_knn: bool
) -> Json:
    """Puts the `count` documents nearest in a dense dimension first."""
    small, selected = quantised(vector).tolist(), {"bool": dict(filters)}
    if not has_knn:
        parameters = {"field": fields.path(fields.VECTORS, dimension), "query": small}
        scripted = _scripted(selected, scripts.COSINE, parameters)
        scripted["script_score"]["min_score"] = _LEAST_SCORE
        return scripted
    path, shared = fields.path(fields.KNN, dimension), {"k": count, "filter": selected}
    if engine == fields.OPENSEARCH:
        return {"knn": {path: {"vector": small, **shared}}}
    return {"knn": {"field": path, "query_vector": small, "num_candidates": count, **shared}}


def _smaller(engine: str, terms: Sequence[Term]) -> list[Json]:
    return [
        _scripted(
            linear(engine, [(path, feature, 1.0, frequency)])[0],
            scripts.SMALLER,
            {"weight": boost, "frequency": frequency},
        )
        for path, feature, boost, frequency in terms
    ]


def _parameters(scoring: Scoring, size: float) -> Json:
    shares = scoring.squared_alpha.copy()
    if not scoring.is_distance:
        np.add.at(shares, scoring.source_numbers, scoring.squared_dense_alpha)
    return {
        "first_byte": 4 * scoring.norm * len(shares),
        "shares": shares.tolist(),
        "is_scaled": scoring.measure != "cityblock",
        "is_distance": scoring.is_distance,
        "query_size": size,
    }


def _scripted(query: Json, source: str, parameters: Json) -> Json:
    return {"script_score": {"query": query, "script": {"source": source, "params": parameters}}}

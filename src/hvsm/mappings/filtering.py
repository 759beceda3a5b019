"""Conditions as query DSL. Values go into `terms` and `range`, where nothing parses them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hvsm.filters import DATE, Condition, Span, Value
from hvsm.mappings import fields
from hvsm.mappings.schema import Json

_MOST_TERMS = 65_536  # index.max_terms_count


def filter_clauses(
    conditions: Sequence[Condition], raw: Mapping[str, Any] | None, *, labelled_only: bool
) -> dict[str, list[Any]]:
    """The `filter` and `must_not` of a bool query; empty ones are left out."""
    clauses: defaultdict[str, list[Any]] = defaultdict(list)
    for condition in conditions:
        options = list(_options(condition))
        clauses["must_not" if condition.is_negated else "filter"].append(
            {"bool": {"should": options}} if options else {"match_none": {}}
        )
    if raw is not None:
        clauses["filter"].append(dict(raw))
    if labelled_only:
        # Where every document has a label, this costs nothing.
        clauses["must_not"].append({"term": {fields.UNLABELLED: True}})
    return dict(clauses)


def facet_value(kind: str, value: Value) -> Value | int:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return int(value) if kind == DATE else value


def _options(condition: Condition) -> Iterator[Json]:
    exact: defaultdict[str, list[Any]] = defaultdict(list)
    for span in condition.spans:
        field = f"{fields.FACETS}.{span.kind}.{fields.escaped(condition.field)}"
        if isinstance(span.low, str) and span.low == span.high:
            exact[field].append(facet_value(span.kind, span.low))
        else:
            yield {"range": {field: _bounds(span)}}
    for field, values in exact.items():
        for start in range(0, len(values), _MOST_TERMS):
            yield {"terms": {field: values[start : start + _MOST_TERMS]}}


def _bounds(span: Span) -> Json:
    bounds: Json = {"format": "epoch_millis"} if span.kind == DATE else {}
    if span.low is not None:
        bounds["gte" if span.includes_low else "gt"] = facet_value(span.kind, span.low)
    if span.high is not None:
        bounds["lte" if span.includes_high else "lt"] = facet_value(span.kind, span.high)
    return bounds

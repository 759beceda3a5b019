"""Conditions as query DSL. Values go into `terms` and `range`, where nothing parses them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from hvsm.errors import InputError
from hvsm.facets import BOOLEAN, DATE, KEYWORD, NUMBER, NUMERAL, Value
from hvsm.filters import Condition, Span
from hvsm.mappings import fields

Json = dict[str, Any]

FACET_TYPES: dict[str, Json] = {
    KEYWORD: {"type": "keyword"},
    NUMBER: {"type": "double"},
    NUMERAL: {"type": "double"},
    # Without the format, OpenSearch reads a short negative number as a year.
    DATE: {"type": "date", "format": "epoch_millis||strict_date_optional_time"},
    BOOLEAN: {"type": "boolean"},
}
_WHOLE_TYPES = ("long", "integer", "short", "byte", "unsigned_long")
_KIND_OF_TYPE = {
    **dict.fromkeys(("keyword", "constant_keyword", "wildcard", "ip", "version"), KEYWORD),
    **dict.fromkeys((*_WHOLE_TYPES, "double", "float", "half_float", "scaled_float"), NUMBER),
    **dict.fromkeys(("date", "date_nanos"), DATE),
    "boolean": BOOLEAN,
}
_HOW_TO_WRITE = {
    KEYWORD: "text, which a range of numbers or dates cannot compare",
    NUMBER: "numbers; write one as 1234.5",
    DATE: "dates; write one as 2024-01-31",
    BOOLEAN: "true and false; write one of those",
}
_MOST_TERMS = 65_536  # index.max_terms_count


def facet_clause(condition: Condition) -> Json:
    """Matches where one of hvsm's facet fields is in a span. Negating is the caller's part."""
    name = fields.escaped(condition.field)
    return _any_of((f"{fields.FACETS}.{span.kind}.{name}", span) for span in condition.spans)


def typed_clause(condition: Condition, field: str, field_type: str) -> Json:
    """As `facet_clause`, for a field that someone else has mapped as `field_type`."""
    kind = _KIND_OF_TYPE.get(field_type)
    if kind is None:
        raise InputError(
            f"Cannot filter by {condition.field!r}, which is mapped as {field_type}; use a "
            "keyword, number, date or boolean field, or give query DSL as the filter."
        )
    spans = [span for span in condition.spans if span.kind == kind]
    if len(spans) < len(condition.values):
        raise InputError(
            f"Cannot compare {condition.field!r} with {', '.join(condition.values)!r:.80}: it "
            f"holds {_HOW_TO_WRITE[kind]}."
        )
    return _any_of((field, span) for span in spans)


def filter_clauses(
    conditions: Sequence[Condition],
    raw: Mapping[str, Any] | None,
    *,
    clause_of: Callable[[Condition], Json] = facet_clause,
) -> dict[str, list[Any]]:
    """The `filter` and `must_not` of a bool query; empty ones are left out."""
    clauses: defaultdict[str, list[Any]] = defaultdict(list)
    for condition in conditions:
        clauses["must_not" if condition.is_negated else "filter"].append(clause_of(condition))
    if raw is not None:
        clauses["filter"].append(dict(raw))
    return dict(clauses)


def facet_value(kind: str, value: Value) -> Value:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return int(value) if kind == DATE else value


def _any_of(spans: Iterable[tuple[str, Span]]) -> Json:
    options = list(_options(spans))
    if len(options) > 1:
        return {"bool": {"should": options}}
    return options[0] if options else {"match_none": {}}


def _options(spans: Iterable[tuple[str, Span]]) -> Iterator[Json]:
    exact: defaultdict[str, list[Any]] = defaultdict(list)
    for field, span in spans:
        if span.low is None and span.high is None:
            yield {"exists": {"field": field}}
        elif span.low is not None and span.low == span.high and span.kind != DATE:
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

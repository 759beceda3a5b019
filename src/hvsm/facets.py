"""How metadata and labels are read for filtering, the same in both stores.

A facet is one typed value of a field. Types are read from the values, so the CSV cell "2020" and
the JSON number 2020 filter alike.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

Value = str | float
Scalar = str | float | bool

KEYWORD, NUMBER, DATE, BOOLEAN = "keyword", "number", "date", "boolean"
# A text such as "3.10" or "007": a range takes it for a number, but it equals only itself.
NUMERAL = "numeral"
KINDS = (KEYWORD, NUMBER, NUMERAL, DATE, BOOLEAN)
LABEL_FIELD, METADATA_LABEL_FIELD = "label", "metadata.label"
LARGEST_WHOLE = 2**53  # Up to here, a float holds every whole number.
BOOKKEEPING = "_hvsm"  # The metadata that hvsm itself puts on documents.

_FILTERED_BOOKKEEPING = {
    key: f"{BOOKKEEPING}.{key}" for key in ("source", "stamp", "count", "start")
}
_LONGEST_KEYWORD = 256
_SCALARS = frozenset({str, int, float, bool})
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.0+)?")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}(?:-[0-9]{2}|[-/][0-9]{2}[-/][0-9]{2}(?:[T ].{2,30})?)")


def facets(metadata: Mapping[str, Any]) -> Iterator[tuple[str, str, Value]]:
    """(field, kind, value) for every value."""
    for field, scalar in scalars(metadata):
        for kind, value in typed(scalar):
            yield field, kind, value


def label_facets(labels: Sequence[str]) -> Iterator[tuple[str, str, Value]]:
    return ((LABEL_FIELD, *facet) for label in labels for facet in typed_label(label))


def scalars(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Scalar]]:
    """(field, value). Nested objects give dotted fields, and a list repeats its field."""
    for name, value in metadata.items():
        field = prefix + name
        if type(value) in _SCALARS:
            yield METADATA_LABEL_FIELD if field == LABEL_FIELD else field, value
        elif field == BOOKKEEPING and isinstance(value, dict):
            for key, own_field in _FILTERED_BOOKKEEPING.items():
                if type(value.get(key)) in _SCALARS:
                    yield own_field, value[key]
        elif isinstance(value, Mapping):
            yield from scalars(value, field + ".")
        elif isinstance(value, list | tuple):
            for member in value:
                yield from scalars({name: member}, prefix)
        elif value is not None:
            yield from scalars({name: as_stored(value)}, prefix)


def as_stored(value: Any) -> Any:
    """A date, a NumPy value or the like, as it comes back from an index."""
    return orjson.loads(orjson.dumps(value, default=str, option=orjson.OPT_SERIALIZE_NUMPY))


def typed(value: Scalar) -> tuple[tuple[str, Value], ...]:
    """The (kind, value) pairs under which a metadata value is found."""
    if type(value) is float:
        return ((NUMBER, value + 0.0),) if math.isfinite(value) else ()
    if type(value) is int and abs(value) < LARGEST_WHOLE:
        return ((NUMBER, float(value)),)
    text = str(value).strip()
    if _WHOLE.fullmatch(text):
        return ((NUMBER, float(text) + 0.0),)
    if text.lower() in ("true", "false"):
        return ((BOOLEAN, text.lower()),)
    if moments := period(text):
        return ((DATE, moments[0]),)
    return typed_label(text)


def typed_label(text: str) -> tuple[tuple[str, Value], ...]:
    """A label equals only itself: 1 is not 1.0."""
    if _NUMBER.fullmatch(text):
        return (KEYWORD, keyword(text)), (NUMERAL, float(text) + 0.0)
    return ((KEYWORD, keyword(text)),)


def keyword(text: str) -> str:
    """The form in which texts are compared. It is short enough to be a server's term."""
    text = unicodedata.normalize("NFC", text.strip())
    if len(text) > _LONGEST_KEYWORD:
        return text[:_LONGEST_KEYWORD] + xxh3_64_hexdigest(text.encode(errors="replace"))
    return text


def number(text: str) -> float | None:
    """What the text says, if it is a number. One that fits a server's `long` stays exact."""
    if not _NUMBER.fullmatch(text):
        return None
    is_long = text.lstrip("+-").isdigit() and abs(int(text)) < 2**63
    return int(text) if is_long else float(text) + 0.0


def period(text: str) -> tuple[float, float] | None:
    """The first and last millisecond of an ISO month, day or time. Without a zone it is UTC."""
    if not _DATE.fullmatch(text):
        return None
    is_month, is_day = len(text) == len("2020-01"), len(text) == len("2020-01-01")
    try:
        start = datetime.fromisoformat(text + "-01" if is_month else text.replace("/", "-"))
        start = start.replace(tzinfo=start.tzinfo or UTC)
        end = start + (timedelta(days=1) if is_day else timedelta(milliseconds=1))
        if is_month:
            end = (start + timedelta(days=31)).replace(day=1)
    except (ValueError, OverflowError):
        return None
    return float(round(start.timestamp() * 1000)), float(round(end.timestamp() * 1000) - 1)

"""What `--where` means, once for both stores.

A document's metadata becomes typed facets, and a condition becomes spans over them. Types are read
from the values, so a CSV cell "2020" and the JSON number 2020 filter alike.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from xxhash import xxh3_64_hexdigest

from hvsm.errors import InputError

Where = str | Sequence[str] | Mapping[str, Any]
Value = str | float

KEYWORD, NUMBER, DATE, BOOLEAN = "keyword", "number", "date", "boolean"
LABEL_FIELD = "label"
_LONGEST_KEYWORD = 256
_CONDITION = re.compile(r"(.+?)(!=|>=|<=|==|=|>|<)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}(?:-[0-9]{2}|[-/][0-9]{2}[-/][0-9]{2}(?:[T ].{2,30})?)")
# As in 1,000, $5, 20%, 01/02/2024, 1.2.2024 or 5 Jan 2024: as text, these sort in the wrong order.
_FORMATTED = re.compile(r"\d[,/' ]|[$€£¥%]|\d[.-]\w+[.-]\d")


@dataclass(frozen=True, slots=True)
class Span:
    """Values of one kind from `low` to `high`; None is unbounded.

    Keywords and booleans are strings, numbers are floats, dates are milliseconds since 1970.
    """

    kind: str
    low: Value | None
    high: Value | None
    includes_low: bool = True
    includes_high: bool = True


@dataclass(frozen=True, slots=True)
class Condition:
    """Holds where a facet of the field lies in any span or, if negated, where none does."""

    field: str
    spans: tuple[Span, ...]
    is_negated: bool = False


def facets(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str, Value]]:
    """(field, kind, value) for every value. Nested objects give dotted fields; lists repeat one."""
    for name, value in metadata.items():
        field = prefix + name
        if isinstance(value, Mapping):
            yield from facets(value, field + ".")
        elif isinstance(value, list | tuple):
            for member in value:
                yield from facets({name: member}, prefix)
        elif value is not None:
            text = _text(value)
            yield (field, *_exact(text))
            if _NUMBER.fullmatch(text):
                yield field, NUMBER, float(text) + 0.0
            elif period := _period(text):
                yield field, DATE, period[0]
                yield field, NUMBER, float(text[:4])  # So that date>=2020 means what it says.


def label_facets(labels: Sequence[str]) -> Iterator[tuple[str, str, Value]]:
    return ((LABEL_FIELD, *_exact(label)) for label in labels)


def parse_where(where: Where) -> tuple[Condition, ...]:
    """Conditions that must all hold, from "year>=2020", a list of those, or {field: value}.

    In a mapping, a list of values means any of them.
    """
    if isinstance(where, Mapping):
        return tuple(
            Condition(field, tuple(span for value in _listed(values) for span in _equal_to(value)))
            for field, values in where.items()
        )
    return tuple(map(_parse, _listed(where)))


def incomparable(condition: Condition) -> tuple[Condition, ...]:
    """Conditions for the documents whose value a range of numbers or dates cannot place.

    Empty for any other condition.
    """
    if len(condition.spans) != 1 or (kind := condition.spans[0].kind) not in (NUMBER, DATE):
        return ()
    return (
        Condition(condition.field, (Span(KEYWORD, "", None, includes_low=False),)),
        Condition(condition.field, (Span(kind, None, None),), is_negated=True),
    )


def _listed(value: Any) -> Sequence[Any]:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


def _parse(expression: str) -> Condition:
    found = _CONDITION.fullmatch(expression) if isinstance(expression, str) else None
    if not found or not found[3].strip():
        raise InputError(
            f"Cannot read the condition {expression!r}; write FIELD=VALUE, or use !=, <, <=, > or "
            ">=, as in year>=2020 (quote it in a shell)."
        )
    field, operator, text = (part.strip() for part in found.groups())
    if operator in ("=", "==", "!="):
        return Condition(field, _equal_to(text), operator == "!=")
    inclusive, is_floor = "=" in operator, ">" in operator
    kind = KEYWORD
    bound: Value = text
    if _NUMBER.fullmatch(text):
        kind, bound = NUMBER, float(text) + 0.0
    elif period := _period(text):
        # A day is a period: <= reaches its end, and > starts after it.
        kind, bound = DATE, period[inclusive != is_floor]
    elif _FORMATTED.search(text):
        raise InputError(
            f"Cannot tell what {text!r} means in {expression!r}; write a number as 1234.5, and a "
            "date as 2024-01-31."
        )
    span = (
        Span(kind, bound, None, inclusive) if is_floor else Span(kind, None, bound, True, inclusive)
    )
    return Condition(field, (span,))


def _equal_to(value: Any) -> tuple[Span, ...]:
    if value is None or isinstance(value, Mapping):
        raise InputError(
            f"Cannot filter by the value {value!r}; give a string, number, date or boolean, or "
            'write a range as "year>=2020".'
        )
    text = _text(value)
    kind, exact = _exact(text)
    period = _period(text)
    return (Span(kind, exact, exact), *([Span(DATE, *period)] if period else []))


def _text(value: Any) -> str:
    return str(value).strip()


def _exact(text: str) -> tuple[str, str]:
    """The form in which equal values are the same: 1.50 is 1.5, yet 007 is not 7."""
    if text.lower() in ("true", "false"):
        return BOOLEAN, text.lower()
    if len(text) > _LONGEST_KEYWORD:
        return KEYWORD, text[:_LONGEST_KEYWORD] + xxh3_64_hexdigest(text.encode(errors="replace"))
    if "." in text and "e" not in text.lower() and _NUMBER.fullmatch(text):
        return KEYWORD, text.rstrip("0").removesuffix(".") or "0"
    return KEYWORD, text


def _period(text: str) -> tuple[float, float] | None:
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

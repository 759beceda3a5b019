"""What `--where` means, once for both stores: a condition becomes spans over a field's facets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hvsm.errors import InputError
from hvsm.facets import (
    BOOKKEEPING,
    BOOLEAN,
    DATE,
    KEYWORD,
    KINDS,
    NUMBER,
    NUMERAL,
    Value,
    as_stored,
    keyword,
    number,
    period,
)

Where = str | Sequence[str] | Mapping[str, Any]


_MOST_CONDITIONS = 256  # A server takes 1,024 clauses in a query.
_OPERATORS = {
    **{operator: operator for operator in ("=", "!=", "<", "<=", ">", ">=")},
    **{"==": "=", "<>": "!=", "=>": ">=", "=<": "<=", "in": "=", "not in": "!="},
}
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_OPERATOR = re.compile(r"(?:!=|[=<>])[=<>!]*|(?<=\s)(?:not )?in(?=\s*[(\[])", re.IGNORECASE)
_MEMBER = re.compile(r"""\s*+("[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’|[^,"'“‘][^,]*+)\s*+(?:,|\Z)""")
_CODE = re.compile(r"\+|-?0[0-9]|[0-9]+[eE][0-9]")  # +49, 007 and 12e3 are not 49, 7 and 12000.
_YEAR = re.compile(r"[0-9]{4}")
_TIME_OF_DAY = re.compile(r"[0-9]{2}(?::[0-9]{2}){1,2}")
# As in 1,000, $5, 5k, 01/02/2024 or Jan 5, 2024: as text, these sort in the wrong order.
FORMATTED = re.compile(r"^[-+.]?\d|\d[,/' ]|[$€£¥%]|\d[.-]\w+[.-]\d")


@dataclass(frozen=True, slots=True)
class Span:
    """Values of one kind from `low` to `high`; None is unbounded.

    Keywords and booleans are strings, and dates are milliseconds since 1970.
    """

    kind: str
    low: Value | None
    high: Value | None
    includes_low: bool = True
    includes_high: bool = True


@dataclass(frozen=True, slots=True)
class Condition:
    """Holds where a facet of the field lies in any span or, if negated, where none does.

    There is a span for every kind that a value can be read as: 2024 is a keyword, a number and a
    year. `values` are those that the user wrote, and hvsm's own conditions have none.
    """

    field: str
    spans: tuple[Span, ...]
    is_negated: bool = False
    values: tuple[str, ...] = ()
    is_range: bool = False


def parse_where(where: Where) -> tuple[Condition, ...]:
    """Conditions that must all hold, from "year>=2020", a list of those, or {field: value}.

    In a mapping, nothing is parsed, and a list of values means any of them.
    """
    if isinstance(where, Mapping):
        return tuple(any_of(field, listed(where[field])) for field in within_limit(list(where)))
    return tuple(map(parse_condition, within_limit(listed(where))))


def within_limit(conditions: list[str]) -> list[str]:
    if len(conditions) > _MOST_CONDITIONS:
        raise InputError(
            f"A filter may have {_MOST_CONDITIONS} conditions, not {len(conditions):,}; join those "
            'on one field, as in "label not in (a, b)".'
        )
    return conditions


def parse_condition(expression: str) -> Condition:
    found = _OPERATOR.search(expression) if isinstance(expression, str) else None
    field = _unquoted(expression[: found.start()]) if found else ""
    text = expression[found.end() :].strip() if found else ""
    if not found or not field or not text or found[0].lower() not in _OPERATORS:
        raise InputError(
            f"Cannot read the condition {expression!r:.200}; write FIELD=VALUE, or use !=, <, <=, "
            '>, >= or "in (A, B)", as in year>=2020 (quote it in a shell).'
        )
    operator = _OPERATORS[found[0].lower()]
    if found[0][-1].isalpha():
        return any_of(field, _members(text, expression), is_negated=operator == "!=")
    value = _unquoted(text)
    if operator in ("=", "!="):
        if not value:
            return having(field, KINDS, is_negated=operator == "=")
        return any_of(field, [value], is_negated=operator == "!=")
    spans = tuple(_range(operator, value))
    is_doubtful = FORMATTED.search(value) and not _TIME_OF_DAY.fullmatch(value)
    if spans[0].kind == KEYWORD and value == text and (is_doubtful or found[0] != operator):
        raise InputError(
            f"Cannot tell what {text!r:.80} means in {expression!r:.200}; write a number as "
            "1234.5, a date as 2024-01-31, and other text in quotes."
        )
    return Condition(field, spans, values=(value,), is_range=True)


def any_of(field: str, values: Iterable[Any], *, is_negated: bool = False) -> Condition:
    if not isinstance(field, str):
        raise InputError(f"A field's name is a string, not {field!r:.80}.")
    scalars = [_scalar(value) for value in values]
    spans = tuple(span for value in scalars for span in _equal_to(value))
    return Condition(field, spans, is_negated, tuple(map(str, scalars)))


def having(field: str, kinds: Iterable[str], *, is_negated: bool = False) -> Condition:
    """Holds where the field has a value of any of the kinds. An empty text is no value."""
    spans = (
        Span(kind, "", None, includes_low=False) if kind == KEYWORD else Span(kind, None, None)
        for kind in kinds
    )
    return Condition(field, tuple(spans), is_negated)


def users_fields(fields: Iterable[str]) -> list[str]:
    """The fields that may be shown, in order."""
    return sorted(field for field in fields if not is_bookkeeping(field))


def is_bookkeeping(field: str) -> bool:
    return field.startswith(BOOKKEEPING + ".")


def listed(value: Any) -> list[Any]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if is_many else [value]


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and _QUOTES.get(text[0]) == text[-1] and text[-1] not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _members(text: str, expression: str) -> list[str]:
    """The values in `(a, "b, c")`."""
    members, inside, at = [], text[1:-1].strip(), 0
    while found := _MEMBER.match(inside, at):
        members.append(found[1])
        at = found.end()
    is_joined = any(m[0] not in _QUOTES and re.search(r"[)\]] (?i:and|or) ", m) for m in members)
    if text[0] + text[-1] not in ("()", "[]") or at < len(inside) or not members or is_joined:
        raise InputError(
            f'Cannot read the list in {expression!r:.200}; write FIELD in (a, b, "c, d").'
        )
    return list(map(_unquoted, members))


def _scalar(value: Any) -> str | float:
    scalar = value if type(value) in (str, int) else as_stored(value)
    if not isinstance(scalar, str | int | float):
        raise InputError(
            f"Cannot filter by the value {value!r:.80}; give a string, number, date or boolean, or "
            'write a range as "year>=2020".'
        )
    return scalar


def _equal_to(value: str | float) -> Iterator[Span]:
    text = keyword(str(value))
    yield Span(KEYWORD, text, text)
    if text.lower() in ("true", "false"):
        yield Span(BOOLEAN, text.lower(), text.lower())
    amount = value if isinstance(value, float) else number(text)
    if amount is not None and not _CODE.match(text):
        yield Span(NUMBER, amount, amount)
    if isinstance(value, float):  # It has no spelling, so any will do.
        yield Span(NUMERAL, value, value)
    if moments := _period(text):
        yield Span(DATE, *moments)


def _range(operator: str, text: str) -> Iterator[Span]:
    inclusive, is_floor = "=" in operator, ">" in operator
    bounds: dict[str, Value] = {}
    if (amount := number(text)) is not None:
        bounds |= {NUMBER: amount, NUMERAL: float(amount)}
    if moments := _period(text):
        # A day is a period: <= reaches its end, and > starts after it.
        bounds[DATE] = moments[inclusive != is_floor]
    for kind, bound in (bounds or {KEYWORD: keyword(text)}).items():
        if is_floor:
            yield Span(kind, bound, None, includes_low=inclusive)
        else:
            yield Span(kind, None, bound, includes_high=inclusive)


def _period(text: str) -> tuple[float, float] | None:
    """In a condition, a year is a period too."""
    if not _YEAR.fullmatch(text):
        return period(text)
    first, last = period(f"{text}-01-01"), period(f"{text}-12-31")
    return (first[0], last[1]) if first and last else None

"""Conditions that can be read, but that the indexed values show to mean something else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hvsm.facets import BOOLEAN, DATE, KEYWORD, KINDS, NUMBER, NUMERAL, number
from hvsm.filters import FORMATTED, Condition, Span, any_of, having

_SEPARATOR = re.compile(r"""[,;|&()\[\]{}"']| (?:and|or) """, re.IGNORECASE)
_NOTHING = ("null", "none", "nan", "*")
_MOST_VALUES = 16  # A longer list was not typed.


@dataclass(frozen=True, slots=True)
class Mistake:
    """It was made if some document meets `when`, and none meets `unless`."""

    when: tuple[Condition, ...]
    unless: tuple[Condition, ...]
    advice: str


def possible_mistakes(condition: Condition) -> Iterator[Mistake]:
    field = condition.field
    if not condition.is_range:
        for value in condition.values[:_MOST_VALUES]:
            yield from _of_value(field, value, is_negated=condition.is_negated)
    elif condition.spans[0].kind == KEYWORD:
        yield _text_for_none(field)


def incomparable(condition: Condition) -> tuple[Condition, ...]:
    """Selects the documents whose value a range cannot place."""
    kinds = [span.kind for span in condition.spans]
    return having(condition.field, KINDS), having(condition.field, kinds, is_negated=True)


def _of_value(field: str, value: str, *, is_negated: bool) -> Iterator[Mistake]:
    exact = any_of(field, [value])
    kinds, amount = [span.kind for span in exact.spans], number(value)

    def instead(meant: Condition, advice: str) -> Mistake:
        when, unless = (replace(meant, values=()),), (replace(exact, values=()),)
        return Mistake(when, unless, f"no document has {value!r:.80}. {advice}")

    if amount is not None and "." in value:
        yield instead(
            Condition(field, (Span(NUMERAL, amount, amount),)),
            "Some have that number with other zeros, and text is compared as it is written. "
            f"Write it as they do, or give both {field}>={value} and {field}<={value}.",
        )
    parts = [part.strip() for part in _SEPARATOR.split(value, _MOST_VALUES) if part.strip()]
    if parts != [value.strip()] and not re.fullmatch(r"\d{1,3}(,\d{3})+(\.\d+)?", value):
        yield instead(
            any_of(field, parts),
            f'For any of several values, write "{field} in (a, b)"; give other conditions apart.',
        )
    if value.lower() in _NOTHING:
        yield instead(
            having(field, KINDS), f'{field}="" finds those without a value, and !="" the others.'
        )
    elif value.endswith("*"):
        yield instead(
            Condition(field, (Span(KEYWORD, value[:-1], value[:-1] + "\U0010ffff"),)),
            f'A condition has no wildcards; list the values, as in "{field} in (a, b)".',
        )
    if is_negated and (cases := {value.lower(), value.upper(), value.title()} - {value}):
        yield instead(
            any_of(field, sorted(cases)), "Some have it in other letter case, which counts."
        )
    if amount is None and (is_negated or FORMATTED.search(value)) and kinds == [KEYWORD]:
        yield _text_for_none(field)
    elif value in ("0", "1"):
        yield Mistake(
            (having(field, [BOOLEAN]),),
            (having(field, [NUMBER]),),
            f"{field} holds true and false; write one of those.",
        )


def _text_for_none(field: str) -> Mistake:
    """A text was given for a field that holds none."""
    return Mistake(
        (having(field, [NUMBER, NUMERAL, DATE, BOOLEAN]),),
        (having(field, [KEYWORD]), having(field, [NUMERAL], is_negated=True)),
        f"{field} holds no text. Write a number as 1234.5, a date as 2024-01-31, or true or false.",
    )

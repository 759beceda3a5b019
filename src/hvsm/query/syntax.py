"""Finds the operators of a search: "a phrase", -excluded and prefix*. Whatever else is text."""

import re
from dataclasses import dataclass, field

from hvsm.errors import InputError

MAX_OPERATORS = 2_000
Span = tuple[int, int]

_MAY_HAVE_OPERATORS = re.compile(r'["“„«*]|-(?<!\S-)')
# A straight quote inside a word, as in a 5" nail, opens nothing.
_PHRASE = r'(?<![a-zA-Z\d])"[^"“”]*["”]|[“„][^"“”„]*["”“]|«[^«»]*»'
_OPERATOR = re.compile(
    rf"""
    (?<!\S)-(?P<excluded>{_PHRASE}
        |(?![a-zA-Z](?![\w+#-])|\d\d?\b)\.?[^\s\x21-\x2f\x3a-\x40]\S*)  # but not -v, -5 or --flag
    |(?P<phrase>{_PHRASE})
    |(?<![^\s(])(?P<prefix>[^\s("“„«*]{{0,100}}[^\W_])[_.-]?\*+(?![\w*])
    """,
    re.VERBOSE,
)


@dataclass(slots=True)
class Operators:
    """`text` is the query with its exclusions blanked out, and the spans point into it."""

    text: str
    phrases: list[Span] = field(default_factory=list)
    prefixes: list[Span] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)


def operators_of(text: str) -> Operators | None:
    if not _MAY_HAVE_OPERATORS.search(text):
        return None
    found = Operators(text)

    def note(match: re.Match[str]) -> str:
        if len(found.phrases) + len(found.prefixes) + len(found.excluded) == MAX_OPERATORS:
            raise InputError(
                f"A query may have {MAX_OPERATORS:,} phrases, exclusions and prefixes; use fewer, "
                "or search for it as plain text with --plain."
            )
        if match["excluded"]:
            found.excluded.append(match["excluded"])
            return " " * len(match[0])
        spans = found.phrases if match["phrase"] else found.prefixes
        spans.append(match.span(match.lastgroup or 0))
        return match[0]

    found.text = _OPERATOR.sub(note, text)
    return found if found.phrases or found.prefixes or found.excluded else None

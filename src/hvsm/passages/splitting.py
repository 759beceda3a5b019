"""Cuts a document at its headings, pages and paragraphs, and a long paragraph at its sentences."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, TypeVar

from hvsm.document import MAX_ID_BYTES, RESERVED, Document, Outline
from hvsm.joining import USUAL_GAP
from hvsm.passages.naming import passage_id

Mark = TypeVar("Mark")

# In characters. Short paragraphs join their neighbours, until there is enough for a passage.
_SHORT = 150
_ENOUGH = 400
LONGEST = 2000
_LONGEST_HEADING = 200

# A match ends where the next piece begins.
_EMPTY_LINE = re.compile(r"\n[^\S\n]*+\n\s*+")
_STOP = r"[.!?…。！？؟।][\"'”’»)\]]?"
_LAST_LINE = re.compile(rf"{_STOP}[^\S\n]*+\n\s*+")
_SENTENCE = re.compile(rf"(?<!\b[A-Z]){_STOP}\s++(?![a-z])|[。！？]\s*+")
_LINE = re.compile(r"\n\s*+")
_FINER = (_LAST_LINE, _SENTENCE, _LINE, re.compile(r"\s++"))
# Headings as Markdown and reStructuredText write them, and the code fences that hide them.
_WRITTEN_HEADING = re.compile(
    r"^```|(?:\A|(?<=\n\n))(?:#{1,6} +(?P<marked>\S.{0,200})"
    r"|(?:[=~^*#-]{3,}+\n)? *+(?P<underlined>\w.{0,200})\n[=~^*#-]{3,}+)$",
    re.MULTILINE,
)


def split(document: Document) -> list[Document]:
    """The passages, each with the document's labels and metadata, and its place in the text."""
    text, outline = document.text, document.outline or _written_outline(document.text)
    starts = [0, *list(_starts(text, outline))[1:]]  # The first takes in any space before it.
    if len(passage_id(document.id, len(starts)).encode(errors="replace")) > MAX_ID_BYTES:
        raise document.error("the id leaves no room for a passage's number; use a shorter one")
    # What is known of the source stays with the first passage.
    facts: dict[str, Any] = {**document.bookkeeping, "passages": len(starts)}
    passages = []
    for number, (start, stop) in enumerate(pairwise([*starts, len(text)]), 1):
        own = text[start:stop].rstrip()
        end = start + len(own)
        facts |= {"parent": document.id, "start": start, "end": end}
        if heading := _last_before(outline.headings, end):
            facts["heading"] = heading[:_LONGEST_HEADING]
        if page := _last_before(outline.pages, end):
            facts["page"] = page
        if text[end:stop] != USUAL_GAP:
            facts["gap"] = text[end:stop]
        passages.append(
            Document(
                id=passage_id(document.id, number),
                text=own,
                labels=document.labels,
                metadata={**document.metadata, RESERVED: facts},
                origin=document.origin,
            )
        )
        facts = {}
    return passages


def _last_before(marks: Sequence[tuple[int, Mark]], end: int) -> Mark | None:
    position = bisect_right(marks, end - 1, key=itemgetter(0))
    return marks[position - 1][1] if position else None


def _written_outline(text: str) -> Outline:
    headings, is_code = [], False
    for found in _WRITTEN_HEADING.finditer(text):
        if found[0] == "```":
            is_code = not is_code
        elif not is_code:
            headings.append((found.start(), (found["marked"] or found["underlined"]).strip("# \r")))
    return Outline(headings)


def _starts(text: str, outline: Outline) -> Iterator[int]:
    """Where each passage begins."""
    titles, pages = dict(outline.headings), dict(outline.pages)
    first = 0
    for start, end in pairwise(sorted({0, *titles, *pages, len(text)})):
        # A heading with nothing under it goes with the next one.
        size = len(text[start:end].strip("#=~^*- \n\t"))
        is_bare = size <= len(titles.get(start, "")) and end not in pages
        if is_bare and end < len(text) and end - first < _ENOUGH:
            continue
        if text[first:end].strip():
            first = end - len(text[first:end].lstrip())
            yield from _section_starts(text, first, end)
        first = end


def _section_starts(text: str, start: int, end: int) -> list[int]:
    last = start + len(text[start:end].rstrip())
    paragraphs = _cuts(_EMPTY_LINE, text, start, last) or _paragraph_lines(text, start, last)
    starts = [start]
    for first, stop in pairwise([start, *paragraphs, last]):
        held, is_short = first - starts[-1], stop - first < _SHORT
        is_tail = is_short and stop == last
        if held >= (_ENOUGH if is_short else _SHORT) and not is_tail:
            starts.append(first)
        starts += _evenly(text, starts[-1], stop)
    return starts


def _paragraph_lines(text: str, start: int, end: int) -> list[int]:
    """Without empty lines, a paragraph ends with a line that ends a sentence or was not wrapped."""
    lines = pairwise([start, *_cuts(_LINE, text, start, end)])
    unwrapped = (stop for first, stop in lines if stop - first >= _SHORT)
    return sorted({*unwrapped, *_cuts(_LAST_LINE, text, start, end)})


def _cuts(pattern: re.Pattern[str], text: str, start: int, end: int) -> list[int]:
    return [found.end() for found in pattern.finditer(text, start, end) if found.end() < end]


def _evenly(text: str, start: int, end: int) -> Iterator[int]:
    """The cuts that leave no piece too long, each at the strongest break near an even share."""
    while end - start > LONGEST:
        size = (end - start) // -(-(end - start) // LONGEST)
        low, high = start + size // 2, min(start + size * 3 // 2, start + LONGEST)
        cuts = next(filter(None, (_cuts(pattern, text, low, high) for pattern in _FINER)), [high])
        start += size + min((cut - start - size for cut in cuts), key=abs)
        yield start

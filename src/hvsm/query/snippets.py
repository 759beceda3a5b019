"""Where a query's words are in a document, and the line that best shows why it was found."""

from dataclasses import dataclass

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.tagged import CONTENT, FUNCTION, NAME, PART
from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.compiled import kernel
from hvsm.model import Queries
from hvsm.space.terms import DIMENSION_MASK, STEM_MASK, phrase_stem

WIDTH = 160
_LEAD = 25
Span = tuple[int, int]


@kernel
def _slot_of(stem: np.uint64, slots: Keys) -> int:
    slot = np.int64(stem >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot] != stem and slots[slot] != 0:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _mark(words: Array, keys: Keys, boosts: Floats, function: int) -> tuple[Integers, int]:
    """The spans of the words that match, merged where they touch, and where the best line starts.

    A light function word is marked only as part of a phrase: between two pairs that match, or in
    a pair with another. The best line has the greatest weight of distinct terms.
    """
    size = 256
    while size < 4 * len(keys):
        size *= 2
    slots, weights = np.zeros(size, np.uint64), np.zeros((size, 2))
    for entry in range(len(keys)):
        slot = _slot_of(keys[entry] & STEM_MASK, slots)
        slots[slot] = keys[entry] & STEM_MASK
        weights[slot, int(function > 0 and keys[entry] & DIMENSION_MASK == function)] += boosts[
            entry
        ]
    # A match is its start, end and slot. A pair's is as wide as the function words that it marks.
    matches, count = np.empty((2 * len(words), 3), np.int64), 0
    previous, was_paired = -1, False
    for at in range(len(words)):
        word = words[at]
        stem = word.key & STEM_MASK
        if not word.flags & (PART | NAME):
            slot = _slot_of(phrase_stem(words[previous].key & STEM_MASK, stem), slots)
            is_paired = previous >= 0 and slots[slot] != 0
            if is_paired:
                before = words[previous]
                is_light = not (before.flags | word.flags) & CONTENT
                marks_before = is_light or (was_paired and not before.flags & CONTENT)
                matches[count, 0], matches[count, 2] = before.start, slot
                matches[count, 1] = word.end if is_light else before.end * marks_before
                count += 1
            previous, was_paired = at, is_paired
        slot = _slot_of(stem, slots)
        if (word.flags & CONTENT and weights[slot, 0]) or (
            word.flags & FUNCTION and weights[slot, 1]
        ):
            matches[count, 0], matches[count, 1], matches[count, 2] = word.start, word.end, slot
            count += 1

    spans, uses = np.empty((count, 2), np.int64), np.zeros(size, np.int64)
    kept = left = best_start = 0
    total = best = 0.0
    for at in range(count):
        start, end, slot = matches[at, 0], matches[at, 1], matches[at, 2]
        # A term that is said again within the line shows little that is new.
        total += (weights[slot, 0] + weights[slot, 1]) * (0.05 if uses[slot] else 1.0)
        uses[slot] += 1
        while left < at and max(start, end) - matches[left, 0] > WIDTH - 2 * _LEAD:
            slot, left = matches[left, 2], left + 1
            uses[slot] -= 1
            total -= (weights[slot, 0] + weights[slot, 1]) * (0.05 if uses[slot] else 1.0)
        if total > best * (1 + 1e-9):
            best, best_start = total, min(start, matches[left, 0])
        while end and kept and start <= spans[kept - 1, 1]:
            kept -= 1
            start, end = min(start, spans[kept, 0]), max(end, spans[kept, 1])
        spans[kept, 0], spans[kept, 1] = start, end
        kept += end > 0
    return spans[:kept], best_start


@dataclass(slots=True)
class Marks:
    """A text, the character spans that match a query, and where they are thickest."""

    text: str
    spans: Integers
    best: int

    @classmethod
    def of(cls, analyzer: Analyzer, text: str, queries: Queries, query: int) -> "Marks":
        own, exact = slice(queries.bounds[query], queries.bounds[query + 1]), analyzer.layout[1]
        words = analyzer.tagger.split([text]).words
        return cls(text, *_mark(words, queries.keys[own], queries.boosts[own], exact and exact + 1))

    @property
    def highlights(self) -> list[Span]:
        return list(map(tuple, self.spans.tolist()))

    @property
    def snippet(self) -> str:
        text, start = self.text, self._start
        line = " ".join(text[start : start + 2 * WIDTH].split())
        if len(line) <= WIDTH:  # Text that is mostly space, such as a table.
            line = " ".join(text[start : start + 8 * WIDTH].split())
        if len(line) > WIDTH or start + 8 * WIDTH < len(text):
            line = line[: max(line.rfind(" ", 0, WIDTH + 1), WIDTH - _LEAD)] + "…"
        return "…" + line if start else line

    @property
    def snippet_highlights(self) -> list[Span]:
        text, start, line = self.text, self._start, self.snippet
        shown, spans = len(line.removesuffix("…")), []
        for first, end in self.spans[self.spans[:, 1].searchsorted(start, "right") :][
            :WIDTH
        ].tolist():
            # The mark keeps a space before the span from being stripped.
            left = len(" ".join((text[start:first][: 8 * WIDTH] + "|").split())) - 1 + (start > 0)
            if left >= shown or first >= start + 8 * WIDTH:
                break
            width = len(" ".join(text[max(first, start) : end][: 8 * WIDTH].split()))
            spans.append((left, min(left + width, shown)))
        return spans

    @property
    def _start(self) -> int:
        best = self.best
        if best <= _LEAD or len(self.text) <= WIDTH:
            return 0
        return self.text.find(" ", best - _LEAD, best) + 1 or best

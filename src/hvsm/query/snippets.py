"""Where a query's words are in a document, and the line that best shows why it was found."""

import re
from codecs import utf_32_le_decode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.tagged import CONTENT, FUNCTION, NAME, PART
from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.compiled import kernel, lean_kernel
from hvsm.model import Queries
from hvsm.space.terms import DIMENSION_MASK, STEM_MASK, code_points, phrase_stem

WIDTH = 160
_LEAD = 25
_SPACE, _ELLIPSIS = ord(" "), ord("…")
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_MARKED = re.compile(b"\x01+")
Span = tuple[int, int]


@lean_kernel
def _slot_of(stem: np.uint64, slots: Keys) -> int:
    slot = np.int64(stem >> np.uint64(32)) & (len(slots) - 1)
    while slots[slot] != stem and slots[slot] != 0:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@lean_kernel
def _match(words: Array, slots: Keys, weights: Floats, matches: Integers) -> int:
    """Fill `matches` with the start, end and slot of each term that the words have.

    A light function word is marked only as part of a phrase: between two pairs that match, or in
    a pair with another. So a pair's end is that of the function words it marks, or 0.
    """
    count, previous, was_paired = 0, -1, False
    for at in range(len(words)):
        word = words[at]
        stem = word.key & STEM_MASK
        if not word.flags & (PART | NAME):
            before = words[max(previous, 0)]
            slot = _slot_of(phrase_stem(before.key & STEM_MASK, stem), slots)
            is_paired = previous >= 0 and slots[slot] != 0
            if is_paired:
                is_light = not (before.flags | word.flags) & CONTENT
                is_between = was_paired and not before.flags & CONTENT
                matches[count, 0], matches[count, 2] = before.start, slot
                matches[count, 1] = np.int64(word.end) if is_light else before.end * is_between
                count += 1
            previous, was_paired = at, is_paired
        slot = _slot_of(stem, slots)
        if slots[slot] and word.flags & (
            CONTENT * (weights[slot, 0] > 0) | FUNCTION * (weights[slot, 1] > 0)
        ):
            matches[count, 0], matches[count, 1], matches[count, 2] = word.start, word.end, slot
            count += 1
    return count


@lean_kernel
def _best_start(matches: Integers, weights: Floats, uses: Integers) -> int:
    """Where the line starts that has the greatest weight of distinct terms."""
    left = best_start = 0
    total = best = 0.0
    for at in range(len(matches)):
        start, slot = matches[at, 0], matches[at, 2]
        # A term that is said again within the line shows little that is new.
        total += (weights[slot, 0] + weights[slot, 1]) * (0.05 if uses[slot] else 1.0)
        uses[slot] += 1
        while left < at and max(start, matches[at, 1]) - matches[left, 0] > WIDTH - 2 * _LEAD:
            slot, left = matches[left, 2], left + 1
            uses[slot] -= 1
            total -= (weights[slot, 0] + weights[slot, 1]) * (0.05 if uses[slot] else 1.0)
        if total > best * (1 + 1e-9):
            best, best_start = total, min(start, matches[left, 0])
    for at in range(left, len(matches)):
        uses[matches[at, 2]] = 0
    return best_start


@lean_kernel
def _merge(matches: Integers) -> int:
    """Leave the marked spans at the start of `matches`, joined where they touch."""
    kept = 0
    for at in range(len(matches)):
        start, end = matches[at, 0], matches[at, 1]
        while end and kept and start <= matches[kept - 1, 1]:
            kept -= 1
            start, end = min(start, matches[kept, 0]), max(end, matches[kept, 1])
        matches[kept, 0], matches[kept, 1] = start, end
        kept += end > 0
    return kept


@lean_kernel
def _write_line(text: Array, best: int, spans: Integers, line: Array, marks: Array) -> int:
    """Write the text from just before `best` with single spaces, and mark what lies in a span."""
    start = best if best > _LEAD and len(text) > WIDTH else 0
    for at in range(start - 1, start - _LEAD if start else start, -1):
        start = at + 1 if _IS_SPACE[min(text[at], len(_IS_SPACE) - 1)] else start
    line[0], marks[0], end, span, cut = _ELLIPSIS, False, int(start > 0), 0, 0
    first, is_spaced = end, False
    for at in range(start, len(text)):
        if _IS_SPACE[min(text[at], len(_IS_SPACE) - 1)]:
            is_spaced = end > first
            continue
        while span < len(spans) and spans[span, 1] <= at:
            span += 1
        cut = end if is_spaced else cut
        if end + is_spaced - first >= WIDTH:
            end = max(cut, WIDTH - _LEAD)
            line[end], marks[end] = _ELLIPSIS, False
            return end + 1
        line[end], marks[end] = _SPACE, span < len(spans) and spans[span, 0] < at
        end, is_spaced = end + is_spaced, False
        line[end], marks[end] = text[at], span < len(spans) and spans[span, 0] <= at
        end += 1
    return end


@kernel
def _mark(
    text: Array, lengths: Integers, word_bounds: Integers, words: Array, keys: Keys,
    boosts: Floats, function: int,
) -> tuple[Integers, Integers, Array, Array]:  # fmt: skip
    """For texts laid end to end: the columns of Marks, with the lines as code points."""
    size = 1024
    while size < 4 * len(keys):
        size *= 2
    slots, weights, uses = np.zeros(size, np.uint64), np.zeros((size, 2)), np.zeros(size, np.int64)
    for entry in range(len(keys)):
        slot = _slot_of(keys[entry] & STEM_MASK, slots)
        is_function = function > 0 and keys[entry] & DIMENSION_MASK == function
        slots[slot] = keys[entry] & STEM_MASK
        weights[slot, int(is_function)] += boosts[entry]
    bounds, spans = (
        np.zeros((len(word_bounds), 2), np.int64),
        np.empty((2 * len(words), 3), np.int64),
    )
    lines, marks = (
        np.empty(len(lengths) * (WIDTH + 3), np.uint32),
        np.empty(len(lengths) * (WIDTH + 3), np.bool_),
    )
    offset = 0
    for row in range(len(lengths)):
        first, written = bounds[row, 0], bounds[row, 1]
        count = _match(
            words[word_bounds[row] : word_bounds[row + 1]], slots, weights, spans[first:]
        )
        best = _best_start(spans[first : first + count], weights, uses)
        end = first + _merge(spans[first : first + count])
        own, offset = text[offset : offset + lengths[row]], offset + lengths[row]
        written += _write_line(own, best, spans[first:end], lines[written:], marks[written:])
        bounds[row + 1, 0], bounds[row + 1, 1] = end, written
    return bounds, spans[: bounds[-1, 0]].copy(), lines[: bounds[-1, 1]], marks


@dataclass(slots=True)
class Marks:
    """The matches and snippets of several texts for one query.

    Text i has the spans and the characters of `lines` from bounds[i] to bounds[i + 1].
    """

    bounds: list[list[int]]
    spans: Integers
    lines: str
    is_marked: Array  # For each character of `lines`.

    @classmethod
    def of(cls, analyzer: Analyzer, texts: Sequence[str], queries: Queries, query: int) -> "Marks":
        own, exact = slice(queries.bounds[query], queries.bounds[query + 1]), analyzer.layout[1]
        tagged, lengths = analyzer.tagger.split(texts), np.array(list(map(len, texts)), np.int64)
        bounds, spans, lines, is_marked = _mark(
            code_points("".join(texts)), lengths, tagged.word_bounds, tagged.words,
            queries.keys[own], queries.boosts[own], exact and exact + 1,
        )  # fmt: skip
        return cls(
            bounds.tolist(), spans, utf_32_le_decode(lines.data, "surrogatepass")[0], is_marked
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def highlights(self, row: int) -> list[Span]:
        spans = self.spans[self.bounds[row][0] : self.bounds[row + 1][0]]
        return [(start, end) for start, end, _ in spans.tolist()]

    def snippet(self, row: int) -> str:
        return self.lines[self.bounds[row][1] : self.bounds[row + 1][1]]

    def snippet_highlights(self, row: int) -> list[Span]:
        marks = self.is_marked[self.bounds[row][1] : self.bounds[row + 1][1]]
        return [run.span() for run in _MARKED.finditer(marks.tobytes())]

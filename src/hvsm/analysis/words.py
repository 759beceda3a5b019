"""The list of an index's words, which completes prefixes and corrects typos."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import zstandard

from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel, lean_kernel
from hvsm.space.terms import code_points

MAX_WORD_CHARACTERS = 40
_MOST_NEAR, _BLOCK, _LINE_END = 4096, 128, 10


@lean_kernel
def _letters_of(text: Array, start: Any, end: int) -> Any:
    """A bit for each character; many characters share one."""
    letters = np.uint32(0)
    for at in range(start, end):
        letters |= np.uint32(1) << np.uint32(31 if text[at] < 65 else text[at] & 31)
    return np.uint32(letters)


@lean_kernel
def _sort_by_length(
    text: Array, starts: Integers, bounds: Integers, lines: Array, letters: Array
) -> None:
    """The words of n characters get lines[bounds[n]:bounds[n + 1]], and their `letters` beside."""
    for line in range(len(lines)):
        bounds[starts[line + 1] - starts[line] + 1] += 1
    for length in range(1, len(bounds)):
        bounds[length] += bounds[length - 1]
    for line in range(len(lines)):
        at = bounds[starts[line + 1] - starts[line]]
        lines[at], letters[at] = line, _letters_of(text, starts[line], starts[line + 1] - 1)
        bounds[starts[line + 1] - starts[line]] += 1


@lean_kernel
def _excess(letters: Any, edits: int) -> Any:
    """The bits that are left without the lowest one or two."""
    rest = np.uint32(letters & np.uint32(letters - np.uint32(1)))
    return np.uint32(rest & np.uint32(rest - np.uint32(edits - 1)))


@lean_kernel
def _is_near(text: Array, start: int, length: int, word: Array, edits: int, rows: Array) -> bool:
    """Whether so many insertions, deletions, substitutions or swaps turn a line into the word."""
    for depth in range(1, length + 1):
        least = rows[depth, 0] = depth
        for column in range(max(depth - edits, 1), min(depth + edits, len(word)) + 1):
            best = rows[depth - 1, column - 1] + (text[start + depth - 1] != word[column - 1])
            best = min(best, rows[depth - 1, column] + 1, rows[depth, column - 1] + 1)
            is_swap = depth > 1 and column > 1 and text[start + depth - 1] == word[column - 2]
            if is_swap and text[start + depth - 2] == word[column - 1]:
                best = min(best, rows[depth - 2, column - 2] + 1)
            rows[depth, column], least = best, min(least, best)
        if least > edits:
            return False
    return rows[length, len(word)] <= edits  # type: ignore[no-any-return]


@kernel
def _near(
    text: Array, starts: Integers, bounds: Integers, lines: Array, letters: Array, word: Array,
    edits: int, found: Array,
) -> int:  # fmt: skip
    """Note the lines that are near the word, as many as `found` holds, and return their number.

    An edit adds at most one letter and takes at most one away, which rules out nearly all words
    of a like length, a block at a time.
    """
    rows, ours = (
        np.empty((len(word) + edits + 1, len(word) + 1), np.int64),
        _letters_of(word, np.int64(0), len(word)),
    )
    excess = np.empty(_BLOCK, np.uint32)
    for depth in range(len(rows)):  # Cells off the band of the diagonal keep these values.
        for column in range(len(word) + 1):
            rows[depth, column] = abs(column - depth)
    end, count = bounds[min(len(word) + edits + 1, len(bounds) - 1)], 0
    for first in range(bounds[max(len(word) - edits, 0)], end, _BLOCK):
        size, least = np.uint64(min(_BLOCK, end - first)), np.uint32(1)
        for lane in range(size):
            theirs = letters[np.uint64(first) + lane]
            added, lost = np.uint32(theirs & ~ours), np.uint32(ours & ~theirs)
            excess[lane] = np.uint32(_excess(added, edits) | _excess(lost, edits))
            least = min(least, excess[lane])
        for at in range(first, first if least else first + np.int64(size)):
            if not excess[at - first]:
                start, stop = starts[lines[at]], starts[lines[at] + 1] - 1
                if count < len(found) and _is_near(text, start, stop - start, word, edits, rows):
                    found[count], count = lines[at], count + 1
    return count


@lean_kernel
def _lines_with(text: Array, starts: Integers, prefix: Array) -> tuple[int, int]:
    """The first line that starts with the prefix, and the one after the last."""
    first = low = 0
    for is_end in range(2):
        first, high = low, len(starts) - 1
        while low < high:
            middle, at = (low + high) // 2, 0
            while at < len(prefix) and text[starts[middle] + at] == prefix[at] != _LINE_END:
                at += 1
            if is_end if at == len(prefix) else text[starts[middle] + at] <= prefix[at]:
                low = middle + 1
            else:
                high = middle
    return first, low


@lean_kernel
def _mark_held(text: Array, starts: Integers, ours: Array, bounds: Integers, held: Array) -> None:
    """Mark each of our lines that the text has too."""
    for line in range(len(held)):
        word = ours[bounds[line] : bounds[line + 1] - 1]
        first, end = _lines_with(text, starts, word)
        held[line] |= first < end and starts[first + 1] - starts[first] == len(word) + 1


class WordList:
    """Immutable, sorted and distinct. The words are one string, a line each."""

    def __init__(self, lines: str = "") -> None:
        self._lines = lines

    @classmethod
    def of(cls, words: Iterable[str]) -> "WordList":
        kept = np.array(list(set(words) - {""}), object)
        # Python sorts far sooner once NumPy has put the beginnings in order.
        heads = kept.astype("U8").view(np.uint32).clip(0, 255).astype(np.uint8).view(">u8")
        ordered = sorted(kept[heads.argsort()].tolist())
        return cls._of_sorted(word for word in ordered if len(word) <= MAX_WORD_CHARACTERS)

    @classmethod
    def from_bytes(cls, data: bytes | memoryview | Array) -> "WordList":
        return cls(zstandard.decompress(bytes(data)).decode())

    @classmethod
    def union(cls, lists: Iterable["WordList"]) -> "WordList":
        # Sorting finds the runs that are sorted already.
        return cls._of_sorted(dict.fromkeys(sorted(word for own in lists for word in own.words())))

    @classmethod
    def _of_sorted(cls, words: Iterable[str]) -> "WordList":
        return cls("\n".join([*words, ""]))

    def to_bytes(self) -> bytes:
        return zstandard.compress(self._lines.encode(), 3)

    def difference(self, lists: Iterable["WordList"]) -> "WordList":
        held = np.zeros(len(self), np.bool_)
        for other in lists:
            _mark_held(other._text, other._starts, self._text, self._starts, held)
        return self._of_sorted(compress(self.words(), (~held).tolist()))

    def words(self) -> list[str]:
        return self._lines.split("\n")[:-1]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, line: int) -> str:
        return self._lines[self._starts[line] : self._starts[line + 1] - 1]

    def starting_with(self, prefix: str, most: int | None = None) -> list[str]:
        """In order; of more than `most` words, the shortest."""
        first, end = _lines_with(self._text, self._starts, code_points(prefix))
        if most is None or end - first <= most:
            return self._lines[self._starts[first] : self._starts[end]].split("\n")[:-1]
        lengths = np.diff(self._starts[first : end + 1]).astype(np.uint8)
        return [self[line] for line in first + np.sort(np.argsort(lengths, kind="stable")[:most])]

    def near(self, word: str, edits: int) -> list[str]:
        """The words that one or two typos, or fewer, could have turned into `word`."""
        if not self._lines or not 0 < len(word) <= MAX_WORD_CHARACTERS + edits:
            return []
        found = np.empty(_MOST_NEAR, np.uint32)
        count = _near(self._text, self._starts, *self._by_length, code_points(word), edits, found)
        return [self[line] for line in sorted(found[:count].tolist())]

    @cached_property
    def _by_length(self) -> tuple[Integers, Array, Array]:
        bounds = np.zeros(MAX_WORD_CHARACTERS + 3, np.int64)
        columns = bounds, np.empty(len(self), np.uint32), np.empty(len(self), np.uint32)
        _sort_by_length(self._text, self._starts, *columns)
        return columns

    @cached_property
    def _text(self) -> Array:
        return code_points(self._lines)

    @cached_property
    def _starts(self) -> Integers:
        return np.append(0, np.flatnonzero(self._text == 10) + 1)

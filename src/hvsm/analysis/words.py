"""The list of an index's words, which completes prefixes and corrects typos."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import zstandard

from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel
from hvsm.space.terms import code_points

MAX_WORD_CHARACTERS = 40


@kernel
def _shared(text: Array, one: int, other: int, most: int) -> int:
    """How many characters two lines begin with in common, up to `most`."""
    length = 0
    while length < most and text[one + length] == text[other + length]:
        length += 1
    return length


@kernel
def _near(text: Array, starts: Integers, word: Array, edits: int) -> list[int]:
    """The lines within `edits` insertions, deletions, substitutions or swaps of `word`.

    Sorted lines are a trie. A line reuses the rows of distances for what it shares with the last
    one, and once a beginning is too far off, all lines with that beginning are skipped.
    """
    size, lines, found = len(word), len(starts) - 1, []
    rows = np.empty((size + edits + 2, size + 1), np.int64)
    for column in range(size + 1):
        rows[0, column] = column
    line = depth = last = 0
    while line < lines:
        start, length = starts[line], starts[line + 1] - starts[line] - 1
        depth, last, least = _shared(text, last, start, depth), start, 0
        while depth < length and least <= edits:
            character = text[start + depth]
            depth += 1
            least = rows[depth, 0] = depth
            for column in range(1, size + 1):
                best = rows[depth - 1, column - 1] + (character != word[column - 1])
                best = min(best, rows[depth - 1, column] + 1, rows[depth, column - 1] + 1)
                is_swap = depth > 1 and column > 1 and character == word[column - 2]
                if is_swap and text[start + depth - 2] == word[column - 1]:
                    best = min(best, rows[depth - 2, column - 2] + 1)
                rows[depth, column], least = best, min(least, best)
        if least <= edits and rows[depth, size] <= edits:
            found.append(line)
        step = 1
        while least > edits and step:  # Gallop to the last line with this beginning.
            if line + step < lines and _shared(text, start, starts[line + step], depth) == depth:
                line, step = line + step, 2 * step
            else:
                step //= 2
        line += 1
    return found


class WordList:
    """Immutable, sorted and distinct. The words are one string, a line each."""

    def __init__(self, lines: str = "") -> None:
        self._lines = lines

    @classmethod
    def of(cls, words: Iterable[str]) -> "WordList":
        kept = [word for word in set(words) if 0 < len(word) <= MAX_WORD_CHARACTERS]
        return cls._of_sorted(sorted(kept))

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
        words = self.words()
        for other in lists:
            # A few words are looked up in a long list sooner than the list is read.
            known = other if 64 * len(words) < len(other) else set(other.words())
            words = [word for word in words if word not in known]
        return self._of_sorted(words)

    def words(self) -> list[str]:
        return self._lines.split("\n")[:-1]

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, line: int) -> str:
        return self._lines[self._starts[line] : self._starts[line + 1] - 1]

    def __contains__(self, word: str) -> bool:
        line = bisect_left(self, word)
        return line < len(self) and self[line] == word

    def starting_with(self, prefix: str, most: int | None = None) -> list[str]:
        """In order; of more than `most` words, the shortest."""
        first, end = bisect_left(self, prefix), bisect_left(self, prefix + "\U0010ffff")
        if most is None or end - first <= most:
            return self._lines[self._starts[first] : self._starts[end]].split("\n")[:-1]
        lengths = np.diff(self._starts[first : end + 1]).astype(np.uint8)
        return [self[line] for line in first + np.sort(np.argsort(lengths, kind="stable")[:most])]

    def near(self, word: str, edits: int) -> list[str]:
        """The words that so many typos, or fewer, could have turned into `word`."""
        if not self._lines or not 0 < len(word) <= MAX_WORD_CHARACTERS + edits:
            return []
        return [self[line] for line in _near(self._text, self._starts, code_points(word), edits)]

    @cached_property
    def _text(self) -> Array:
        return code_points(self._lines)

    @cached_property
    def _starts(self) -> Integers:
        return np.append(0, np.flatnonzero(self._text == 10) + 1)

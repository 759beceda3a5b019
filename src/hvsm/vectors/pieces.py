"""Splits texts into word pieces by byte-pair encoding, and sums the pieces' vectors.

No piece mixes letters with other characters, so each run of either kind is split by itself, with
any space before it, and the split is remembered. A text is read as if it began with a space.
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers, Keys, int64
from hvsm.compiled import kernel
from hvsm.space.terms import HASH_SEED, position_of, scramble

# The kinds of character. IGNORED is an accent, or a character that has no piece.
IGNORED, SPACE, LETTER, SIGN = range(4)
# A character is spelled with up to this many pieces, as the ligature ﬃ is.
PIECES_PER_CHARACTER = 3
NO_MERGE = 0xFFFFFFFF
_LONGEST_RUN = 48
# A slot of the memory is a run's hash in four places, then how many pieces it has, and those.
_SLOTS, _SIZE, _SLOT_PIECES = 1 << 18, 4, 11
_USUAL_PIECES = 5
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def scratch_space(pieces: int) -> tuple[Array, Array]:
    """The memory of splits and the counts of pieces, for one thread."""
    return np.zeros((_SLOTS, _SIZE + 1 + _SLOT_PIECES), np.uint16), np.zeros(pieces, np.uint32)


@kernel
def pair_key(left: Any, right: Any) -> Any:
    return scramble(left * np.uint64(1 << 16) + right)


@kernel
def _split(run: Array, ranks: Array, pairs: Keys, buckets: Array, merges: Array) -> int:
    """Merge in place, best pair first, and give the new size. A merge is rank << 16 | piece."""
    size, stale, fresh = len(run), 0, len(run)
    while True:
        for at in range(max(stale, 0), min(fresh, size - 1)):
            ranks[at] = merges[position_of(pair_key(run[at], run[at + 1]), pairs, buckets)]
        best = 0
        for at in range(1, size - 1):
            if ranks[at] < ranks[best]:
                best = at
        if size < 2 or ranks[best] == NO_MERGE:
            return size
        run[best], size = ranks[best] & 0xFFFF, size - 1
        for at in range(best + 1, size):
            run[at], ranks[at] = run[at + 1], ranks[at + 1]
        stale, fresh = best - 1, best + 1


@kernel
def _find_runs(text: Array, characters: Array, hashes: Keys, ends: Array) -> Any:
    """Note where each run ends, and its hash. The loop has no branch to mispredict."""
    count, state, previous = np.uint64(0), HASH_SEED, np.uint16(SPACE)
    rows, last = characters.view(np.uint64), np.uint32(len(characters) - 1)
    for at in range(len(text)):
        code = min(text[at], last)
        kind = characters[code, 0] or previous
        is_new = (kind != previous) & (previous != SPACE)
        hashes[count], ends[count] = state, at
        count += np.uint64(is_new)
        state, previous = (np.uint64(1) if is_new else state) * _MULTIPLIER, kind
        state += rows[code, 0]
    hashes[count], ends[count] = state, len(text)
    return count + np.uint64(previous != SPACE)


@kernel
def _spell(text: Array, is_first: bool, characters: Array, pieces: Array) -> int:
    """A run as a piece for each character, after one for all the space before it."""
    pieces[0], size = characters[32, 1], int(is_first)
    for code in text:
        row = min(code, len(characters) - 1)
        for place in range(1, 1 + PIECES_PER_CHARACTER):
            if characters[row, place] and not (size and characters[row, 0] == SPACE):
                pieces[size], size = characters[row, place], size + 1
    return size


@kernel
def sum_pieces(
    text: Array,
    lengths: Integers,
    characters: Array,
    pairs: Keys,
    buckets: Array,
    merges: Array,
    table: Array,
    memory: Array,
    counts: Array,
) -> Array:
    """float32 [1, text, width], each of length 1 or 0, for texts that are laid end to end.

    A row of `characters` is a code point's kind, then its pieces.
    """
    sums, longest = np.zeros((1, len(lengths), table.shape[1]), np.float32), 0
    for length in lengths:
        longest = max(longest, length)
    hashes, ends = np.empty(longest + 1, np.uint64), np.empty(longest + 1, np.int64)
    pieces = np.empty(PIECES_PER_CHARACTER * longest + _SLOT_PIECES + 1, np.uint16)
    ranks, known, first = np.empty(_LONGEST_RUN, np.uint32), memory.view(np.uint64), 0
    for row in range(len(lengths)):
        own, first, filled = text[first : first + lengths[row]], first + lengths[row], 0
        for run in range(_find_runs(own, characters, hashes, ends)):
            slot = scramble(hashes[run]) & np.uint64(_SLOTS - 1)
            if known[slot, 0] == hashes[run]:
                size = memory[slot, _SIZE]
                # Copying a few too many is faster than guessing wrong how many there are.
                for place in range(_USUAL_PIECES):
                    pieces[np.uint64(filled + place)] = memory[slot, _SIZE + 1 + place]
                if size > _USUAL_PIECES:
                    for place in range(_USUAL_PIECES, _SLOT_PIECES):
                        pieces[np.uint64(filled + place)] = memory[slot, _SIZE + 1 + place]
                filled += size
                continue
            start, size = ends[run - 1] if run else 0, 0
            spelled = _spell(own[start : ends[run]], run == 0, characters, pieces[filled:])
            for at in range(0, spelled, _LONGEST_RUN):
                part = pieces[filled + at : filled + min(at + _LONGEST_RUN, spelled)]
                for place in range(_split(part, ranks, pairs, buckets, merges)):
                    pieces[filled + size], size = part[place], size + 1
            if size <= _SLOT_PIECES:
                known[slot, 0], memory[slot, _SIZE] = hashes[run], size
                for place in range(size):
                    memory[slot, _SIZE + 1 + place] = pieces[filled + place]
            filled += size
        _add_up(pieces[:filled], table, counts, sums[0, row])
    return sums


@kernel
def _add_up(pieces: Array, table: Array, counts: Array, total: Array) -> None:
    """Read each distinct piece's row once. This reorders `pieces`, and leaves `counts` at 0."""
    distinct, square = np.uint64(0), np.float32(0)
    for at in range(len(pieces)):
        pieces[distinct] = piece = pieces[at]
        distinct += np.uint64(counts[piece] == 0)
        counts[piece] += 1
    # Four rows at a time, so that the waits for them overlap. A row that comes again counts 0.
    last = int64(distinct) - 1
    for place in range(0, last + 1, 4):
        a, b = pieces[place], pieces[min(place + 1, last)]
        c, d = pieces[min(place + 2, last)], pieces[min(place + 3, last)]
        of_a, counts[a] = np.float32(counts[a]), 0
        of_b, counts[b] = np.float32(counts[b]), 0
        of_c, counts[c] = np.float32(counts[c]), 0
        of_d, counts[d] = np.float32(counts[d]), 0
        for axis in range(len(total)):
            near = of_a * np.float32(table[a, axis]) + of_b * np.float32(table[b, axis])
            far = of_c * np.float32(table[c, axis]) + of_d * np.float32(table[d, axis])
            total[axis] += near + far
    for axis in range(len(total)):
        square += total[axis] * total[axis]
    scale = np.float32(1 / np.sqrt(square) if square else 0)
    for axis in range(len(total)):
        total[axis] *= scale

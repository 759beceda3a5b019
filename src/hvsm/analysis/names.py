"""Finds the names in a row of tokens, and the parts of tokens such as maxRetryCount or KX4410.

Names nest. In ann.van-lee@example.org, van-lee is a name, so are ann.van-lee and example.org,
and so is the whole.
"""

from typing import Any

import numpy as np

from hvsm.analysis.tagged import (
    CAPITAL,
    DIGITS,
    HYPHENATED,
    INNER_CAPITAL,
    LOWER,
    NAME,
    OTHER,
    PART,
    PUNCTUATION,
    RUN,
    SPAN,
)
from hvsm.analysis.tokenizer import APOSTROPHE, DASH, hash_of, kind_at, shape_of
from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel, lean_kernel

# How tightly a sign binds the tokens on its sides: as in Wi-Fi, os.path, or an address.
_TIGHT, _DOTTED, _LOOSE, _APART = range(4)
_PLAIN_LINK, _CODE_LINK = 1, 2
# Longer runs are hashes and encoded data, which nobody types.
MAX_NAME_CHARACTERS, MAX_PARTS = 100, 16
_HASH, _AMPERSAND, _PLUS, _MINUS, _DOT, _SLASH, _COLON, _AT, _UNDERSCORE = map(ord, "#&+-./:@_")
_LINE_FEED, _SOFT_HYPHEN = 10, 0xAD


@lean_kernel
def _binding(text: Array, end: int, start: Any, kinds: Array) -> int:
    """How the characters between one token's end and the next one's start bind them."""
    sign, length, kind = text[end], start - end, kind_at(text, end, start, kinds)
    if length == 1 and (kind in (DASH, APOSTROPHE) or sign in (_UNDERSCORE, _AMPERSAND)):
        return _TIGHT
    if length == 1 and sign == _DOT:
        return _DOTTED
    if length == 1 and sign in (_SLASH, _COLON, _AT):
        return _LOOSE
    if length == 2 and text[end + 1] == sign and sign in (_UNDERSCORE, _COLON):
        return _TIGHT if sign == _UNDERSCORE else _DOTTED
    if kind != DASH and text[end - 1] != _SOFT_HYPHEN:
        return _APART
    line_ends = 0
    for at in range(end + (kind == DASH), start):
        if text[at] > 32:
            return _APART
        line_ends += text[at] == _LINE_FEED
    return _TIGHT if line_ends == 1 else _APART


@lean_kernel
def _with_signs(text: Array, start: int, end: int, first: int, last: int) -> tuple[int, int]:
    """The span with the signs that belong to it, as in .NET, --color, __init__, C++ and C#."""
    left, right = start, end
    while left > first and text[left - 1] == text[start - 1] and start - left < 3:
        left -= 1
    while right < last and text[right] == text[end] and right - end < 3:
        right += 1
    before, after = start - left, right - end
    if before:
        sign = text[left]
        is_sign = (sign, before) in ((_DOT, 1), (_MINUS, 2), (_UNDERSCORE, 1), (_UNDERSCORE, 2))
        is_free = left == first or text[left - 1] in (9, 10, 32, 34, 39, 40, 47, 91, 96, _DOT)
        left = left if is_sign and is_free and shape_of(text[start]) != DIGITS else start
    if after:
        is_sign = after < 3 and text[end] in (_PLUS, _HASH, _UNDERSCORE)
        is_free = right == last or shape_of(text[right]) == 0 or (text[end] == _PLUS and after == 2)
        right = right if is_sign and is_free and shape_of(text[end - 1]) != DIGITS else end
    return left, right


@lean_kernel
def _cut(text: Array, start: int, end: int, cuts: Integers) -> int:
    """Fill `cuts` with the offsets of a token's parts, and return their number, or 0 for none."""
    parts, cuts[0] = 1, start
    for at in range(start + 1, end):
        before, own = shape_of(text[at - 1]), shape_of(text[at])
        # HTTPServer has two parts, and URLs one.
        begins_word = at + 2 < end and shape_of(text[at + 1]) == shape_of(text[at + 2]) == LOWER
        if before and own and (
            (before == DIGITS) != (own == DIGITS)
            or (own == INNER_CAPITAL and (before == LOWER or begins_word))
        ):  # fmt: skip
            if parts == MAX_PARTS:
                return 0
            cuts[parts], parts = at, parts + 1
    cuts[parts] = end
    return parts if 1 < parts <= 3 or 3 < parts <= (end - start) * 2 // 5 else 0


@kernel
def _is_mixed(flags: int) -> bool:
    if flags & DIGITS:
        return flags & (LOWER | INNER_CAPITAL | CAPITAL) != 0
    return flags & (LOWER | INNER_CAPITAL) == LOWER | INNER_CAPITAL


@lean_kernel
def _put(words: Array, at: int, start: int, end: int, first: int, last: int, flags: int) -> None:
    word = words[at]
    word.start, word.end, word.first, word.last = start, end, first, last
    word.flags, word.tag, word.group = flags, OTHER, OTHER


@kernel
def find_words(
    text: Array, lengths: Integers, kinds: Array, bounds: Integers, tokens: Array
) -> tuple[Integers, Array]:
    """The bounds and spans of Tagged.words. Parts and names have hashes, but no types yet."""
    room = 2 * len(tokens)
    for token in tokens:
        room += MAX_PARTS * _is_mixed(token.flags)
    word_bounds, words = np.empty(len(bounds), np.int64), np.empty(room, SPAN)
    cuts = np.empty(MAX_PARTS + 1, np.int64)
    # For each binding: where the open name starts, its first position, and the links that it has.
    starts, firsts, is_linked = np.zeros((3, _APART), np.int64)
    start: Any
    end: Any
    next_flags: Any
    count = text_end = word_bounds[0] = 0
    for row in range(len(lengths)):
        text_start, text_end = text_end, text_end + lengths[row]
        position, behind, stop = 0, _APART, bounds[row + 1]
        for at in range(bounds[row], stop):
            token = tokens[np.uint64(at)]
            if token.tag >= PUNCTUATION:
                continue
            start, end, first = np.int64(token.start), np.int64(token.end), position + 1
            if _is_mixed(token.flags) and end - start <= MAX_NAME_CHARACTERS:
                for part in range(_cut(text, start, end, cuts)):
                    position += 1
                    _put(words, count, cuts[part], cuts[part + 1], position, position, PART)
                    words[count].key = hash_of(text, cuts[part], cuts[part + 1])
                    count += 1
            position = max(position, first)
            words[np.uint64(count)] = token
            words[np.uint64(count)].first, words[np.uint64(count)].last = first, position
            count += 1
            is_spaced = end < text_end and text[end] == 32 and text[max(start - 1, 0)] == 32
            if not token.flags & RUN or (is_spaced and behind == _APART):
                continue

            ahead, following, next_flags = _APART, at + 1, 0
            following += following < stop and tokens[following].tag >= PUNCTUATION
            if following < stop and tokens[following].flags & RUN:
                next_flags = np.int64(tokens[following].flags)
                ahead = _binding(text, end, np.int64(tokens[following].start), kinds)
            for level in range(behind):
                starts[level], firsts[level] = start, first
            for level in range(ahead):
                left, right = starts[level], end
                if level == _TIGHT:
                    left, right = _with_signs(text, left, end, text_start, text_end)
                is_short = (
                    end - left <= MAX_NAME_CHARACTERS and position - firsts[level] < MAX_PARTS
                )
                for has_signs in range(2):
                    one, other = (left, right) if has_signs else (starts[level], end)
                    is_name = (
                        other - one > end - starts[level] if has_signs else is_linked[level] > 0
                    )
                    if is_name and is_short:
                        flags = NAME | HYPHENATED * (
                            is_linked[level] == _PLAIN_LINK and not has_signs
                        )
                        _put(words, count, one, other, firsts[level], position, flags)
                        words[count].key = hash_of(text, one, other)
                        count += 1
                is_linked[level] = 0
            if ahead < _APART:
                is_plain = text[end] != _UNDERSCORE and not (token.flags | next_flags) & DIGITS
                is_linked[ahead] |= _PLAIN_LINK if ahead == _TIGHT and is_plain else _CODE_LINK
            behind = ahead
        word_bounds[row + 1] = count
    return word_bounds, words[:count]

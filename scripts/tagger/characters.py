"""The kind of every character. The table ships, so tokens never depend on Python's Unicode data."""

import unicodedata

import numpy as np

from hvsm.analysis import tokenizer as kinds

PLANES = 4
# Thai and Lao, Myanmar, Khmer, Hangul, kana and Han are split into characters.
UNSPACED = (
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1100, 0x115F), (0x1780, 0x17FF), (0x3005, 0x3007),
    (0x3040, 0x318F), (0x31F0, 0x31FF), (0x3400, 0x9FFF), (0xAC00, 0xD7A3), (0xF900, 0xFAFF),
    (0xFF66, 0xFFDC), (0x20000, 0x3FFFD),
)  # fmt: skip


def kind_of(code: int) -> int:
    character = chr(code)
    category = unicodedata.category(character)
    is_unspaced = any(low <= code <= high for low, high in UNSPACED)
    if character in "\n\u2028":
        return kinds.LINE_END
    if character in "'’ʼ‘‛":
        return kinds.APOSTROPHE
    if character in "-\u2010\u2011":
        return kinds.DASH
    # Hangul vowels and finals, and half-width voicing marks, compose with what they follow.
    if category[0] == "M" or 0x1160 <= code <= 0x11FF or character in "ﾞﾟ\u00ad\u200c\u200d\u2060":
        return kinds.MARK
    if category[0] == "L" or category in ("Nl", "No") or (category == "Cn" and is_unspaced):
        return kinds.SYLLABLE if is_unspaced else kinds.LETTER
    if category == "Nd":
        return kinds.DIGIT
    if (category == "So" and 0x2600 <= code <= 0x27BF) or 0x1F300 <= code <= 0x1FAFF:
        return kinds.EMOJI
    return kinds.SPACE if category[0] in "ZC" else kinds.SIGN


def character_kinds() -> np.ndarray:
    return np.array([kind_of(code) for code in range(PLANES << 16)], np.uint8)

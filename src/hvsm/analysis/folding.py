"""One spelling for all the ways to write a word: case, composition, quotes, invisible marks."""

import re
import unicodedata

_SPELLINGS = str.maketrans(
    dict.fromkeys("‘’ʼ‛", "'")
    | dict.fromkeys("“”„«»", '"')
    # Soft hyphen, joiners, direction marks and emoji selectors change no word.
    | dict.fromkeys("\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0e\ufe0f", "")
    | {"İ": "i"}
)
_UNBROKEN = dict.fromkeys(range(33), "") | {0x2010: "-", 0x2011: "-"}
# Latin and Greek accents, Hebrew points, and Arabic vowel marks and stretching. Cyrillic loses
# its stress marks and the dots of ё, but й is a letter of its own.
_MARKS = re.compile(
    "[\u0300-\u036f](?<![иу]\u0306)|[\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670]"
)
_PLAIN_LETTERS = {
    "ı": "i", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "æ": "ae", "œ": "oe", "ٱ": "ا",
}  # fmt: skip


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKC", text).translate(_SPELLINGS)
    return unicodedata.normalize("NFKC", plain.casefold())


def unaccented(folded: str) -> str:
    if folded.isascii():
        return folded
    plain = _MARKS.sub("", unicodedata.normalize("NFD", folded))
    for letter, replacement in _PLAIN_LETTERS.items():
        plain = plain.replace(letter, replacement)
    return unicodedata.normalize("NFC", plain)


def spelling(span: str) -> str:
    """A span of text folded as the lexicon folds it, without a line end inside a name."""
    return span.lower() if span.isascii() and span.isalnum() else fold(span.translate(_UNBROKEN))

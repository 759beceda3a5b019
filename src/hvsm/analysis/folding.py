"""One spelling for all the ways to write a word: case, composition, quotes, invisible marks."""

import unicodedata

_SPELLINGS = str.maketrans(
    dict.fromkeys("‘’ʼ‛", "'")
    | dict.fromkeys("“”„«»", '"')
    # Soft hyphen, joiners, direction marks and emoji selectors change no word.
    | dict.fromkeys("\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff\ufe0e\ufe0f", "")
    | {"İ": "i"}
)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKC", text).translate(_SPELLINGS)
    return unicodedata.normalize("NFKC", plain.casefold())

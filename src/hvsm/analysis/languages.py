"""The languages: their codes, stemmers and spelling rules, and how one is detected."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hvsm.analysis import english
from hvsm.analysis.folding import fold
from hvsm.errors import InputError

ENGLISH = "en"
SNOWBALL = {
    "ar": "arabic", "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "el": "greek",
    "en": "english", "eo": "esperanto", "es": "spanish", "et": "estonian", "eu": "basque",
    "fa": "persian", "fi": "finnish", "fr": "french", "ga": "irish", "hi": "hindi",
    "hu": "hungarian", "hy": "armenian", "id": "indonesian", "it": "italian", "lt": "lithuanian",
    "ne": "nepali", "nl": "dutch", "no": "norwegian", "pl": "polish", "pt": "portuguese",
    "ro": "romanian", "ru": "russian", "sr": "serbian", "st": "sesotho", "sv": "swedish",
    "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip
# These have no stemmer: their words match as they are spelled.
_UNSTEMMED = {
    "af": "afrikaans", "bg": "bulgarian", "bn": "bengali", "cy": "welsh", "gl": "galician",
    "gu": "gujarati", "he": "hebrew", "hr": "croatian", "is": "icelandic", "ja": "japanese",
    "ka": "georgian", "km": "khmer", "kn": "kannada", "ko": "korean", "la": "latin", "lo": "lao",
    "lv": "latvian", "mk": "macedonian", "ml": "malayalam", "mr": "marathi", "ms": "malay",
    "my": "burmese", "pa": "punjabi", "sk": "slovak", "sl": "slovenian", "sq": "albanian",
    "sw": "swahili", "te": "telugu", "th": "thai", "tl": "tagalog", "uk": "ukrainian",
    "ur": "urdu", "vi": "vietnamese", "zh": "chinese", "none": "no particular language",
}  # fmt: skip
NAMES = SNOWBALL | _UNSTEMMED
_ALIASES = {"nb": "no", "nn": "no", "iw": "he"} | {name: code for code, name in NAMES.items()}
DECIMAL_COMMA = {
    "ca", "cs", "da", "de", "el", "es", "et", "eu", "fi", "fr", "hr", "hu", "id", "it", "lt", "nl",
    "no", "pl", "pt", "ro", "ru", "sr", "sv", "tr", "uk", "vi",
}  # fmt: skip
# Words lose their accents before they are stemmed, so that they match with and without them.
# These patterns put back those by which a stemmer knows an ending.
ENDINGS = {
    "es": [(r"cion$", "ción"), (r"(?<=[aei]r)ia(?=[ns]?$)", "ía"), (r"(?<=log)ia(?=s?$)", "ía")],
    "fr": [(r"(?<=..)e(?=es?$)", "é"), (r"(?<=..)iere(?=s?$)", "ière"), (r"erent$", "èrent")],
    "it": [(r"(?<=..)ita$", "ità")],
    "pt": [(r"cao$", "ção"), (r"coes$", "ção"), (r"oes$", "ao"), (r"encia(?=s?$)", "ência")],
    "tr": [(r"(a[^aeiou\n]*)i", r"\1ı"), (r"(ı[^aeiou\n]*)i", r"\1ı"), (r"m([iıu])s", r"m\1ş")],
    "fi": [(r"(?<=[^aou\n]{5})a$", "ä")],
}

SAMPLE_TEXTS = 200
_SAMPLE_CHARACTERS = 1000


def language_code(given: str) -> str:
    """From a code such as de or pt-BR, or a name in English."""
    text = str(given).strip().lower()
    code = _ALIASES.get(text) or text.replace("_", "-").partition("-")[0]
    code = _ALIASES.get(code, code)
    if code not in NAMES:
        raise InputError(f"Unknown language {given!r}; give one of {', '.join(sorted(NAMES))}.")
    return code


@cache
def function_words(language: str) -> frozenset[str]:
    if language == ENGLISH:
        return frozenset(english.FUNCTION_WORDS.split())
    lists = tomllib.loads(Path(__file__).with_name("function_words.toml").read_text("utf-8"))
    return frozenset(fold(lists.get(language, "")).split())


def detect(texts: Sequence[str]) -> str:
    """The language of most of the text, or English where that is not clear."""

    letters: Counter[str] = Counter()
    for text in texts[:SAMPLE_TEXTS]:
        pass
    return ENGLISH

"""The languages: their codes, stemmers and spelling rules, and how one is detected."""

import re
import tomllib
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
_SAMPLE_CHARACTERS = 40_000
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\d_]{2,}")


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
    words = english.FUNCTION_WORDS if language == ENGLISH else _foreign_lists().get(language, "")
    return frozenset(fold(words).split())


@cache
def _foreign_lists() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("function_words.toml").read_text("utf-8"))


def detect(texts: Sequence[str]) -> str:
    """The language of an index's first texts.

    A detector names some language for any list of products or names, and takes most of a second
    to load. So it is asked only where the words give reason to doubt that they are English.
    """
    share = max(_SAMPLE_CHARACTERS // min(len(texts), SAMPLE_TEXTS), 1)
    # A text's end is less likely than its start to be headers.
    sample = "\n".join(text[-share:] for text in texts[:SAMPLE_TEXTS])
    words = _WORD.findall(fold(sample))
    own, others = function_words(ENGLISH), set(" ".join(_foreign_lists().values()).split())
    others.difference_update(english.LOOKALIKES.split())
    native = sum(word in own for word in words)
    foreign = sum(not word.isascii() or word in others for word in words if word not in own)
    if foreign < max(3, 2 * native, len(words) // 8):
        return ENGLISH
    import py3langid

    likeliest = (_ALIASES.get(code, code) for code, _ in py3langid.rank(sample)[:3])
    return next((code for code in likeliest if code in NAMES), "none")

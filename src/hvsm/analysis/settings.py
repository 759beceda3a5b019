"""How an index analyses text. It is fixed at creation and stored with the model."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hvsm.analysis.folding import fold
from hvsm.analysis.languages import ENGLISH, NAMES, detect, language_code
from hvsm.errors import InputError
from hvsm.space.alpha import PARTS_OF_SPEECH

Dimensions = str | Mapping[str, Iterable[str]]
StopWords = str | Iterable[str]

BUILTIN = "builtin"
WORD, PHRASE, OTHER = "word", "phrase", "other"
EXACT, FUNCTION, PAIR = "exact", "function", "pair"
# Every scheme with `word` ends with these, in this order.
WORDING = (EXACT, FUNCTION, PAIR)
ROLES = ("subject", "predicate", "object", "attribute", OTHER)
MAX_WORD_LISTS = 59
RESERVED = (WORD, PHRASE, OTHER, *WORDING, "meaning", "coverage")
_SCHEMES = {
    "default": (WORD, *PARTS_OF_SPEECH, PHRASE, *WORDING),
    "paper": PARTS_OF_SPEECH,
    "roles": (WORD, *ROLES, *WORDING),
}


@dataclass(frozen=True, slots=True)
class Analysis:
    """`stop_words` are dropped; with None, the language's function words are kept apart instead.

    `word_lists` serve the scheme "lists". `language` is None until there are texts to detect it
    from, and counts as English meanwhile. A spaCy pipeline has its own language.
    """

    tagger: str = BUILTIN
    scheme: str = "default"
    stop_words: list[str] | None = None
    word_lists: dict[str, list[str]] = field(default_factory=dict)
    language: str | None = None

    @classmethod
    def choose(
        cls,
        *,
        tagger: str = BUILTIN,
        dimensions: Dimensions = "default",
        stop_words: StopWords = "default",
        language: str | None = None,
    ) -> "Analysis":
        """Check a user's options and put them in canonical form."""
        if tagger != BUILTIN and not re.match("spacy:.", str(tagger)):
            raise InputError(f"Unknown tagger {tagger!r}; give {BUILTIN} or spacy:NAME.")
        stops = _stop_words(stop_words)
        language = None if language in (None, "auto") else language_code(language or "")
        if not isinstance(dimensions, str):
            return cls(tagger, "lists", stops, _word_lists(dimensions), language)
        if dimensions not in _SCHEMES:
            raise InputError(
                f"Unknown dimensions {dimensions!r}; give {', '.join(_SCHEMES)}, or word lists."
            )
        if dimensions == "roles" and tagger == BUILTIN:
            raise InputError("Sentence roles need a parser; add the tagger spacy:en_core_web_sm.")
        return cls(tagger, dimensions, stops, language=language)

    def for_texts(self, texts: Sequence[str]) -> "Analysis":
        """This analysis in the language of an index's first texts, unless one was chosen."""
        if self.language is not None or self.tagger != BUILTIN or not texts:
            return self
        language = detect(texts)
        logging.getLogger("hvsm").info(
            "The language is taken to be %s (%s); --language chooses another for a new index.",
            NAMES[language].title(),
            language,
        )
        return replace(self, language=language)

    @property
    def is_english(self) -> bool:
        if self.language is None and self.tagger != BUILTIN:
            return bool(re.search(r"[:/]en(_[^/]*)?/?$", self.tagger))
        return self.language in (None, ENGLISH)

    @property
    def has_tags(self) -> bool:
        """Whether words get parts of speech. Without them, every word is `other`."""
        if self.tagger == BUILTIN:
            return self.is_english
        return not self.tagger.startswith("spacy:blank:")

    @property
    def dimensions(self) -> tuple[str, ...]:
        return _SCHEMES.get(self.scheme) or (WORD, *self.word_lists, OTHER, *WORDING)

    @property
    def groups(self) -> tuple[str, ...]:
        """The dimensions that words are sorted into: each content word goes to exactly one."""
        return tuple(name for name in self.dimensions if name not in (WORD, PHRASE, *WORDING))


def _stop_words(choice: StopWords) -> list[str] | None:
    if not isinstance(choice, str):
        return _folded(choice, "The stop words")
    if choice not in ("default", "none"):
        raise InputError(f"Unknown stop words {choice!r}; give default, none, or a list of words.")
    return None if choice == "default" else []


def _word_lists(lists: Any) -> dict[str, list[str]]:
    if not isinstance(lists, Mapping) or not 0 < len(lists) <= MAX_WORD_LISTS:
        raise InputError(
            f'Give 1 to {MAX_WORD_LISTS} named word lists, as in {{"praise": ["good", "fine"]}}.'
        )
    chosen: dict[str, list[str]] = {}
    for given, words in lists.items():
        name = str(given).strip().lower()
        if not name.isidentifier() or name in (*RESERVED, *chosen) or "_vector" in name:
            raise InputError(
                f"A word list cannot be called {given!r}; use letters, digits and _, and no name "
                f"twice, nor {', '.join(RESERVED)} or *_vector."
            )
        chosen[name] = _folded(words, f"The word list {given!r}")
        for word in chosen[name]:
            if len(word.split()) > 1 or "-" in word:
                raise InputError(
                    f"{word!r} in the word list {given!r} is several words; list single words."
                )
    return chosen


def _folded(words: Any, what: str) -> list[str]:
    listed = list(words) if isinstance(words, Iterable) and not isinstance(words, str) else [None]
    if not all(isinstance(word, str) for word in listed):
        raise InputError(f"{what} must be a list of strings.")
    return sorted({fold(str(word)).strip() for word in listed} - {""})

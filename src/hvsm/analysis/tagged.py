"""What a tagger gives, and the protocol that the built-in tagger and spaCy share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hvsm.arrays import Array, Integers, Keys

# The first five tags are the parts of speech, in the order of space.alpha.PARTS_OF_SPEECH.
NOUN, VERB, ADJECTIVE, ADVERB, OTHER, PUNCTUATION, HYPHEN = range(7)

# A stretch of text: a token, a part of one, or a name that runs over several.
SPAN = np.dtype([
    ("key", np.uint64),  # A hash of its characters at first; in the end, its key.
    ("start", np.uint32),  # Character offsets.
    ("end", np.uint32),
    ("first", np.uint32),  # Positions, counted in parts. A word follows one whose `last` is
    ("last", np.uint32),  # just before its own `first`.
    ("type", np.uint32),  # The number of its spelling in the lexicon.
    ("flags", np.uint16),
    ("tag", np.uint8),
    ("group", np.uint8),  # Its position in Analysis.groups.
], align=True)  # fmt: skip

# The flags. Which ASCII characters it has:
LOWER, INNER_CAPITAL, DIGITS, CAPITAL = 1, 2, 4, 8
# What it is. A RUN is a token of letters and digits, and UNSPACED one character of, say, Chinese.
RUN, UNSPACED, PART, NAME = 16, 32, 64, 128
# How it is counted. A COMPOUND makes a phrase with the token before it.
CONTENT, FUNCTION, COMPOUND = 256, 512, 1024
# Kinds of function word: see english.py.
DECISIVE, PARTICLE, HOMOGRAPH, CONNECTIVE = 2048, 4096, 8192, 16384
# A name of plain words and hyphens, such as long-term, which many write as two words.
HYPHENATED = 32768


@dataclass(slots=True)
class Tagged:
    """The spans of several texts: text i has the tokens bounds[i]:bounds[i + 1].

    `tokens` are what is tagged, punctuation included. `words` are what is counted: the tokens that
    are words, each after its parts and before the names that end with it. A word's key has its
    variant, and is 0 for a dropped stop word.
    """

    bounds: Integers
    tokens: Array
    word_bounds: Integers
    words: Array
    spellings: Sequence[str]  # By type: what the list of words keeps of it, or "".
    lemmas: dict[int, str] = field(default_factory=dict)  # By key, where they serve as stems.

    @property
    def stems(self) -> Keys:
        """0 for punctuation, function words and dropped words."""
        return self.tokens["key"]

    @property
    def classes(self) -> Array:
        return self.tokens["tag"]

    @property
    def starts(self) -> Array:
        return self.tokens["start"]

    @property
    def ends(self) -> Array:
        return self.tokens["end"]


class Tagger(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the same text might give other terms."""

    @property
    def stop_words(self) -> frozenset[str]:
        """The folded words that are no content words: function words, or else those dropped."""

    def tag(self, texts: Sequence[str]) -> Tagged:
        """Tag in the calling thread. The result does not depend on what else is in the batch."""

    def split(self, texts: Sequence[str]) -> Tagged:
        """The same spans and word keys as `tag` gives, sooner, and perhaps without tags."""

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        """`tag` for each batch in order, on all cores where there is enough work."""

    def plain(self, words: Sequence[str]) -> list[str]:
        """Each folded word as the list of words spells it: without accents and inner signs."""

    def stems(self, words: Sequence[str]) -> list[str]:
        """The stem of each folded word, out of context."""

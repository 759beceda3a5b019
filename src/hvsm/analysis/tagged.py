"""What a tagger gives, and the protocol that the built-in tagger and spaCy share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from hvsm.arrays import Array, Integers, Keys

# The first five are the parts of speech, in the order of space.alpha.PARTS_OF_SPEECH.
NOUN, VERB, ADJECTIVE, ADVERB, OTHER, PUNCTUATION, HYPHEN = range(7)


@dataclass(slots=True)
class Tagged:
    """The tokens of several texts, as arrays: text i has the tokens bounds[i]:bounds[i + 1]."""

    bounds: Integers
    stems: Keys  # 0 for punctuation and stop words
    classes: Array  # uint8: NOUN ... HYPHEN, which is one that joins two words
    starts: Array  # character offsets in the token's own text
    ends: Array
    roles: Array | None = None  # uint8, in the order of settings.ROLES


class Tagger(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the same text might give other terms."""

    @property
    def stop_words(self) -> frozenset[str]:
        """Folded."""

    def tag(self, texts: Sequence[str]) -> Tagged:
        """Tag in the calling thread. The result does not depend on what else is in the batch."""

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        """`tag` for each batch in order, on all cores where there is enough work."""

    def stems(self, words: Sequence[str]) -> list[str]:
        """The stem of each folded word, out of context."""

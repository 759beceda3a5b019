"""The indexed words that complete a prefix, or that a misspelled word may stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.model import Model
from hvsm.space.scoring import JOBS
from hvsm.space.terms import stem_keys
from hvsm.stores.protocol import Snapshot

# The lengths from which a word is completed, and may have one typo or two.
COMPLETED_FROM, ONE_TYPO_FROM, TWO_TYPOS_FROM = 4, 5, 9
MAX_CORRECTIONS = 4
# The prefixes of a query share these: so many words are looked at, and so many stems searched.
MAX_CANDIDATES, MAX_COMPLETIONS = 4096, 128


@dataclass(frozen=True, slots=True)
class Alternatives:
    """Words of distinct stems, the commonest first, and their keys.

    `shares` even out their weights, so that a rare one counts no more than the commonest.
    """

    words: list[str]
    keys: list[int]
    shares: list[float]
    is_cut: bool = False


def completions(snapshot: Snapshot, prefix: str, rivals: int) -> Alternatives:
    """For one of a query's `rivals` prefixes, spelled as the list of words spells them."""
    candidates, most = max(MAX_CANDIDATES // rivals, 8), max(MAX_COMPLETIONS // rivals, 1)
    words = [w for listed in snapshot.words() for w in listed.starting_with(prefix, candidates + 1)]
    return _commonest(snapshot.model, sorted(set(words), key=_shortest), candidates, most)


def corrections(snapshot: Snapshot, word: str) -> Alternatives:
    """For a word that no document has. Two typos are assumed only where one explains nothing."""
    lists, found = snapshot.words(), set[str]()
    for listed in lists if len(word) >= COMPLETED_FROM else ():
        found.update(listed.starting_with(word, MAX_COMPLETIONS))
        found.update(listed.near(word, 1) if len(word) >= ONE_TYPO_FROM else ())
    for listed in lists if len(word) >= TWO_TYPOS_FROM and not found - {word} else ():
        found.update(listed.near(word, 2))
    words = sorted(filter(is_correctable, found - {word}), key=_shortest)
    return _commonest(snapshot.model, words, MAX_COMPLETIONS, MAX_CORRECTIONS)


def is_correctable(word: str) -> bool:
    """Numbers and codes that differ by a character are different things."""
    return word.isalpha() or not any(
        c.isnumeric() or (c.isascii() and not c.isalpha()) for c in word
    )


def _shortest(word: str) -> tuple[int, str]:
    return len(word), word


def _commonest(model: Model, words: Sequence[str], candidates: int, most: int) -> Alternatives:
    if not words:
        return Alternatives([], [], [])
    analyzer, tagger = model.analyzer, model.analyzer.tagger
    content = [word for word in words[:candidates] if word not in tagger.stop_words]
    keys = stem_keys(tagger.stems(content))
    if not analyzer.layout[1]:  # Without the dimension `word`, a term is in that of its tag.
        tagged = analyzer.tag(content)
        keys |= tagged.words["group"][np.maximum(tagged.word_bounds[1:] - 1, 0)]
    rarity = dict(zip(keys.tolist(), model.weights_of(keys, JOBS["search"]).tolist(), strict=True))
    shortest = dict(zip(keys.tolist()[::-1], content[::-1], strict=True))
    chosen = sorted(rarity, key=rarity.__getitem__)[:most]
    return Alternatives(
        [shortest[key] for key in chosen],
        chosen,
        [rarity[chosen[0]] / rarity[key] for key in chosen],
        len(words) > candidates or len(rarity) > most,
    )

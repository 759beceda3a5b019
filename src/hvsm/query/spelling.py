"""The indexed words that complete a prefix, or that a misspelled word may stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.analysis.tagged import CONTENT, NAME, PART
from hvsm.arrays import Floats
from hvsm.model import Model
from hvsm.space.scoring import JOBS
from hvsm.space.terms import STEM_MASK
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
    if len(word) >= COMPLETED_FROM:
        found.update(*(listed.starting_with(word, MAX_COMPLETIONS) for listed in lists))
    if len(word) >= ONE_TYPO_FROM:
        found.update(*(listed.near(word, 1) for listed in lists))
    if len(word) >= TWO_TYPOS_FROM and not found - {word}:
        found.update(*(listed.near(word, 2) for listed in lists))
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
    analyzer = model.analyzer
    has_word = analyzer.layout[1] > 0
    tagged = (analyzer.tagger.split if has_word else analyzer.tag)(words[:candidates])
    # A text's last word is the whole of it: its only token, or its longest name.
    rows = np.flatnonzero(np.diff(tagged.word_bounds))
    wholes = tagged.words[tagged.word_bounds[rows + 1] - 1]
    is_kept = wholes["flags"] & CONTENT > 0
    is_kept &= has_word | (wholes["flags"] & (PART | NAME) == 0)
    keys = wholes["key"] & STEM_MASK | (0 if has_word else wholes["group"])
    firsts = np.sort(np.unique(keys[is_kept], return_index=True)[1])
    rows, keys = rows[is_kept][firsts], keys[is_kept][firsts]
    rarity: Floats = model.weights_of(keys, JOBS["search"])
    order = np.argsort(rarity, kind="stable")[:most]
    return Alternatives(
        [words[row] for row in rows[order].tolist()],
        keys[order].tolist(),
        (rarity[order[:1]] / rarity[order]).tolist(),
        len(words) > candidates or len(keys) > most,
    )

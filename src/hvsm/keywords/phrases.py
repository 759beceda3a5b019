"""Step 1: candidate phrases, accepted by a finite automaton over the tags."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, tee

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.analyzer import BATCH_CHARACTERS
from hvsm.analysis.tagged import ADJECTIVE, HYPHEN, NOUN, OTHER, UNSPACED, Tagged
from hvsm.arrays import Array, Keys, bounds_of, row_of_entries
from hvsm.compiled import Item
from hvsm.space.terms import code_points
from hvsm.vectors.vocabulary import MAX_PHRASE_WORDS

Phrase = tuple[int, ...]  # the keys of its stems

# Adjectives and nouns, perhaps hyphenated, that end in a noun. A capital symbol starts a line, and
# so a phrase. A longer run is cut into several phrases.
_AUTOMATON = re.compile(rb"[anAN](?:-?[an]){0,%d}(?<=[nN])" % (MAX_PHRASE_WORDS - 1))
# Where there is no noun: any word, or any two characters of a script that has no spaces.
_OR_ANY_WORD = re.compile(_AUTOMATON.pattern + rb"|[aAw]|u(?=(u))|(?<!u)u")


@dataclass(slots=True)
class Candidates:
    """How often a text has each phrase, and the token where that first begins.

    `stems`, `starts` and `ends` describe the text's indexed words.
    """

    text: str
    stems: Keys
    starts: Array
    ends: Array
    counts: dict[Phrase, int]
    firsts: dict[Phrase, int]
    indivisible: set[Phrase] = field(default_factory=set)  # Pairs of characters.

    def parts(self) -> dict[Phrase, int]:
        """The counts of the phrases, their endings and their words, each of which gets a first."""
        counts: dict[Phrase, int] = {}
        for phrase, count in self.counts.items():
            if phrase in self.indivisible:
                counts[phrase] = count
                continue
            first = self.firsts[phrase]
            for skipped in range(len(phrase)):
                ending = phrase[skipped:]
                for part in (ending, ending[:1]) if len(ending) > 1 else (ending,):
                    counts[part] = counts.get(part, 0) + count
                    self.firsts.setdefault(part, first + skipped)
        return counts

    def spelling(self, phrase: Phrase) -> str | None:
        """How the text writes a phrase, or any one word, in lower case; None if it does not."""
        first = self.firsts.get(phrase)
        if first is None:
            first = int(np.argmax(self.stems == phrase[0]))
            if self.stems[first] != phrase[0]:
                return None
        written = self.text[self.starts[first] : self.ends[first + len(phrase) - 1]]
        return " ".join(written.lower().split())


def candidates(
    analyzer: Analyzer, texts: Iterable[str], *, every_word: bool = False
) -> Iterator[Candidates]:
    """Those of each text. With `every_word`, or without a noun, each other word is a phrase too."""
    batches, ahead = tee(in_batches(((len(text), text) for text in texts), BATCH_CHARACTERS))
    for tagged, batch in zip(analyzer.tagger.tag_batches(ahead), batches, strict=True):
        symbols, words = _symbols(tagged, batch), np.flatnonzero(tagged.stems)
        columns = [column[words] for column in (tagged.stems, tagged.starts, tagged.ends)]
        stems, words_before = columns[0].tolist(), bounds_of(tagged.stems != 0).tolist()
        for text, span in zip(batch, pairwise(tagged.bounds.tolist()), strict=True):
            own = slice(words_before[span[0]], words_before[span[1]])
            found = Candidates(text, columns[0][own], columns[1][own], columns[2][own], {}, {})
            is_strict = not every_word and _AUTOMATON.search(symbols, *span)
            automaton = _AUTOMATON if is_strict else _OR_ANY_WORD
            for match in automaton.finditer(symbols, *span):
                first = words_before[match.start()]
                phrase = tuple(stems[first : words_before[match.end(match.lastindex or 0)]])
                found.counts[phrase] = found.counts.get(phrase, 0) + 1
                found.firsts.setdefault(phrase, first - own.start)
                if match.lastindex:
                    found.indivisible.add(phrase)
            yield found


def in_batches(sized: Iterable[tuple[int, Item]], limit: int) -> Iterator[list[Item]]:
    """Lists of the items, each ending where their sizes reach the limit."""
    batch, total = list[Item](), 0
    for size, item in sized:
        batch.append(item)
        total += size + 1
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _symbols(tagged: Tagged, texts: Sequence[str]) -> bytes:
    """A byte per token: n, a, u for an untagged character of, say, Chinese, w for any other word,
    - for a hyphen, and a space for the rest.
    """
    points = code_points("".join(texts))
    at = np.flatnonzero(tagged.stems)
    starts = bounds_of(list(map(len, texts)))[row_of_entries(tagged.bounds)[at]] + tagged.starts[at]
    initials, classes = points[starts], tagged.classes[at]
    is_hyphen = tagged.classes == HYPHEN
    # Numbers and lone Latin letters say nothing to a reader, though the x of x-ray does.
    is_word = (tagged.ends[at] - tagged.starts[at] > 1) | (initials > 127)
    is_word |= np.append(is_hyphen, False)[at + 1]
    is_word &= np.strings.isalpha(initials.view("<U1"))
    is_unspaced = (classes == OTHER) & (tagged.tokens["flags"][at] & UNSPACED > 0)
    words = np.select([classes == NOUN, classes == ADJECTIVE, is_unspaced], list(b"nau"), ord("w"))
    # A wrapped line goes on in lower case; a heading, a field or a list item does not.
    lines = np.searchsorted(np.flatnonzero(points == ord("\n")), starts)
    is_first = (np.diff(lines, prepend=0) > 0) & np.strings.isupper(initials.view("<U1"))
    words[is_first & (words <= ord("n"))] -= ord("a") - ord("A")
    symbols = np.where(is_hyphen, ord("-"), ord(" ")).astype(np.uint8)
    symbols[at[is_word]] = words[is_word]
    return symbols.tobytes()

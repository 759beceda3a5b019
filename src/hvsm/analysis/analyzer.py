"""Applies an index's analysis to documents and queries alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from typing import Any

import numpy as np

from hvsm.analysis.counting import count_tokens
from hvsm.analysis.folding import fold
from hvsm.analysis.settings import BUILTIN, PHRASE, WORD, Analysis
from hvsm.analysis.tagged import HYPHEN, PUNCTUATION, Tagged, Tagger
from hvsm.arrays import Array
from hvsm.compiled import Item, Result, on_all_cores
from hvsm.space.counts import Counts
from hvsm.space.terms import STEM_MASK, TermSet, phrase_stem, stem_keys

# Enough to hide the cost of a call, and little enough to stay in the cache.
BATCH_CHARACTERS = 400_000


@dataclass(frozen=True, slots=True)
class Token:
    """A word, its character offset, and its dimension. Stop words are tagged but not indexed."""

    text: str
    start: int
    dimension: str
    is_stop: bool


class Analyzer:
    """Safe to share between threads. The tagger is loaded on first use."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        dimensions = analysis.dimensions
        self._phrase_dimension = dimensions.index(PHRASE) if PHRASE in dimensions else 0
        self.counting = WORD in dimensions, self._phrase_dimension

    @cached_property
    def tagger(self) -> Tagger:
        if self.analysis.tagger == BUILTIN:
            from hvsm.analysis.builtin import BuiltinTagger

            return BuiltinTagger(self.analysis.stop_words)
        from hvsm.analysis.spacy_tagger import SpacyTagger

        return SpacyTagger(self.analysis)

    def count(self, texts: Sequence[str]) -> Counts:
        """The counts of each text, computed in the calling thread."""
        return self._count(self.tagger.tag(texts))

    def map_counts(
        self,
        work: Callable[[list[Item], Counts], Result],
        items: Iterable[Item],
        text_of: Callable[[Item], str],
        *,
        batch_size: int,
    ) -> Iterator[Result]:
        """`work(batch, counts)` for batches of the items, in order and on all cores."""
        tagger = self.tagger
        batches = _batched(items, text_of, batch_size)
        if self.analysis.tagger == BUILTIN:
            return on_all_cores(lambda b: work(b, self.count(list(map(text_of, b)))), batches)
        batches, ahead = tee(batches)
        tagged = tagger.tag_batches(list(map(text_of, batch)) for batch in ahead)
        return (work(b, self._count(own)) for own, b in zip(tagged, batches, strict=True))

    def tokens(self, texts: Sequence[str]) -> list[list[Token]]:
        tagged = self.tagger.tag(texts)
        names, groups = self.analysis.groups, self._groups(tagged)
        tokens = []
        for row, text in enumerate(texts):
            first, end = tagged.bounds[row : row + 2]
            words = first + np.flatnonzero(tagged.classes[first:end] < PUNCTUATION)
            columns = (tagged.starts, tagged.ends, groups, tagged.stems)
            tokens.append([
                Token(text[start:stop], start, names[group], not stem)
                for start, stop, group, stem in zip(
                    *(column[words].tolist() for column in columns), strict=True
                )
            ])  # fmt: skip
        return tokens

    def spellings(self, text: str, keys: Iterable[int]) -> dict[int, str]:
        """How `text` first writes each of the terms that it holds, in lower case."""
        tagged = self.tagger.tag([text])
        at = np.flatnonzero(tagged.classes != HYPHEN)
        stems = tagged.stems[at]
        place = dict(zip(stems[::-1].tolist(), at[::-1].tolist(), strict=True))

        def word(token: Any) -> str:
            return fold(text[tagged.starts[token] : tagged.ends[token]])

        wanted = {key: key & int(STEM_MASK) for key in keys}
        found = {key: word(place[stem]) for key, stem in wanted.items() if stem in place}
        if self._phrase_dimension and len(found) < len(wanted):
            pairs = phrase_stem(stems[:-1], stems[1:])[::-1].tolist()
            place = dict(zip(pairs, range(len(pairs) - 1, -1, -1), strict=True))
            for key, stem in wanted.items():
                if stem in place:
                    found[key] = f"{word(at[place[stem]])} {word(at[place[stem] + 1])}"
        return found

    def _count(self, tagged: Tagged) -> Counts:
        tokens = tagged.bounds, tagged.stems, tagged.classes, self._groups(tagged)
        return Counts(*count_tokens(*tokens, *self.counting))

    def _groups(self, tagged: Tagged) -> Array:
        """Each token's position in `analysis.groups`."""
        if self.analysis.word_lists:
            stems, lists = self._listed_stems
            found: Array = lists[stems.find(tagged.stems)]
            return found
        return tagged.classes if tagged.roles is None else tagged.roles

    @cached_property
    def _listed_stems(self) -> tuple[TermSet, Array]:
        """The stems of the word lists, and the list of each: the first, where several have it."""
        lists = self.analysis.word_lists
        keys = [stem_keys(self.tagger.stems(words)) for words in lists.values()]
        stems = TermSet.of(np.concatenate(keys))
        owners = np.full(len(stems) + 1, len(lists), np.uint8)
        for number in reversed(range(len(lists))):
            owners[stems.find(keys[number])] = number
        return stems, owners


def _batched(
    items: Iterable[Item], text_of: Callable[[Item], str], size: int
) -> Iterator[list[Item]]:
    batch: list[Item] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += len(text_of(item))
        if len(batch) == size or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch

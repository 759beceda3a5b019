"""Applies an index's analysis to documents and queries alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, tee

import numpy as np

from hvsm.analysis.counting import count_words
from hvsm.analysis.folding import spelling
from hvsm.analysis.languages import ENGLISH
from hvsm.analysis.settings import BUILTIN, EXACT, PHRASE, Analysis
from hvsm.analysis.tagged import CONTENT, NAME, PART, Tagged, Tagger
from hvsm.arrays import Array, Keys
from hvsm.compiled import Item, Result, on_all_cores
from hvsm.space.counts import Counts
from hvsm.space.terms import (
    DIMENSION_MASK,
    STEM_MASK,
    VARIANT_MASK,
    VARIANT_SHIFT,
    TermSet,
    stem_keys,
)

# Enough to hide the cost of a call, and little enough to stay in the cache.
BATCH_CHARACTERS = 400_000


@dataclass(frozen=True, slots=True)
class Token:
    """A word, its character offset, and its dimension. `is_stop` if it is no content word."""

    text: str
    start: int
    dimension: str
    is_stop: bool


class Analyzer:
    """Safe to share between threads. The tagger is loaded on first use."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        numbers = {name: number for number, name in enumerate(analysis.dimensions)}
        # The dimensions `phrase` and `exact`, or 0 where there is none.
        self.layout = numbers.get(PHRASE, 0), numbers.get(EXACT, 0)

    @cached_property
    def tagger(self) -> Tagger:
        if self.analysis.tagger == BUILTIN:
            from hvsm.analysis.builtin import BuiltinTagger

            return BuiltinTagger(self.analysis.language or ENGLISH, self.analysis.stop_words)
        from hvsm.analysis.spacy_tagger import SpacyTagger

        return SpacyTagger(self.analysis)

    def tag(self, texts: Sequence[str]) -> Tagged:
        """The tagger's spans, with the words in the groups of this analysis."""
        return self._grouped(self.tagger.tag(texts))

    def count(self, texts: Sequence[str], *, with_words: bool = False) -> Counts:
        """The counts of each text, computed in the calling thread."""
        return self._count(texts, self.tag(texts), with_words)

    def map_counts(
        self,
        work: Callable[[list[Item], Counts], Result],
        items: Iterable[Item],
        text_of: Callable[[Item], str],
        *,
        batch_size: int,
        with_words: bool = False,
    ) -> Iterator[Result]:
        """`work(batch, counts)` for batches of the items, in order and on all cores."""

        def counted(batch: list[Item], tagged: Tagged | None = None) -> Result:
            texts = list(map(text_of, batch))
            tagged = self._grouped(tagged or tagger.tag(texts))
            return work(batch, self._count(texts, tagged, with_words))

        tagger, batches = self.tagger, batched(items, text_of, batch_size)
        if self.analysis.tagger == BUILTIN:
            return on_all_cores(counted, batches)
        batches, ahead = tee(batches)
        return map(counted, batches, tagger.tag_batches(list(map(text_of, b)) for b in ahead))

    def tokens(self, texts: Sequence[str]) -> list[list[Token]]:
        tagged, names = self.tag(texts), self.analysis.groups
        tokens = []
        for text, span in zip(texts, pairwise(tagged.word_bounds.tolist()), strict=True):
            words = tagged.words[slice(*span)][["start", "end", "group", "flags"]].tolist()
            tokens.append([
                Token(text[start:end], start, names[group], not flags & CONTENT)
                for start, end, group, flags in words
                if not flags & (PART | NAME)
            ])  # fmt: skip
        return tokens

    def spellings(self, text: str, keys: Iterable[int]) -> dict[int, str]:
        """How `text` first writes each of the terms that it holds, in lower case."""
        tagged = self.tag([text])
        _, own, _, origins = count_words(tagged.word_bounds, tagged.words, *self.layout, True)
        # Earlier entries go in last. A stem serves for a group in which the text lacks it.
        entries = range(len(own) - 1, -1, -1)
        places = dict(zip((own[::-1] & ~DIMENSION_MASK).tolist(), entries, strict=True))
        found = {}
        for key in keys:
            if (entry := places.get(key & ~int(DIMENSION_MASK))) is not None:
                spans = tagged.words[np.unique(origins[entry])][["start", "end"]].tolist()
                found[key] = " ".join(spelling(text[a:b]) for a, b in spans)
        return found

    def names(self, texts: Sequence[str], wanted: Keys | None = None) -> dict[int, str]:
        """A name for each term of the texts, or each `wanted` one, by its key less the dimension.

        It is the same whichever text it came from: the stem, a pair's two stems, or for a
        spelling the stem and the number of its variant.
        """
        tagged = self.tag(texts)
        _, keys, _, origins = count_words(tagged.word_bounds, tagged.words, *self.layout, True)
        if wanted is not None:
            # A query may ask for a word's spelling where that is not counted, as in a name's parts.
            own, places = tagged.words["key"], np.arange(len(tagged.words)).repeat(2).reshape(-1, 2)
            keys = np.concatenate([keys, own, own & STEM_MASK])
            known = TermSet.of(wanted & ~DIMENSION_MASK)
            is_wanted = known.find(keys & ~DIMENSION_MASK) < len(known)
            keys, origins = keys[is_wanted], np.concatenate([origins, places, places])[is_wanted]
        keys, entries = np.unique(keys & ~DIMENSION_MASK, return_index=True)
        sources = origins[entries].T
        stems, numbers = TermSet.numbering((tagged.words["key"][sources] & STEM_MASK).ravel())
        examples = np.empty(len(stems), np.int64)
        examples[numbers] = sources.ravel()
        rows = tagged.word_bounds.searchsorted(examples, "right") - 1
        spans = zip(rows.tolist(), tagged.words[examples][["start", "end"]].tolist(), strict=True)
        spelled = self.tagger.stems([spelling(texts[row][a:b]) for row, (a, b) in spans])
        names = list(map(tagged.lemmas.get, stems.keys.tolist(), spelled))
        columns = (*numbers.reshape(2, -1), sources[0] != sources[1], keys & VARIANT_MASK)
        return {
            key: f"{names[one]} {names[other]}" if is_pair
            else f"{names[one]}~{variant >> int(VARIANT_SHIFT)}" if variant
            else names[one]
            for key, one, other, is_pair, variant in zip(
                keys.tolist(), *(column.tolist() for column in columns), strict=True
            )
        }  # fmt: skip

    def _count(self, texts: Sequence[str], tagged: Tagged, with_words: bool) -> Counts:
        bounds, keys, counts, _ = count_words(tagged.word_bounds, tagged.words, *self.layout, False)
        if not with_words:
            return Counts(bounds, keys, counts, texts)
        is_used = np.zeros(len(tagged.spellings), np.bool_)
        is_used[tagged.words["type"]] = True
        spellings = map(tagged.spellings.__getitem__, np.flatnonzero(is_used).tolist())
        return Counts(bounds, keys, counts, texts, list(filter(None, spellings)))

    def _grouped(self, tagged: Tagged) -> Tagged:
        if self.analysis.word_lists:
            stems, lists = self._listed_stems
            words = tagged.words
            is_content = words["flags"] & CONTENT > 0
            words["group"] = lists[stems.find((words["key"] & STEM_MASK) * is_content)]
        return tagged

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


def batched(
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

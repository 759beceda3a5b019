"""Phrases. An index holds pairs of words, so a longer phrase is checked against the text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.tagged import CONTENT, PART
from hvsm.arrays import Array, Integers, row_of_entries
from hvsm.space.terms import STEM_MASK, phrase_stem
from hvsm.stores.protocol import Table

_READ_AT_ONCE = 256


@dataclass(frozen=True, slots=True)
class Phrase:
    """Stems in a row, with each name as one. A dropped stop word is 0."""

    stems: tuple[int, ...]
    is_content: tuple[bool, ...]

    @classmethod
    def of(cls, words: Array) -> "Phrase":
        chain: list[tuple[int, bool]] = []
        covered = np.inf
        for key, first, last, flags in words[["key", "first", "last", "flags"]].tolist()[::-1]:
            if last < covered and not flags & PART:
                chain.append((key & int(STEM_MASK), flags & CONTENT > 0))
                covered = first
        chain.reverse()
        return cls(tuple(stem for stem, _ in chain), tuple(content for _, content in chain))

    def groups(self, analyzer: Analyzer) -> list[list[int]]:
        """Groups of keys. A document with the phrase has a key of each."""
        exact, stems = analyzer.layout[1], np.array(self.stems, np.uint64)
        if exact and len(stems) > 1 and stems.all():
            pairs = phrase_stem(stems[:-1], stems[1:]) | np.uint64(exact + 2)
            return [[key] for key in dict.fromkeys(pairs.tolist())]
        words = dict.fromkeys(zip(self.stems, self.is_content, strict=True))
        if exact:
            return [[stem if content else stem | exact + 1] for stem, content in words if stem]
        dimensions = range(len(analyzer.analysis.dimensions))
        return [[stem | number for number in dimensions] for stem, content in words if content]

    def is_one_term(self, analyzer: Analyzer) -> bool:
        """Whether its groups say all."""
        if analyzer.layout[1]:
            return len(self.stems) <= 2 and all(self.stems)
        return self.is_content == (True,)


@dataclass(slots=True)
class TextCheck:
    """The phrases that a query's hits must and must not have, beyond what their terms show."""

    required: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.required or self.excluded)

    def passing(self, analyzer: Analyzer, table: Table, rows: Integers, k: int) -> Array:
        """Marks the rows that pass, until there are k. No document is read twice."""
        ids, verdicts = table.ids(rows), self._verdicts
        passes, end = np.zeros(len(rows), np.bool_), 0
        while end < len(rows) and (missing := k - int(passes.sum())) > 0:
            start, end = end, min(end + min(max(missing, end // 2), _READ_AT_ONCE), len(rows))
            if new := [at for at in range(start, end) if ids[at] not in verdicts]:
                passed = self._passes(analyzer, [table.document(int(rows[at])).text for at in new])
                verdicts.update(zip((ids[at] for at in new), passed.tolist(), strict=True))
            passes[start:end] = [verdicts[id_] for id_ in ids[start:end]]
        return passes

    def _passes(self, analyzer: Analyzer, texts: Sequence[str]) -> Array:
        tagged = analyzer.tagger.split(texts)
        stems = tagged.words["key"] & STEM_MASK
        offsets = row_of_entries(tagged.word_bounds) << 32
        firsts, lasts = tagged.words["first"] + offsets, tagged.words["last"] + offsets
        passes = np.ones(len(texts), np.bool_)
        for phrases, is_required in (self.required, True), (self.excluded, False):
            for phrase in dict.fromkeys(phrases):
                ends = lasts[stems == phrase.stems[0]]
                for stem in phrase.stems[1:]:
                    if not len(ends):
                        break
                    # The words are in the order of their ends.
                    own = np.flatnonzero(stems == stem)
                    before = ends.take(ends.searchsorted(firsts[own] - 1), mode="clip")
                    ends = lasts[own[before == firsts[own] - 1]]
                passes &= (np.bincount(ends >> 32, minlength=len(texts)) > 0) == is_required
        return passes

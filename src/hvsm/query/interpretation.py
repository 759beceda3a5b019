"""What a search was taken to mean, where that is more than its words."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hvsm.analysis.folding import spelling
from hvsm.analysis.tagged import CONTENT, FUNCTION, NAME, PART, UNSPACED
from hvsm.arrays import Array
from hvsm.model.queries import EXCLUDED, REQUIRED
from hvsm.query.phrases import Phrase, TextCheck
from hvsm.query.spelling import Alternatives, completions, corrections, is_correctable
from hvsm.query.syntax import Operators
from hvsm.query.wording import CARRYING, LACKING, QUOTED, REPLACED
from hvsm.stores.protocol import Snapshot

# A correction is a guess, so it counts for less than a word as typed.
CORRECTION_SHARE = 0.6
MAX_CORRECTED = 8
# Among so many other words, quotes mark a title or a saying, which a good hit need not have.
PROSE_WORDS, QUESTION_WORDS = 8, 4
_SHOWN = 4


class _Span(NamedTuple):
    """The fields of analysis.tagged.SPAN."""

    key: int
    start: int
    end: int
    first: int
    last: int
    type: int
    flags: int
    tag: int
    group: int


class Remark(NamedTuple):
    """The words that stood in for each typed word or prefix, and what to tell the user."""

    replacements: dict[str, list[str]]
    note: str


@dataclass(slots=True)
class Interpretation:
    """`terms` and `groups` add to those of the query's words. `texts` name their keys."""

    terms: dict[int, float] = field(default_factory=dict)
    groups: list[tuple[int, list[int]]] = field(default_factory=list)
    alternatives: list[list[int]] = field(default_factory=list)  # The keys for one typed word.
    texts: list[str] = field(default_factory=list)
    check: TextCheck = field(default_factory=TextCheck)
    # For the user: the words that stood in for each word or prefix, and what else was asked for.
    replacements: dict[str, list[str]] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)
    is_prose: bool = False

    def apply(self, snapshot: Snapshot, found: Operators, words: Array, statuses: Array) -> None:
        """Take in a query's operators, and note them in the statuses of its words."""
        analyzer, text = snapshot.model.analyzer, found.text
        rivals = len(found.prefixes) + sum(term.endswith("*") for term in found.excluded)
        ends = np.maximum.accumulate(words["end"]).astype(np.int64)
        quoted = [slice(*ends.searchsorted(span, "right")) for span in found.phrases]
        for own in quoted:
            statuses[own] |= QUOTED | (CARRYING if own.stop - own.start == 1 else 0)
        unquoted = (statuses & QUOTED == 0) & (words["flags"] & (PART | NAME) == 0)
        least = QUESTION_WORDS if text.rstrip().endswith(("?", "؟", "？")) else PROSE_WORDS
        self.is_prose = bool(quoted and unquoted.sum() >= least)
        for own, (start, end) in zip(quoted, found.phrases, strict=True):
            phrase = Phrase.of(words[own])
            if not self.is_prose and (groups := phrase.groups(analyzer)):
                self.phrases.append(text[start:end])
                self.groups += [(REQUIRED, keys) for keys in groups]
                self.check.required += [] if phrase.is_one_term(analyzer) else [phrase]
        for start, end in found.prefixes:
            own = slice(*ends.searchsorted([start, end], "right"))
            self._complete(snapshot, text, words[own], statuses[own], rivals)
        self.excluded = list(dict.fromkeys(found.excluded))
        self.texts += self.excluded
        if self.excluded:
            tagged = analyzer.tag(self.excluded)
            for row, term in enumerate(self.excluded):
                own = slice(*tagged.word_bounds[row : row + 2])
                self._exclude(snapshot, term, tagged.words[own], rivals)

    def correct(self, snapshot: Snapshot, text: str, words: Array, statuses: Array) -> None:
        """Find stand-ins for the tokens that no document has, alone, in parts or in a name."""
        model = snapshot.model
        # As Python's numbers, a query's few words take less time than as arrays.
        spans = list(map(_Span._make, words.tolist()))
        known = statuses.tolist()
        held = [
            s
            for s, own in zip(spans, known, strict=True)
            if s.flags & CONTENT and not own & LACKING
        ]
        lacking = [
            (span, own)
            for span, own in zip(spans, known, strict=True)
            if own & (LACKING | REPLACED) == LACKING and not span.flags & (PART | NAME)
        ]
        for span, status in lacking[:MAX_CORRECTED]:
            around = [own for own in held if own.first <= span.last and own.last >= span.first]
            if span.flags & FUNCTION or not all(own.flags & PART for own in around):
                continue
            typed = text[span.start : span.end]
            word = model.analyzer.tagger.plain([spelling(typed)])[0]
            is_whole = len(around) == span.last - span.first + 1  # Its parts are all held.
            if is_correctable(word) and not (status & QUOTED or span.flags & UNSPACED or is_whole):
                found = corrections(snapshot, word)
                # Vectors that find documents know the word itself, and a guess must not outrank it.
                self._offer(typed, found, CORRECTION_SHARE, is_wanted=not model.finds_by_vectors)
            if typed not in self.replacements and typed not in self.lacking:
                self.lacking.append(typed)

    def _complete(
        self, snapshot: Snapshot, text: str, words: Array, statuses: Array, rivals: int
    ) -> None:
        """A prefix is the start of a whole name if it can be, and else that of its last word."""
        spans = words[["start", "end"]].tolist()
        for start, end in [span for span in spans[::-1] if span[1] == spans[-1][1]]:
            found = _completions(snapshot, text[start:end], rivals)
            if found.words:
                statuses[words["start"] >= start] |= REPLACED
                self._offer(text[start:end] + "*", found, 1.0, is_wanted=True)
                return
        if spans:
            statuses[words["end"] == spans[-1][1]] |= REPLACED
            self.lacking.append(text[slice(*spans[-1])] + "*")

    def _exclude(self, snapshot: Snapshot, term: str, words: Array, rivals: int) -> None:
        analyzer, phrase = snapshot.model.analyzer, Phrase.of(words)
        if term.endswith("*"):
            found = _completions(snapshot, term.rstrip("*"), rivals)
            self.texts += found.words
            self.cut += [term] * found.is_cut
            self.groups += [(EXCLUDED, found.keys)] if found.keys else []
        elif not phrase.is_one_term(analyzer):
            self.check.excluded += [phrase] * any(phrase.stems)
        else:
            self.groups += [(EXCLUDED, keys) for keys in phrase.groups(analyzer)]

    def _offer(self, typed: str, found: Alternatives, share: float, *, is_wanted: bool) -> None:
        if not found.words or typed in self.replacements:
            return
        self.replacements[typed] = found.words
        self.cut += [typed] * (found.is_cut and typed.endswith("*"))
        self.texts += found.words
        for key, own in zip(found.keys, found.shares, strict=True):
            self.terms[key] = max(self.terms.get(key, 0.0), share * own)
        self.alternatives += [found.keys] * is_wanted

    def note(self) -> str:
        """What was searched for in place of what was typed."""
        sentences = [
            f"Searched for {_listed(words, 'or')} in place of {typed!r}."
            for typed, words in self.replacements.items()
            if not typed.endswith("*")
        ]
        if self.is_prose:
            sentences.append(
                "In a sentence, quotes require nothing; search for the phrase with fewer words."
            )
        if self.cut:
            sentences.append(f"Only the commonest words of {_listed(self.cut, 'and')} were used.")
        if self.lacking:
            sentences.append(f"No document has {_listed(self.lacking, 'or')}.")
        return " ".join(sentences)

    def reason(self, *, has_terms: bool, is_filtered: bool) -> str:
        """Why there is no hit, where `note` does not say it all."""
        which = "document that passes the filter" if is_filtered else "document"
        if not has_terms and self.excluded:
            return "The query only excludes; add a word to find, or use --plain to find these."
        if self.phrases:
            without = f" without {_listed(self.excluded, 'or')}" if self.excluded else ""
            phrases = [phrase[1:-1] for phrase in self.phrases]
            return f"No {which} has {_listed(phrases, 'and')} word for word{without}."
        if self.excluded:
            return f"No {which} has these words without {_listed(self.excluded, 'or')}."
        if self.lacking and not is_filtered:
            return ""
        if not has_terms:
            return "The query has no word that this index keeps."
        return f"No {which} has any of these words."


def _completions(snapshot: Snapshot, typed: str, rivals: int) -> Alternatives:
    prefix = snapshot.model.analyzer.tagger.plain([spelling(typed)])[0]
    return completions(snapshot, prefix, rivals) if prefix else Alternatives([], [], [])


def _listed(words: list[str], conjunction: str) -> str:
    shown = [repr(word if len(word) <= 60 else word[:60] + "…") for word in words[:_SHOWN]]
    shown += [f"{len(words) - _SHOWN:,} more"] * (len(words) > _SHOWN)
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))

"""Turns what people type into weighted queries with constraints."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.counting import count_words
from hvsm.analysis.tagged import Tagged
from hvsm.arrays import Array, Integers, bounds_of, row_of_entries
from hvsm.model import Queries, weigh
from hvsm.model.queries import WANTED, Constraints
from hvsm.query.interpretation import Interpretation, Remark
from hvsm.query.phrases import TextCheck
from hvsm.query.syntax import operators_of
from hvsm.query.wording import (
    KEYWORD,
    bonuses_of,
    doubt,
    doubted_terms,
    resolve_doubts,
    want_words,
    weigh_words,
)
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import Ranking, Selection, Snapshot


@dataclass(slots=True)
class Searches:
    """Only queries with operators or unknown words have `interpretations`, and some `checks`."""

    queries: Queries
    interpretations: dict[int, Interpretation]
    checks: dict[int, TextCheck]

    def passing(self, analyzer: Analyzer, ranking: Ranking, k: int) -> Array:
        """Which hits pass their query's check. Texts are read only until k of them have."""
        passes = np.ones(len(ranking.rows), np.bool_)
        for query, check in self.checks.items():
            own = slice(*ranking.bounds[query : query + 2])
            passes[own] = check.passing(analyzer, ranking.table, ranking.rows[own], k)
        return passes

    def remarks(
        self, ranking: Ranking, is_kept: Array | None, selection: Selection
    ) -> dict[int, Remark]:
        """For the queries that there is something to say about."""
        remarks = {row: Remark(o.replacements, o.note()) for row, o in self.interpretations.items()}
        found = ranking.bounds if is_kept is None else bounds_of(is_kept)[ranking.bounds]
        for query, (first, end) in enumerate(pairwise(found.tolist())):
            if first == end:
                own = self.interpretations.get(query) or Interpretation()
                reason = own.reason(
                    has_terms=self.queries.bounds[query] < self.queries.bounds[query + 1],
                    is_filtered=bool(selection.conditions or selection.raw),
                )
                remarks[query] = Remark(own.replacements, f"{own.note()} {reason}".strip())
        return remarks


def searches(
    snapshot: Snapshot, texts: Sequence[str], scoring: Scoring, *, plain: bool = False
) -> Searches:
    """With `plain`, quotes, minus signs and stars are punctuation."""
    model, analyzer = snapshot.model, snapshot.model.analyzer
    operators = {
        row: found
        for row, text in enumerate(() if plain else texts)
        if (found := operators_of(text))
    }
    if operators:
        texts = [operators[row].text if row in operators else t for row, t in enumerate(texts)]
    tagged, known = analyzer.tag(texts), model.weights.terms
    word_bounds, words, (phrase, exact) = tagged.word_bounds, tagged.words, analyzer.layout
    statuses, doubtful = doubt(words, exact, known.keys, known.buckets)

    meanings: dict[int, Interpretation] = {}
    for row, typed in operators.items():
        span = slice(*word_bounds[row : row + 2])
        meanings[row] = Interpretation()
        meanings[row].apply(snapshot, typed, words[span], statuses[span])
    for row in _settle(snapshot, tagged, statuses, texts) if doubtful else ():
        span = slice(*word_bounds[row : row + 2])
        meaning = meanings.setdefault(row, Interpretation())
        meaning.correct(snapshot, texts[row], words[span], statuses[span])

    counted = count_words(word_bounds, words, phrase, exact, True)
    terms: tuple[Array, ...] = weigh_words(word_bounds, words, statuses, *counted, exact)
    groups: tuple[Array, ...] = want_words(word_bounds, words, statuses, exact)
    for row, own in meanings.items():
        if (
            own.alternatives
            and exact
            and statuses[word_bounds[row] : word_bounds[row + 1]][:1].sum() & KEYWORD
        ):
            own.groups += [(WANTED, keys) for keys in own.alternatives]
    if any(own.terms or own.groups for own in meanings.values()):
        terms, groups = _with_terms(terms, meanings), _with_groups(groups, meanings)
    bounds, keys, frequencies = terms
    queries = weigh(model, Counts(bounds, keys, frequencies, texts), scoring, frequencies)
    if len(groups[1]):
        constrain(queries, groups)
    if not meanings:
        return Searches(queries, {}, {})
    queries.texts = [*texts, *(text for own in meanings.values() for text in own.texts)]
    checks = {row: own.check for row, own in meanings.items() if own.check}
    return Searches(queries, meanings, checks)


def constrain(queries: Queries, groups: tuple[Array, ...]) -> None:
    """Give the queries the first four columns of Constraints, and bonuses to suit their weights."""
    shares = sum(queries.scoring.dense_alpha), queries.scoring.coverage_alpha**2
    bonuses = bonuses_of(queries.bounds, queries.boosts, queries.sizes, *shares)
    queries.constraints = Constraints(groups[0], groups[1], groups[2], groups[3], bonuses)


def _settle(snapshot: Snapshot, tagged: Tagged, statuses: Array, texts: Sequence[str]) -> list[int]:
    """Ask the store about the words in doubt. Returns the queries with a word that it lacks.

    The model knows only the terms that two documents had when it was last counted.
    """
    exact = snapshot.model.analyzer.layout[1]
    places, rows, keys = doubted_terms(tagged.word_bounds, tagged.words, statuses, exact)
    count = resolve_doubts(places, rows, snapshot.holders(keys, texts), statuses)
    return list(dict.fromkeys(rows[:count].tolist()))


def _with_terms(
    columns: tuple[Array, ...], meanings: dict[int, Interpretation]
) -> tuple[Array, ...]:
    bounds, keys, _ = columns
    entries = []
    for row, own in meanings.items():
        typed = set(keys[bounds[row] : bounds[row + 1]].tolist() if own.terms else ())
        entries += [(row, key, share) for key, share in own.terms.items() if key not in typed]
    return _with_entries(columns, entries)


def _with_groups(
    columns: tuple[Array, ...], meanings: dict[int, Interpretation]
) -> tuple[Array, ...]:
    # Those of the words are numbered from 0 up, and these from -1 down.
    return _with_entries(columns, [
        (row, key, -1 - number, kind)
        for row, own in meanings.items()
        for number, (kind, keys) in enumerate(own.groups)
        for key in keys
    ])  # fmt: skip


def _with_entries(
    columns: tuple[Array, ...], entries: Sequence[tuple[float, ...]]
) -> tuple[Array, ...]:
    """Bounds and columns with more entries, each of which is its row and its values."""
    if not entries:
        return columns
    (bounds, *old), (rows, *new) = columns, zip(*entries, strict=True)
    owners: Integers = np.concatenate([row_of_entries(bounds), rows])
    order = np.argsort(owners, kind="stable")
    joined = (np.concatenate([a, np.array(b, a.dtype)]) for a, b in zip(old, new, strict=True))
    return bounds_of(np.bincount(owners, minlength=len(bounds) - 1)), *(c[order] for c in joined)

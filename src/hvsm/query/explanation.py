"""A score split by dimension and by term."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hvsm.arrays import Integers
from hvsm.model import Comparison, Model, Queries, compare
from hvsm.space.scoring import COVERAGE
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Ranking

WHOLE_VECTOR = "(word vectors)"
ALL_WORDS = "(all the words)"


@dataclass(frozen=True, slots=True)
class TermPart:
    term: str
    dimension: str
    score: float


@dataclass(frozen=True, slots=True)
class Explanation:
    """`dimensions` add up to the score, and so do `terms`; both come largest first."""

    dimensions: dict[str, float]
    terms: list[TermPart]


def explanations(
    model: Model, queries: Queries, texts: Sequence[str], ranking: Ranking, k: int, ranks: Integers
) -> Iterator[Explanation]:
    """One for each hit. The store was asked for the best k, and put the hits at these `ranks`."""
    window = queries.scoring.window_for(k)
    for query, (first, end) in enumerate(pairwise(ranking.bounds.tolist())):
        if first < end:
            rows, table = ranking.rows[first:end], ranking.table
            dense = None if queries.dense is None else table.dense(rows)
            counts, in_window = table.counts(rows), ranks[first:end] < window if window else None
            comparison = compare(model, queries, query, counts, dense, in_window)
            yield from _explained(model, comparison, texts[query], counts.texts)


def _explained(
    model: Model, comparison: Comparison, query: str, texts: Sequence[str]
) -> Iterator[Explanation]:
    names, dense_names = model.analysis.dimensions, model.dense_dimensions
    spellings = model.analyzer.spellings(query, np.unique(comparison.keys).tolist())
    for number, bonus in enumerate(comparison.bonuses.tolist()):
        own = comparison.rows == number
        keys = comparison.keys[own]
        if unnamed := set(keys.tolist()) - spellings.keys():
            spellings |= model.analyzer.spellings(texts[number], unnamed)
        columns = keys.tolist(), dimension_of(keys).tolist(), comparison.parts[own].tolist()
        terms = [
            TermPart(spellings.get(key, f"#{key:x}"), names[dimension], part)
            for key, dimension, part in zip(*columns, strict=True)
        ]
        dense_parts = zip(dense_names, comparison.dense_parts[:, number].tolist(), strict=True)
        terms += [TermPart(WHOLE_VECTOR, name, part) for name, part in dense_parts if part]
        terms += [TermPart(ALL_WORDS, COVERAGE, bonus)] if bonus else []
        dimensions: dict[str, float] = {}
        for term in terms:
            dimensions[term.dimension] = dimensions.get(term.dimension, 0.0) + term.score
        yield Explanation(
            dict(sorted(dimensions.items(), key=lambda item: -item[1])),
            sorted(terms, key=lambda term: (-term.score, term.term)),
        )

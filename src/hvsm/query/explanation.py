"""A score split by dimension and by term."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Integers
from hvsm.model import Model, Queries, compare
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Table

WHOLE_VECTOR = "(word vectors)"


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


def explain(
    model: Model, queries: Queries, query: int, text: str, table: Table, rows: Integers
) -> Iterator[Explanation]:
    """One explanation for each row."""
    if not len(rows):
        return
    dense = None if queries.dense is None else table.dense(rows)
    comparison = compare(model, queries, query, table.counts(rows), dense)
    names, dense_names = model.dimensions, model.dimensions[len(model.analysis.dimensions) :]
    spellings = model.analyzer.spellings(text, np.unique(comparison.keys).tolist())
    for number, row in enumerate(rows.tolist()):
        own = comparison.rows == number
        keys = comparison.keys[own]
        if unnamed := set(keys.tolist()) - spellings.keys():
            spellings |= model.analyzer.spellings(table.document(row).text, unnamed)
        columns = keys.tolist(), dimension_of(keys).tolist(), comparison.parts[own].tolist()
        terms = [
            TermPart(spellings.get(key, f"#{key:x}"), names[dimension], part)
            for key, dimension, part in zip(*columns, strict=True)
        ]
        dense_parts = zip(dense_names, comparison.dense_parts[:, number].tolist(), strict=True)
        terms += [TermPart(WHOLE_VECTOR, name, part) for name, part in dense_parts if part]
        dimensions: dict[str, float] = {}
        for term in terms:
            dimensions[term.dimension] = dimensions.get(term.dimension, 0.0) + term.score
        yield Explanation(
            dict(sorted(dimensions.items(), key=lambda item: -item[1])),
            sorted(terms, key=lambda term: (-term.score, term.term)),
        )

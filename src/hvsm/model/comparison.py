"""One query against chosen documents, term by term in float64: exact scores and their parts."""

from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, row_of_entries
from hvsm.model.model import Model
from hvsm.model.queries import Queries
from hvsm.space.counts import Counts
from hvsm.space.terms import TermSet, dimension_of


@dataclass(frozen=True, slots=True)
class Comparison:
    """Term `keys[i]` adds `parts[i]` to the score of document `rows[i]`.

    With `dense_parts` [dense dimension, document] they add up to `scores`. A Euclidean distance is
    shared out in proportion to the squared differences.
    """

    scores: Floats
    rows: Integers
    keys: Keys
    parts: Floats
    dense_parts: Floats


def compare(
    model: Model, queries: Queries, query: int, counts: Counts, dense: Array | None
) -> Comparison:
    """`dense` holds the documents' stored vectors; it is read only if the queries have any."""
    scoring, span = queries.scoring, slice(*queries.bounds[query : query + 2])
    shares, documents = scoring.squared_alpha, len(counts)
    query_terms = TermSet.of(queries.keys[span])
    query_values = np.zeros(len(query_terms) + 1)
    query_values[query_terms.find(queries.keys[span])] = (
        queries.frequencies[span] * queries.weights[span]
    )

    rows, keys, found = row_of_entries(counts.bounds), counts.keys, query_terms.find(counts.keys)
    ours = query_values[found]
    theirs = model.frequency.values(counts.bounds, keys, counts.counts)
    if scoring.job != "search":
        theirs = theirs * model.weights_of(keys, scoring.job)
    squares = np.zeros((len(shares), documents))
    np.add.at(squares, (dimension_of(keys), rows), theirs**2)

    dense_parts = np.zeros((len(model.twins), documents))
    if queries.dense is not None and dense is not None:
        first = len(shares) - len(model.twins)
        squares[first:] = squares[model.twins] * dense.any(axis=2)
        their_vectors = dense * np.sqrt(squares[first:])[..., None]
        our_vectors = queries.dense[:, query, None].astype(np.float64)
        if scoring.is_distance:
            dense_parts = ((our_vectors - their_vectors) ** 2).sum(axis=2)
        else:
            dense_parts = (our_vectors * their_vectors).sum(axis=2)
        dense_parts *= shares[first:, None]

    if scoring.is_distance:
        lacking = np.ones((documents, len(query_terms) + 1), bool)
        lacking[rows, found] = lacking[:, -1] = False
        lacking_rows, lacking_terms = np.nonzero(lacking)
        rows, keys = np.append(rows, lacking_rows), np.append(keys, query_terms.keys[lacking_terms])
        parts = np.abs(np.append(ours - theirs, query_values[lacking_terms]))
        parts **= 2 if scoring.measure == "euclidean" else 1
    else:
        parts = ours * theirs
    parts *= shares[dimension_of(keys)]
    totals = np.bincount(rows, parts, documents) + dense_parts.sum(axis=0)

    scales = np.ones(documents)
    if scoring.measure == "euclidean":
        scales = 1 / np.sqrt(np.where(totals > 0, totals, 1.0))
    elif not scoring.is_distance:
        scales = scoring.scores(scales, queries.sizes[query : query + 1], shares @ squares)
    kept = parts > 0
    return Comparison(
        totals * scales, rows[kept], keys[kept], (parts * scales[rows])[kept], dense_parts * scales
    )

"""One query against chosen documents, term by term in float64: exact scores and their parts."""

from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, row_of_entries
from hvsm.model.model import Model
from hvsm.model.queries import PREFERRED, WANTED, Queries
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.space.terms import TermSet, dimension_of


@dataclass(frozen=True, slots=True)
class Comparison:
    """Term `keys[i]` adds `parts[i]` to the score of document `rows[i]`.

    With `dense_parts` [dense dimension, document] and `bonuses` they add up to `scores`. A
    Euclidean distance is shared out in proportion to the squared differences.
    """

    scores: Floats
    rows: Integers
    keys: Keys
    parts: Floats
    dense_parts: Floats
    bonuses: Floats


def coordinates(model: Model, scoring: Scoring, counts: Counts) -> Floats:
    """What a scoring makes of each entry of documents' counts, before any term weight."""
    columns = counts.bounds, counts.keys, counts.counts
    if not scoring.saturation:
        return model.frequency.values(*columns)
    halves = scoring.saturation.halves(model.frequency.lengths(*columns))
    return scoring.saturation.coordinates(counts.counts, halves.repeat(np.diff(counts.bounds)))


def compare(
    model: Model,
    queries: Queries,
    query: int,
    counts: Counts,
    dense: Array | None,
    in_window: Array | None = None,
) -> Comparison:
    """`dense` holds the documents' stored vectors; it is read only if the queries have any.

    Where the mask `in_window` is given, the other documents get no dense parts.
    """
    scoring, span = queries.scoring, slice(*queries.bounds[query : query + 2])
    shares, documents = scoring.squared_alpha, len(counts)
    query_terms = TermSet.of(queries.keys[span])
    query_values = np.bincount(
        query_terms.find(queries.keys[span]),
        queries.frequencies[span] * queries.weights[span],
        len(query_terms) + 1,
    )
    rows, keys, found = row_of_entries(counts.bounds), counts.keys, query_terms.find(counts.keys)
    ours, theirs = query_values[found], coordinates(model, scoring, counts)
    if not scoring.saturation:
        theirs = theirs * model.weights_of(keys, scoring.job)
    norms = np.bincount(dimension_of(keys) * documents + rows, theirs**2, len(shares) * documents)
    norms = norms.reshape(len(shares), documents)

    dense_parts, has_vectors = np.zeros((len(scoring.sources), documents)), None
    if queries.dense is not None and dense is not None:
        has_vectors = np.asarray(dense.any(axis=2))
        our_vectors = queries.dense[:, query].astype(np.float64)
        lengths = scoring.dense_lengths(norms, has_vectors)
        dense_parts = np.einsum("dw,drw->dr", our_vectors, dense).clip(0) * lengths
        if scoring.is_distance:
            our_norms = np.square(our_vectors).sum(axis=1, keepdims=True)
            dense_parts = (our_norms + lengths**2 - 2 * dense_parts).clip(0)
        dense_parts *= scoring.squared_dense_alpha[:, None]
        dense_parts *= 1 if in_window is None else in_window

    if scoring.is_distance:
        lacking = np.ones((documents, len(query_terms) + 1), bool)
        lacking[rows, found] = lacking[:, -1] = False
        lacking_rows, lacking_terms = np.nonzero(lacking)
        rows, keys = np.append(rows, lacking_rows), np.append(keys, query_terms.keys[lacking_terms])
        parts = np.abs(np.append(ours - theirs, query_values[lacking_terms]))
        parts **= 2 if scoring.measure == "euclidean" else 1
    else:
        parts = ours * theirs
    parts = parts * shares[dimension_of(keys)]
    totals = np.bincount(rows, parts, documents) + dense_parts.sum(axis=0)
    scales = scoring.scales(queries.sizes[query : query + 1])
    scales = scales * scoring.scales(scoring.sizes(norms, has_vectors))
    if scoring.measure == "euclidean":
        scales = 1 / np.sqrt(np.where(totals > 0, totals, 1.0))
    kept, bonuses = parts > 0, _bonuses(queries, query, counts) * (totals > 0)
    return Comparison(
        totals * scales + bonuses, rows[kept], keys[kept], (parts * scales[rows])[kept],
        dense_parts * scales, bonuses,
    )  # fmt: skip


def _bonuses(queries: Queries, query: int, counts: Counts) -> Floats:
    bonuses, has_all = np.zeros(len(counts)), np.ones(len(counts), bool)
    if constraints := queries.constraints:
        rows = row_of_entries(counts.bounds)
        for kind, bonus in zip((WANTED, PREFERRED), constraints.bonuses[query], strict=True):
            groups = constraints.of(query, kind)
            for keys in groups:
                if not has_all.any():
                    break
                has_all &= np.bincount(rows[np.isin(counts.keys, keys)], None, len(counts)) > 0
            bonuses += bonus * has_all * bool(groups)
    return bonuses

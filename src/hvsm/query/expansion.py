"""`search --expand`: the top hits lend the query their heaviest words (Rocchio's feedback)."""

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, row_of_entries
from hvsm.model import Model, Queries, weigh
from hvsm.query.searches import constrain
from hvsm.space.counts import Counts
from hvsm.space.dense import unit_vectors
from hvsm.space.scoring import Job
from hvsm.space.terms import TermSet, dimension_of
from hvsm.stores.protocol import Needs, Ranking, Selection, Snapshot

FEEDBACK_HITS = 10
FEEDBACK_TERMS = 60
# A hit lends in proportion to its score to this power.
SCORE_POWER = 5
# The length of what is lent, as a share of the query's own.
FEEDBACK_SHARE = 0.8
# How much the other hits lend once they have displaced the best.
_CURBED = 0.3


def expanded(snapshot: Snapshot, queries: Queries, selection: Selection) -> Queries:
    """Each query plus the heaviest words of its hits.

    The best hit stays first. Where it would not, the others lend less, then nothing, and at last
    the query is left as it was.
    """
    ranking = snapshot.rank(queries, FEEDBACK_HITS, selection, Needs.COUNTS)
    counts, askers = ranking.table.counts(ranking.rows), row_of_entries(ranking.bounds)
    ratios, ranks = ranking.scores / ranking.scores[ranking.bounds[askers]], ranking.ranks
    shares, best = ratios**SCORE_POWER, _best_ids(ranking)
    more = _with_feedback(snapshot.model, queries, counts, askers, shares)
    for cut in np.where(ranks == 0, 1.0, _CURBED), ranks == 0, 0.0:
        is_displaced = _best_ids(snapshot.rank(more, 1, selection, Needs.IDS)) != best
        if not is_displaced.any():
            break
        shares = np.where(is_displaced[askers], shares * cut, shares)
        more = _with_feedback(snapshot.model, queries, counts, askers, shares)
    return more


def _best_ids(ranking: Ranking) -> Array:
    ids, has_hits = np.full(len(ranking.bounds) - 1, "", object), np.diff(ranking.bounds) > 0
    ids[has_hits] = ranking.table.ids(ranking.rows[ranking.bounds[:-1][has_hits]])
    return ids


def _with_feedback(
    model: Model, queries: Queries, counts: Counts, askers: Integers, shares: Floats
) -> Queries:
    """Row i of `counts` is a hit of the query `askers[i]`, and lends in proportion to its share."""
    job, owners = queries.scoring.job, row_of_entries(queries.bounds)
    rows, keys, lent = _heaviest(model, job, counts, askers, shares)
    squares = (queries.frequencies * queries.weights) ** 2 * _is_word(model, queries.keys)
    scales = np.bincount(owners, squares, len(queries))[rows] / np.bincount(rows, lent**2)[rows]
    lent *= FEEDBACK_SHARE * np.sqrt(scales) / model.weights_of(keys, job)
    rows, keys, frequencies = _summed(
        np.append(owners, rows), np.append(queries.keys, keys), np.append(queries.frequencies, lent)
    )
    bounds = bounds_of(np.bincount(rows, minlength=len(queries)))
    terms = Counts(bounds, keys, frequencies, [*queries.texts, *counts.texts])
    vectors = None if queries.dense is None else unit_vectors(queries.dense)
    more = weigh(model, terms, queries.scoring, frequencies, vectors=vectors)
    if more.dense is not None and queries.dense is not None:
        # A query keeps no terms whose α is 0, so a vector that took its length from them has none.
        more.dense = np.where(more.dense.any(axis=2, keepdims=True), more.dense, queries.dense)
    if (given := queries.constraints) is not None:
        constrain(more, (given.bounds, given.keys, given.groups, given.kinds))
    return more


def _heaviest(
    model: Model, job: Job, counts: Counts, askers: Integers, shares: Floats
) -> tuple[Integers, Keys, Floats]:
    """For each query, the heaviest words in the weighted sum of its hits' unit vectors."""
    hits = row_of_entries(counts.bounds)
    is_word = _is_word(model, counts.keys) & (shares[hits] > 0)
    hits, keys = hits[is_word], counts.keys[is_word]
    values = model.frequency.curve(counts.counts[is_word]) * model.weights_of(keys, job)
    values *= shares[hits] / np.sqrt(np.bincount(hits, values**2))[hits]
    rows, keys, totals = _summed(askers[hits], keys, values)
    # Rounding keeps the choice among equals the same in every store.
    order = np.lexsort((-totals.astype(np.float32), rows))
    order = order[np.arange(len(rows)) - rows.searchsorted(rows) < FEEDBACK_TERMS]
    return rows[order], keys[order], totals[order]


def _is_word(model: Model, keys: Keys) -> Array:
    """Whether each term is in `word` or, in a scheme without it, in a part of speech."""
    is_word: Array = (dimension_of(keys) == 0) | (model.analyzer.layout[1] == 0)
    return is_word


def _summed(rows: Integers, keys: Keys, values: Floats) -> tuple[Integers, Keys, Floats]:
    """The total of each row's values for each key, in the order of rows and then keys."""
    terms, numbers = TermSet.numbering(keys)
    cells, places = np.unique(rows << 32 | numbers, return_inverse=True)
    totals = np.bincount(places, values, len(cells)).astype(np.float64)
    return cells >> 32, terms.keys[cells & 0xFFFFFFFF], totals

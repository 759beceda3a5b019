"""`search --expand`: the top hits lend the query their heaviest words (Rocchio's feedback)."""

from dataclasses import replace

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, row_of_entries
from hvsm.model import Model, Queries, weigh
from hvsm.query.searches import constrain
from hvsm.space.counts import Counts
from hvsm.space.scoring import Job
from hvsm.space.terms import TermSet, dimension_of
from hvsm.stores.protocol import Needs, Ranking, Selection, Snapshot

FEEDBACK_HITS = 10
FEEDBACK_TERMS = 30
# A hit lends in proportion to its score to this power, so a clear winner lends nearly alone.
SCORE_POWER = 4
# The length of what is lent, as a share of the query's own.
FEEDBACK_SHARE = 1.0


def expanded(snapshot: Snapshot, queries: Queries, selection: Selection) -> Queries:
    model = snapshot.model
    ranking = snapshot.rank(queries, FEEDBACK_HITS, selection, Needs.COUNTS)
    counts = ranking.table.counts(ranking.rows)
    rows, keys, lent = _heaviest(model, queries.scoring.job, ranking, counts)
    owners = row_of_entries(queries.bounds)
    squares = (queries.frequencies * queries.weights) ** 2 * _is_word(model, queries.keys)
    sizes = np.bincount(owners, squares, len(queries)) / np.maximum(
        np.bincount(rows, lent**2, len(queries)), 1e-30
    )
    lent *= FEEDBACK_SHARE * np.sqrt(sizes)[rows] / model.weights_of(keys, queries.scoring.job)
    rows, keys, frequencies = _summed(
        np.append(owners, rows), np.append(queries.keys, keys), np.append(queries.frequencies, lent)
    )
    bounds = bounds_of(np.bincount(rows, minlength=len(queries)))
    # The query's own vector stays as it is.
    sparse = replace(queries.scoring, dense_alpha=())
    terms = weigh(model, Counts(bounds, keys, frequencies), sparse, frequencies)
    texts = [*queries.texts, *counts.texts]
    more = replace(
        terms, scoring=queries.scoring, dense=queries.dense, sizes=terms.sizes + queries.sizes,
        texts=texts,
    )  # fmt: skip
    if (given := queries.constraints) is not None:
        constrain(more, (given.bounds, given.keys, given.groups, given.kinds))
    return more


def _heaviest(
    model: Model, job: Job, ranking: Ranking, counts: Counts
) -> tuple[Integers, Keys, Floats]:
    """For each query, the heaviest words in the weighted sum of its hits' unit vectors."""
    owners, is_word = row_of_entries(ranking.bounds), _is_word(model, counts.keys)
    hits, keys = row_of_entries(counts.bounds)[is_word], counts.keys[is_word]
    values = model.frequency.curve(counts.counts[is_word])
    values *= model.weights_of(keys, job)
    values /= np.sqrt(np.bincount(hits, values**2))[hits]
    values *= ((ranking.scores / ranking.scores[ranking.bounds[owners]]) ** SCORE_POWER)[hits]
    rows, keys, totals = _summed(owners[hits], keys, values)
    # Rounding keeps the choice among equals the same in every store.
    order = np.lexsort((-totals.astype(np.float32), rows))
    order = order[np.arange(len(rows)) - rows.searchsorted(rows) < FEEDBACK_TERMS]
    return rows[order], keys[order], totals[order]


def _is_word(model: Model, keys: Keys) -> Array:
    """Whether each term is in `word` or, in a scheme without it, in a part of speech."""
    return (dimension_of(keys) == 0) | (model.analyzer.layout[1] == 0)


def _summed(rows: Integers, keys: Keys, values: Floats) -> tuple[Integers, Keys, Floats]:
    """The total of each row's values for each key, in the order of rows and then keys."""
    terms, numbers = TermSet.numbering(keys)
    cells, places = np.unique(rows << 32 | numbers, return_inverse=True)
    return (
        cells >> 32,
        terms.keys[cells & 0xFFFFFFFF],
        np.bincount(places, values, len(cells)) * 1.0,
    )

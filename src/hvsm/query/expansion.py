"""`search --expand`: the top hits lend the query their heaviest terms (Rocchio's feedback)."""

import numpy as np

from hvsm.arrays import Array, Floats, Integers, row_of_entries
from hvsm.compiled import kernel
from hvsm.model import Queries, weigh
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Needs, Selection, Snapshot

FEEDBACK_HITS = 10
FEEDBACK_TERMS = 30
# A hit lends in proportion to its score to this power, so a clear winner lends nearly alone.
SCORE_POWER = 4


@kernel
def _add_feedback(
    bounds: Integers,
    columns: Array,
    values: Floats,
    hit_bounds: Integers,
    hit_shares: Floats,
    term_shares: Floats,
    new_bounds: Integers,
    new_columns: Array,
    new_values: Floats,
) -> int:
    """The rows are the queries, then all their hits. `term_shares` are (α · IDF)² by column."""
    queries = len(hit_bounds) - 1
    totals, touched = np.zeros(len(term_shares)), np.empty(len(term_shares), np.uint32)
    squares, best = np.zeros(FEEDBACK_TERMS + 1), np.zeros(FEEDBACK_TERMS + 1, np.uint32)
    end = new_bounds[0] = 0
    for query in range(queries):
        count = 0
        for hit in range(hit_bounds[query], hit_bounds[query + 1]):
            entries, size = range(bounds[queries + hit], bounds[queries + hit + 1]), 0.0
            for entry in entries:
                size += term_shares[columns[entry]] * values[entry] ** 2
            share = hit_shares[hit] / np.sqrt(size) if size > 0 else 0.0
            for entry in entries:
                column = columns[entry]
                if totals[column] == 0 and share * values[entry] > 0:
                    touched[count], count = column, count + 1
                totals[column] += share * values[entry]

        kept = 0
        for column in touched[:count]:
            square, slot = term_shares[column] * totals[column] ** 2, kept
            while slot and squares[slot - 1] < square:
                squares[slot], best[slot], slot = squares[slot - 1], best[slot - 1], slot - 1
            squares[slot], best[slot] = square, column
            kept += kept < FEEDBACK_TERMS and square > 0
            totals[column] = 0

        own, own_size, lent_size = range(bounds[query], bounds[query + 1]), 0.0, 0.0
        for entry in own:
            own_size += term_shares[columns[entry]] * values[entry] ** 2
        for slot in range(kept):
            lent_size += squares[slot]
        for slot in range(kept):
            share = squares[slot] * own_size / lent_size
            totals[best[slot]] = np.sqrt(share / term_shares[best[slot]])
        for entry in own:
            column = columns[entry]
            new_columns[end], new_values[end] = column, values[entry] + totals[column]
            totals[column], end = 0, end + 1
        for column in best[:kept]:
            if totals[column] > 0:
                new_columns[end], new_values[end] = column, totals[column]
                totals[column], end = 0, end + 1
        new_bounds[query + 1] = end
    return end


def expanded(snapshot: Snapshot, counts: Counts, scoring: Scoring, selection: Selection) -> Queries:
    """Each query plus the heaviest terms of its hits' weighted sum, scaled to the query's length.

    Of equally heavy terms, those of the better hit and then the earlier in its text are taken.
    """
    model = snapshot.model
    ranking = snapshot.rank(weigh(model, counts, scoring), FEEDBACK_HITS, selection, Needs.COUNTS)
    rows = Counts.join([counts, ranking.table.counts(ranking.rows)])
    matrix, values = rows.matrix(), model.frequency.values(rows.bounds, rows.keys, rows.counts)
    best_scores = ranking.scores[ranking.bounds[row_of_entries(ranking.bounds)]]

    # A lent term also moves the query in its dense dimension.
    keys, sparse = matrix.terms.keys, len(model.analysis.dimensions)
    shares = scoring.squared_alpha[:sparse].copy()
    shares[model.twins] += scoring.squared_alpha[sparse:]
    term_shares = shares[dimension_of(keys)] * model.weights_of(keys, scoring.job) ** 2

    room = len(counts.keys) + FEEDBACK_TERMS * len(counts)
    bounds, columns, totals = (
        np.empty_like(counts.bounds),
        np.empty(room, np.uint32),
        np.empty(room),
    )
    end = _add_feedback(
        rows.bounds, matrix.columns, values, ranking.bounds,
        (ranking.scores / best_scores) ** SCORE_POWER, term_shares, bounds, columns, totals,
    )  # fmt: skip
    terms = Counts(bounds, keys[columns[:end]], np.ones(end, np.uint32))
    return weigh(model, terms, scoring, totals[:end])

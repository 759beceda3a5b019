"""`search --expand`: the top hits lend the query their heaviest terms (Rocchio's feedback)."""

import numpy as np

from hvsm.arrays import bounds_of, row_of_entries
from hvsm.model import Queries, weigh
from hvsm.space.counts import Counts
from hvsm.space.measures import Scoring
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Needs, Selection, Snapshot

FEEDBACK_HITS = 5
FEEDBACK_TERMS = 40
FEEDBACK_SHARE = 0.6


def expanded(snapshot: Snapshot, counts: Counts, scoring: Scoring, selection: Selection) -> Queries:
    model = snapshot.model
    queries = weigh(model, counts, scoring)
    ranking = snapshot.rank(queries, FEEDBACK_HITS, selection, Needs.COUNTS)
    hits = weigh(model, ranking.table.counts(ranking.rows), scoring)
    shares = hits.frequencies * (ranking.scores / np.sqrt(hits.sizes))[row_of_entries(hits.bounds)]
    keys, values = [], []
    for query in range(len(queries)):
        own = slice(*queries.bounds[query : query + 2])
        lent = slice(*hits.bounds[ranking.bounds[query : query + 2]])
        terms, found = np.unique(hits.keys[lent], return_inverse=True)
        totals = np.bincount(found, shares[lent], len(terms))
        squares = scoring.squared_alpha[dimension_of(terms)]
        squares *= (totals * model.weights_of(terms, scoring.job)) ** 2
        kept = np.argsort(-squares, kind="stable")[:FEEDBACK_TERMS]
        scale = FEEDBACK_SHARE * np.sqrt(queries.sizes[query] / (squares[kept].sum() or 1.0))
        terms, found = np.unique(np.append(queries.keys[own], terms[kept]), return_inverse=True)
        keys.append(terms)
        values.append(np.bincount(found, np.append(queries.frequencies[own], scale * totals[kept])))
    joined = np.concatenate(keys)
    union = Counts(bounds_of(list(map(len, keys))), joined, np.ones(len(joined), np.uint32))
    return weigh(model, union, scoring, np.concatenate(values, dtype=np.float64))

"""Keeps the best passage of each document."""

import numpy as np

from hvsm.arrays import Integers
from hvsm.passages.naming import parent_of
from hvsm.stores.protocol import Ranking


def best_passages(ranking: Ranking) -> Integers:
    """The entries of a ranking that are, for their query, the first of their document."""
    queries = np.repeat(np.arange(len(ranking.bounds) - 1), np.diff(ranking.bounds)).tolist()
    firsts: dict[tuple[int, str], int] = {}
    for entry, (query, id_) in enumerate(
        zip(queries, ranking.table.ids(ranking.rows), strict=True)
    ):
        firsts.setdefault((query, parent_of(id_)), entry)
    return np.fromiter(firsts.values(), np.int64, len(firsts))

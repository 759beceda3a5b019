"""Thins a ranking of passages out by their documents."""

import numpy as np

from hvsm.arrays import Array, row_of_entries
from hvsm.passages.naming import parent_of
from hvsm.stores.protocol import Ranking


def wanted_hits(ranking: Ranking, *, group: bool, without: str | None) -> Array:
    """Whether each hit stays. `group` keeps each document's best, and `without` names one to go."""
    ids, seen = ranking.table.ids(ranking.rows), set()
    is_kept = np.zeros(len(ids), bool)
    for entry, query in enumerate(row_of_entries(ranking.bounds).tolist()):
        parent = parent_of(ids[entry])
        if without not in (parent, ids[entry]) and not (group and (query, parent) in seen):
            is_kept[entry] = True
            seen.add((query, parent))
    return is_kept


def falls_short(ranking: Ranking, is_kept: Array, *, needed: int, depth: int) -> bool:
    """Whether some query has too few hits left, and may have more below this depth."""
    found = np.diff(ranking.bounds)
    kept = np.bincount(row_of_entries(ranking.bounds)[is_kept], minlength=len(found))
    return bool(np.any((kept < needed) & (found >= depth)))

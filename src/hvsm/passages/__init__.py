"""Long documents, stored and found in pieces but added, counted and exported whole."""

from hvsm.joining import joined
from hvsm.passages.grouping import falls_short, wanted_hits
from hvsm.passages.naming import later_ids, parent_of, passage_count
from hvsm.passages.splitting import LONGEST, split
from hvsm.passages.wholes import (
    count,
    documents,
    first_passages,
    get,
    has_passages,
    ids,
    label_counts,
    stored,
)

__all__ = [
    "LONGEST",
    "count",
    "documents",
    "falls_short",
    "first_passages",
    "get",
    "has_passages",
    "ids",
    "joined",
    "label_counts",
    "later_ids",
    "parent_of",
    "passage_count",
    "split",
    "stored",
    "wanted_hits",
]

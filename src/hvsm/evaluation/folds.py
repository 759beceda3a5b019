"""Which documents cross-validation uses, and where each is held out. Insertion order is moot."""

import heapq
from collections.abc import Iterator

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Integers
from hvsm.errors import InputError
from hvsm.evaluation.scratch import PART_DOCUMENTS, Counted, fingerprints
from hvsm.stores.protocol import Needs, Selection, Snapshot

MAX_DOCUMENTS = 20_000
MAX_FOLDS = 100


def labelled_sample(snapshot: Snapshot) -> tuple[Counted, int]:
    """Up to MAX_DOCUMENTS labelled documents, chosen by a hash of the id, and how many exist."""
    total = 0

    def every_id() -> Iterator[str]:
        nonlocal total
        for rows, table in snapshot.scan(Selection(labelled_only=True), Needs.IDS):
            total += len(rows)
            yield from table.ids(rows)

    ids = heapq.nsmallest(MAX_DOCUMENTS, every_id(), lambda id_: xxh3_64_intdigest(id_.encode()))
    parts = []
    for start in range(0, len(ids), PART_DOCUMENTS):
        rows, table = snapshot.fetch(
            ids[start : start + PART_DOCUMENTS], Needs.LABELS | Needs.COUNTS
        )
        parts.append(Counted.of(table, rows[rows >= 0]))
    return Counted.join(parts), total


def assign_folds(documents: Counted, folds: int) -> Integers:
    """Deal out each label's documents in turn. Copies stay together: one would betray another."""
    marks = fingerprints(documents.counts).tolist()
    groups = [mark or id_ for mark, id_ in zip(marks, documents.ids, strict=True)]
    turns: dict[int | str, int] = {}
    for row in sorted(range(len(documents)), key=lambda row: sorted(documents.labels[row])):
        turns.setdefault(groups[row], len(turns))
    if len(turns) < folds:
        raise InputError(
            f"{folds} folds need as many distinct labelled documents, and the index has "
            f"{len(turns)}; index more, or lower folds."
        )
    return np.array([turns[group] % folds for group in groups], np.int64)

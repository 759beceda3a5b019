"""Temporary embedded indexes, filled from stored counts so that nothing is tagged again."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hvsm.arrays import Integers, Keys
from hvsm.document import Document
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.terms import scramble
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.protocol import Batch, Redo, Store, Table

PART_DOCUMENTS = 2048


@dataclass(frozen=True, slots=True)
class Counted:
    """Documents without their texts."""

    ids: list[str]
    labels: list[tuple[str, ...]]
    counts: Counts

    @classmethod
    def of(cls, table: Table, rows: Integers) -> "Counted":
        return cls(table.ids(rows), table.labels(rows), table.counts(rows))

    @classmethod
    def join(cls, parts: Sequence["Counted"]) -> "Counted":
        return cls(
            [id_ for part in parts for id_ in part.ids],
            [labels for part in parts for labels in part.labels],
            Counts.join([part.counts for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Integers) -> "Counted":
        listed = rows.tolist()
        ids, labels = [self.ids[row] for row in listed], [self.labels[row] for row in listed]
        return Counted(ids, labels, self.counts.take(rows))

    def parts(self, rows: Integers, size: int = PART_DOCUMENTS) -> Iterator["Counted"]:
        return (self.take(rows[start : start + size]) for start in range(0, len(rows), size))


def fingerprints(counts: Counts) -> Keys:
    """Equal for documents with the same counts, in whatever order; 0 for an empty one."""
    totals = np.zeros(len(counts.keys) + 1, np.uint64)
    np.cumsum(scramble(counts.keys + counts.counts), out=totals[1:])
    return np.diff(totals[counts.bounds])


@contextmanager
def scratch_index(start: Model, parts: Iterable[Counted]) -> Iterator[Store]:
    """An index of the parts, with the choices of `start` and statistics of its own."""
    with (
        TemporaryDirectory(prefix="hvsm-evaluate-", ignore_cleanup_errors=True) as folder,
        closing(EmbeddedStore(Path(folder))) as store,
    ):
        with store.write(start) as writer:
            for part in parts:
                pairs = zip(part.ids, part.labels, strict=True)
                documents = [Document(id=id_, text="", labels=labels) for id_, labels in pairs]
                writer.put(Batch(documents, [d.to_bytes() for d in documents], part.counts))
            writer.settle()
            writer.commit(start.recount(writer.blocks), churn=0, redo=Redo.EVERYTHING)
        yield store

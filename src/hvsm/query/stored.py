"""Stored documents, whole and counted, for the jobs that go through all of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hvsm import passages
from hvsm.arrays import Array
from hvsm.compiled import Result, on_all_cores
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Snapshot

_BATCH_DOCUMENTS = 256


@dataclass(frozen=True, slots=True)
class Stored:
    """`dense` is [dense dimension, document, width], where the index has vectors."""

    ids: list[str]
    labels: list[tuple[str, ...]]
    counts: Counts
    dense: Array | None


def map_stored(
    work: Callable[[Stored], Result], snapshot: Snapshot, ids: list[str]
) -> Iterator[Result]:
    """`work` for batches of the documents, in order and on all cores. Lost ones are left out."""
    read = _joined if passages.has_passages(snapshot) else _as_stored
    starts = range(0, len(ids), _BATCH_DOCUMENTS)
    return on_all_cores(lambda at: work(read(snapshot, ids[at : at + _BATCH_DOCUMENTS])), starts)


def _as_stored(snapshot: Snapshot, ids: list[str]) -> Stored:
    rows, table = snapshot.fetch(ids, Needs.LABELS | Needs.COUNTS)
    rows = rows[rows >= 0]
    return Stored(table.ids(rows), table.labels(rows), table.counts(rows), table.dense(rows))


def _joined(snapshot: Snapshot, ids: list[str]) -> Stored:
    model, firsts = snapshot.model, list(passages.stored(snapshot, ids))
    rest = [id_ for first in firsts for id_ in passages.later_ids(first)]
    documents = list(passages.joined([*firsts, *passages.stored(snapshot, rest)]))
    counts = model.analyzer.count([document.text for document in documents])
    dense = model.embed(counts) if model.dense_dimensions else None
    return Stored([d.id for d in documents], [tuple(d.labels) for d in documents], counts, dense)

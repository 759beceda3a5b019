"""Writes new files beside the old ones. Nothing shows until the manifest is swapped."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hvsm.arrays import Array
from hvsm.bundle import Bundle, write_bundle
from hvsm.document import Document
from hvsm.model import Model
from hvsm.space.counts import Block, Counts
from hvsm.space.norms import Norm
from hvsm.stores.embedded.manifest import Manifest, SegmentFiles, new_name
from hvsm.stores.embedded.merging import Size, plan_merges
from hvsm.stores.embedded.segment import Segment, hash_ids, write_segment
from hvsm.stores.embedded.snapshot import EmbeddedSnapshot
from hvsm.stores.protocol import Batch, Redo, Tally


@dataclass(eq=False)
class _Entry:
    """A segment in this write. `block` holds a new one's counts while its file is being written."""

    files: SegmentFiles
    opening: Future[Segment]
    live: Array
    dense: Bundle | None = None
    block: Block | None = None
    has_new_deletions: bool = False

    @property
    def segment(self) -> Segment:
        return self.opening.result()

    @property
    def size(self) -> Size:
        meta = self.segment.bundle.meta
        return Size(meta["rows"], meta["entries"], meta["bytes"])


class EmbeddedWriter:
    recount_limit = None

    def __init__(self, folder: Path, model: Model, before: EmbeddedSnapshot | None) -> None:
        self.model, self._folder = model, folder
        self._before = before.manifest if before else None
        self.churn = self._before.churn if self._before else 0
        self._entries: list[_Entry] = []
        for stored in before.stored if before else ():
            opened: Future[Segment] = Future()
            opened.set_result(stored.segment)
            self._entries.append(_Entry(stored.files, opened, stored.live.copy(), stored.dense))
        self._old_count, self._replaced = len(self._entries), 0
        self._pending: list[Batch] = []
        self._pending_size = Size()
        self._background = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    def put(self, batch: Batch) -> None:
        size = Size(len(batch.documents), len(batch.counts.keys), sum(map(len, batch.records)))
        if not (self._pending_size + size).fits:
            self._flush()
        self._pending.append(batch)
        self._pending_size += size

    def delete(self, ids: Sequence[str]) -> list[str]:
        return [id_ for id_, at in zip(ids, self._remove(ids).tolist(), strict=True) if at >= 0]

    def settle(self) -> Tally:
        self._flush()
        return Tally(self._documents, self._replaced)

    def blocks(self) -> Iterator[Block]:
        for entry in self._entries:
            if entry.block:
                yield entry.block
            elif entry.live.any():
                yield entry.segment.block(entry.live)
                entry.segment.bundle.release()

    def documents(self) -> Iterator[Document]:
        for entry in self._entries:
            yield from map(entry.segment.document, np.flatnonzero(entry.live).tolist())
            entry.segment.bundle.release()

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        if self._before and model is self.model:
            model_file = self._before.model
        else:
            model_file = new_name("model")
            write_bundle(self._folder / model_file, *model.contents())
        self._entries = [entry for entry in self._entries if entry.live.any()]
        for entry in self._entries:
            if redo is Redo.EVERYTHING:
                entry.dense = None
            if redo is not Redo.NOTHING:
                entry.files = replace(entry.files, norms=None)
        if len(self._entries) > 1 or not all(entry.live.all() for entry in self._entries):
            self._merge(model, thorough=redo is Redo.EVERYTHING)
        self._save_deletions()
        files = [self._finish(entry, model) for entry in self._entries]
        Manifest(model_file, files, self._documents, churn).write(self._folder)

    @property
    def _documents(self) -> int:
        return sum(int(np.count_nonzero(entry.live)) for entry in self._entries)

    def _remove(self, ids: Sequence[str]) -> Array:
        """Delete the ids; for each, the number of the entry that held it, or -1."""
        holders = np.full(len(ids), -1)
        hashes = hash_ids(ids if self._entries else ())
        for number, entry in enumerate(self._entries):
            rows = entry.segment.find(hashes)
            here = (rows >= 0) & entry.live[rows]
            if here.any():
                entry.live[rows[here]], holders[here] = False, number
                entry.has_new_deletions, entry.block = True, None
        return holders

    def _flush(self) -> None:
        if not self._pending:
            return
        batch = _join(self._pending)
        self._pending, self._pending_size = [], Size()
        holders = self._remove([document.id for document in batch.documents])
        self._replaced += int(np.count_nonzero((holders >= 0) & (holders < self._old_count)))
        self._entries.append(self._start_segment(batch))

    def _start_segment(self, batch: Batch) -> _Entry:
        for entry in self._entries:
            if entry.block:
                entry.opening.result()  # One segment at a time bounds memory.
                entry.block = None
        name, matrix = new_name("segment"), batch.counts.matrix()

        def write() -> Segment:
            write_segment(self._folder / name, batch, matrix, self.model.frequency)
            return Segment(Bundle.open(self._folder / name))

        block = Block(matrix, [tuple(document.labels) for document in batch.documents])
        live = np.ones(len(matrix), bool)
        return _Entry(SegmentFiles(name), self._background.submit(write), live, block=block)

    def _merge(self, model: Model, *, thorough: bool) -> None:
        entries = list(self._entries)
        sizes = [(entry.size, float(entry.live.mean())) for entry in entries]
        for numbers in plan_merges(sizes, thorough=thorough):
            group = [entries[number] for number in numbers]
            parts = [entry.segment.batch(np.flatnonzero(entry.live)) for entry in group]
            merged = self._start_segment(_join(parts))
            if model.twins:
                vectors = [self._dense(entry, model)[:, entry.live] for entry in group]
                self._save_dense(merged, np.concatenate(vectors, axis=1))
            self._entries = [entry for entry in self._entries if entry not in group] + [merged]
            for entry in group:
                entry.segment.bundle.release()

    def _dense(self, entry: _Entry, model: Model) -> Array:
        vectors = entry.dense["vectors"] if entry.dense else model.embed(entry.segment.matrix)
        assert vectors is not None
        return vectors

    def _save_dense(self, entry: _Entry, vectors: Array) -> None:
        name = self._save("dense", {"vectors": vectors})
        entry.files = replace(entry.files, dense=name, norms=None)
        entry.dense = Bundle.open(self._folder / name)

    def _finish(self, entry: _Entry, model: Model) -> SegmentFiles:
        """Write what the segment lacks."""
        dense = None
        if model.twins and not (entry.dense and entry.files.norms):
            dense = self._dense(entry, model)
            if not entry.dense:
                self._save_dense(entry, dense)
        files = entry.files
        if not files.norms:
            norms = model.norms(entry.block.matrix if entry.block else entry.segment.matrix, dense)
            files = replace(files, norms=self._save("norms", {n.name: norms[n] for n in Norm}))
            for bundle in filter(None, (entry.segment.bundle, entry.dense)):
                bundle.release()
        return files

    def _save_deletions(self) -> None:
        """One file serves all segments, so that scattered deletions cost one flush."""
        if touched := [entry for entry in self._entries if entry.has_new_deletions]:
            rows = {e.files.segment: np.flatnonzero(~e.live).astype(np.uint16) for e in touched}
            name = self._save("deleted", rows)
            for entry in touched:
                entry.files = replace(entry.files, deleted=name)

    def _save(self, kind: str, arrays: Mapping[str, Array]) -> str:
        name = new_name(kind)
        write_bundle(self._folder / name, {}, arrays)
        return name


def _join(batches: Sequence[Batch]) -> Batch:
    """One batch, with each id once."""
    documents = [document for batch in batches for document in batch.documents]
    records = [record for batch in batches for record in batch.records]
    counts = Counts.join([batch.counts for batch in batches])
    rows = list({document.id: row for row, document in enumerate(documents)}.values())
    if len(rows) == len(documents):
        return Batch(documents, records, counts)
    return Batch(
        [documents[r] for r in rows], [records[r] for r in rows], counts.take(np.array(rows))
    )

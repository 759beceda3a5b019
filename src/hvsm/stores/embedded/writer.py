"""Writes new files beside the old ones. Nothing shows until the manifest is swapped."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Integers
from hvsm.bundle import Bundle, write_bundle
from hvsm.compiled import on_all_cores
from hvsm.document import Document
from hvsm.errors import DamagedIndexError
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.space.counts import Counts, TermMatrix
from hvsm.space.dense import inverse_lengths, quantised
from hvsm.space.inverted import InvertedBlock
from hvsm.space.norms import Norm
from hvsm.stores.embedded.manifest import Manifest, SegmentFiles, new_name
from hvsm.stores.embedded.merging import Size, plan_merges
from hvsm.stores.embedded.segment import Segment, SegmentBuilder, hash_ids, size_of
from hvsm.stores.embedded.sketches import sketch
from hvsm.stores.embedded.snapshot import EmbeddedSnapshot
from hvsm.stores.protocol import Batch, Redo, Tally

_ROWS_AT_ONCE = 1024


@dataclass(eq=False)
class _Entry:
    """A segment in this write. The `newest` one is counted while its file is being written."""

    files: SegmentFiles
    opening: Future[Segment]
    live: Array
    dense: Bundle | None = None
    newest: InvertedBlock | None = None
    has_new_deletions: bool = False

    @property
    def segment(self) -> Segment:
        return self.opening.result()

    @property
    def block(self) -> InvertedBlock:
        return self.newest or self.segment.block(self.live)


class EmbeddedWriter:
    def __init__(self, folder: Path, model: Model, before: EmbeddedSnapshot | None) -> None:
        self.model, self._folder, self._before = model, folder, before
        self.churn = before.manifest.churn if before else 0
        self._entries: list[_Entry] = []
        for stored in before.stored if before else ():
            opened: Future[Segment] = Future()
            opened.set_result(stored.segment)
            dense = stored.bundles.get(stored.files.dense)
            self._entries.append(_Entry(stored.files, opened, stored.live.copy(), dense))
        self._old_count, self._replaced = len(self._entries), 0
        self._has_deleted_words = bool(before and before.manifest.has_deleted_words)
        self._builder, self._words = SegmentBuilder(model), set[str]()
        self._background = ThreadPoolExecutor(2)

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)

    @property
    def can_rewrite(self) -> bool:
        return True

    def claim_recount(self) -> bool:
        return True

    def put(self, batch: Batch) -> None:
        if not (self._builder.size + size_of(batch)).fits:
            self._flush()
        self._builder.add(batch)
        self._words.update(batch.counts.words)

    def delete(self, ids: Sequence[str]) -> list[str]:
        holders = self._remove(hash_ids(ids)).tolist()
        return [id_ for id_, at in zip(ids, holders, strict=True) if at >= 0]

    def settle(self) -> Tally:
        self._flush()
        self._sorted_words = self._background.submit(WordList.of, self._words)
        return Tally(self._documents, self._replaced)

    def blocks(self) -> Iterator[InvertedBlock]:
        for entry in self._entries:
            if entry.live.any():
                yield entry.block
                if not entry.newest:
                    entry.segment.bundle.release()

    def documents(self) -> Iterator[Document]:
        for entry in self._entries:
            yield from entry.segment.documents(np.flatnonzero(entry.live))
            entry.segment.bundle.release()

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        is_thorough = redo is Redo.EVERYTHING
        words = self._background.submit(self._save_words, is_thorough)
        if self._before and model is self.model:
            model_file = self._before.manifest.model
        else:
            model_file, (meta, arrays) = new_name("model"), model.contents()
            write_bundle(self._folder / model_file, meta, arrays, arrays)
        word_files = words.result()
        self._entries = [entry for entry in self._entries if entry.live.any()]
        for entry in self._entries:
            if is_thorough and not (model.encodes_texts and _is_intact(entry.dense)):
                entry.dense, entry.files = None, replace(entry.files, dense=None)
            if redo is not Redo.NOTHING:
                entry.files = replace(entry.files, norms=None)
        if len(self._entries) > 1 or not all(entry.live.all() for entry in self._entries):
            self._merge(model, thorough=is_thorough)
        self._save_deletions()
        files = list(on_all_cores(partial(self._finish, model), self._entries))
        has_deleted_words = self._has_deleted_words and not is_thorough
        manifest = Manifest(
            model_file, files, self._documents, churn, word_files, has_deleted_words
        )
        manifest.write(self._folder)

    @property
    def _documents(self) -> int:
        return sum(int(np.count_nonzero(entry.live)) for entry in self._entries)

    def _remove(self, hashes: Array) -> Array:
        """Delete the hashed ids; for each, the number of the entry that held it, or -1."""
        holders = np.full(len(hashes), -1)
        for number, entry in enumerate(self._entries):
            rows = entry.segment.find(hashes)
            here = (rows >= 0) & entry.live[rows]
            if here.any():
                entry.live[rows[here]], holders[here] = False, number
                entry.has_new_deletions = self._has_deleted_words = True
        return holders

    def _flush(self) -> None:
        builder, self._builder = self._builder, SegmentBuilder(self.model)
        if builder.documents:
            hashes = hash_ids([document.id for document in builder.documents])
            live = np.zeros(len(hashes), bool)
            live[np.unique(hashes[:, 0], return_index=True)[1]] = True
            holders = self._remove(hashes[live])
            self._replaced += int(np.count_nonzero((holders >= 0) & (holders < self._old_count)))
            self._entries.append(self._start_segment(builder, hashes, live))

    def _start_segment(self, builder: SegmentBuilder, hashes: Array, live: Array) -> _Entry:
        for entry in self._entries:
            entry.opening.result()  # One segment at a time bounds memory.
            entry.newest = None
        name, block = new_name("segment"), builder.invert(live)

        def write() -> Segment:
            builder.write(self._folder / name, block.postings, hashes)
            return Segment(Bundle.open(self._folder / name))

        entry = _Entry(SegmentFiles(name), self._background.submit(write), live, newest=block)
        entry.has_new_deletions = not live.all()
        if len(dense := [part for part in builder.dense if part is not None]) == len(builder.dense):
            self._save_dense(entry, np.concatenate(dense, axis=1))
        return entry

    def _merge(self, model: Model, *, thorough: bool) -> None:
        entries = list(self._entries)
        sizes = [(Size(**e.segment.meta["size"]), float(e.live.mean())) for e in entries]
        for numbers in plan_merges(sizes, thorough=thorough):
            group, builder = [entries[number] for number in numbers], SegmentBuilder(model)
            for entry in group:
                rows = np.flatnonzero(entry.live)
                records = list(map(entry.segment.records.get, rows.tolist()))
                documents = list(map(Document.from_bytes, records))
                dense = entry.dense["vectors"][:, rows] if entry.dense else None
                builder.add(Batch(documents, records, _counts(entry, rows), dense))
                entry.segment.bundle.release()
            hashes = hash_ids([document.id for document in builder.documents])
            self._entries = [entry for entry in self._entries if entry not in group]
            self._entries.append(self._start_segment(builder, hashes, np.ones(len(hashes), bool)))

    def _finish(self, model: Model, entry: _Entry) -> SegmentFiles:
        """Write what the segment lacks."""
        segment = entry.segment
        lacks_vectors = model.dense_dimensions and not entry.files.dense
        if entry.files.norms and not lacks_vectors:
            return entry.files
        block = entry.block

        def embed(matrix: TermMatrix, first: int) -> Array:
            rows = np.arange(first, min(first + _ROWS_AT_ONCE, len(matrix)))
            counts = matrix.take(rows).flat()
            counts.texts = [document.text for document in segment.documents(rows)]
            return quantised(model.embed(counts))

        if lacks_vectors:
            parts = on_all_cores(
                partial(embed, block.lists.matrix()), range(0, len(segment), _ROWS_AT_ONCE)
            )
            self._save_dense(entry, np.concatenate(list(parts), axis=1))
        norms = model.norms(block)
        kept = [Norm.IDF] if model.weights.taught is model.weights.idf else [Norm.IDF, Norm.TAUGHT]
        segment.bundle.release()
        return replace(entry.files, norms=self._save("norms", {n.name: norms[n] for n in kept}))

    def _save_dense(self, entry: _Entry, vectors: Array) -> None:
        arrays = {"vectors": vectors, "inverse_lengths": inverse_lengths(vectors)}
        finds = self.model.parts[VECTORS].meta["finds"]
        name = self._save("dense", arrays | sketch(vectors) if finds else arrays)
        entry.files, entry.dense = (
            replace(entry.files, dense=name),
            Bundle.open(self._folder / name),
        )

    def _save_words(self, thorough: bool) -> list[str]:
        """The files of the word lists. Each is under half the size of the one before."""
        names = list(self._before.manifest.words) if self._before else []
        lists, new = list[WordList](), self._sorted_words.result()
        if thorough and names and (self._has_deleted_words or not self._has_intact_words()):
            names, texts = [], (document.text for document in self.documents())
            while some := list(islice(texts, _ROWS_AT_ONCE)):
                self._words.update(self.model.analyzer.count(some, with_words=True).words)
            new = WordList.of(self._words)
        elif self._before and self._words:
            lists = list(self._before.words())
        new = new.difference(lists) if lists else new
        if len(new):
            while lists and len(lists[-1]) < 2 * len(new):
                new, names = WordList.union([lists.pop(), new]), names[:-1]
            names.append(self._save("words", {"words": np.frombuffer(new.to_bytes(), np.uint8)}))
        return names

    def _has_intact_words(self) -> bool:
        assert self._before
        return all(_is_intact(self._before.bundles.get(n)) for n in self._before.manifest.words)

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


def _counts(entry: _Entry, rows: Integers) -> Counts:
    if "counts" in entry.segment.bundle:
        return entry.segment.stored_counts(rows)
    matrix = entry.block.lists.matrix()
    return (matrix if len(rows) == len(matrix) else matrix.take(rows)).flat()


def _is_intact(bundle: Bundle | None) -> bool:
    with suppress(DamagedIndexError):
        if bundle:
            bundle.verify()
            return True
    return False

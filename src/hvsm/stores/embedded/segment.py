"""Up to 65,536 documents with their postings. A segment's file never changes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from xxhash import xxh3_128_digest

from hvsm.analysis.settings import BUILTIN
from hvsm.arrays import Array, Integers, Keys, bounds_of
from hvsm.bundle import Bundle, write_bundle
from hvsm.document import Document
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.inverted import InvertedBlock
from hvsm.space.postings import Postings, Run, bases_of
from hvsm.space.terms import TermSet
from hvsm.stores.embedded.facets import Facets, index_facets
from hvsm.stores.embedded.merging import Size
from hvsm.stores.embedded.records import Records, pack_records
from hvsm.stores.protocol import Batch

_ENTRY = np.dtype([("key", "<u8"), ("count", "<u4")])
_COMPRESSED = ("ids", "label_sets", "labels", "lengths", "records/bounds")


def hash_ids(ids: Sequence[str]) -> Keys:
    """128 bits for each id, as two columns."""
    digests = b"".join([xxh3_128_digest(id_.encode(errors="surrogatepass")) for id_ in ids])
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


class SegmentBuilder:
    """Gathers batches, keeping of their counts only the postings."""

    def __init__(self, model: Model) -> None:
        self._model, self._bases = model, bases_of(model.analysis.dimensions)
        self.size = Size()
        self.documents: list[Document] = []
        self.dense: list[Array | None] = []
        self._records: list[bytes] = []
        self._runs: list[Run] = []
        self._lengths: list[Array] = []
        self._counts: list[bytes] = []

    def add(self, batch: Batch) -> None:
        counts = batch.counts
        self._runs.append(Run.of(counts, self._bases, len(self.documents)))
        self._lengths.append(
            self._model.frequency.lengths(counts.bounds, counts.keys, counts.counts)
        )
        self.size += size_of(batch)
        self.documents += batch.documents
        self._records += batch.records
        self.dense.append(batch.dense)
        if self._model.analysis.tagger != BUILTIN:  # Other taggers are too slow to run again.
            entries = np.rec.fromarrays([counts.keys, counts.counts], dtype=_ENTRY)
            # The first byte keeps a record from being empty.
            self._counts += [b"\0" + entries[a:b].tobytes() for a, b in pairwise(counts.bounds)]

    def invert(self, live: Array) -> InvertedBlock:
        runs, self._runs = self._runs, []
        postings = Postings.of(runs, len(self.documents), self._bases)
        labels = [tuple(document.labels) for document in self.documents]
        return InvertedBlock(postings, labels, np.concatenate(self._lengths), live)

    def write(self, path: Path, postings: Postings, hashes: Keys) -> None:
        """Of rows with the same id, only the first can be found."""
        documents = self.documents
        id_rows = np.argsort(hashes[:, 0], kind="stable")
        id_set = TermSet.of_sorted(hashes[id_rows, 0])
        label_sets: dict[Sequence[str], int] = {}
        labels = [label_sets.setdefault(d.labels, len(label_sets)) for d in documents]
        fields, facets = index_facets(documents)
        arrays = {
            "directory": postings.directory,
            "stream": postings.stream,
            "levels": postings.levels,
            "lengths": np.concatenate(self._lengths).astype(np.uint32),
            "ids": np.frombuffer(orjson.dumps([document.id for document in documents]), np.uint8),
            "id_keys": id_set.keys,
            "id_buckets": id_set.buckets,
            "id_rows": id_rows.astype(np.uint16),
            "id_checks": hashes[:, 1].copy(),
            "label_sets": np.frombuffer(orjson.dumps(list(label_sets)), np.uint8),
            "labels": np.array(labels, np.uint16),
            **pack_records("records", self._records),
            **(pack_records("counts", self._counts) if self._counts else {}),
            **facets,
        }
        meta = {
            "size": self.size,
            "fields": fields,
            "dimensions": self._model.analysis.dimensions,
            "choices": self._model.choices(),  # With these, the documents outlive a lost model.
        }
        write_bundle(path, meta, arrays, _COMPRESSED)


def size_of(batch: Batch) -> Size:
    return Size(len(batch.documents), len(batch.counts.keys), sum(map(len, batch.records)))


@dataclass(frozen=True)
class Segment:
    bundle: Bundle

    def __len__(self) -> int:
        return int(self.meta["size"]["rows"])

    @property
    def meta(self) -> Mapping[str, Any]:
        return self.bundle.meta

    @cached_property
    def ids(self) -> Array:
        return np.array(orjson.loads(self.bundle["ids"].data), object)

    @cached_property
    def label_sets(self) -> list[tuple[str, ...]]:
        """The distinct ones; the bundle's array "labels" numbers each row's."""
        return list(map(tuple, orjson.loads(self.bundle["label_sets"].data)))

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        return list(map(self.label_sets.__getitem__, self.bundle["labels"].tolist()))

    @cached_property
    def ties(self) -> Array:
        return self.bundle["id_checks"].astype(np.uint32)

    @cached_property
    def postings(self) -> Postings:
        arrays = (self.bundle[name] for name in ("directory", "stream", "levels"))
        return Postings(len(self), bases_of(self.meta["dimensions"]), *arrays)

    @cached_property
    def facets(self) -> Facets:
        return Facets(self.bundle, len(self))

    @cached_property
    def records(self) -> Records:
        return Records(self.bundle, "records")

    @cached_property
    def _counts(self) -> Records:
        return Records(self.bundle, "counts")

    def block(self, live: Array) -> InvertedBlock:
        return InvertedBlock(self.postings, self.labels, self.bundle["lengths"], live)

    def find(self, hashes: Keys) -> Integers:
        """The row of each hashed id, deleted or not, or -1."""
        bundle = self.bundle
        found = TermSet(bundle["id_keys"], bundle["id_buckets"]).find(hashes[:, 0].copy())
        rows = bundle["id_rows"][np.minimum(found, len(self) - 1)].astype(np.int64)
        return np.where(bundle["id_checks"][rows] == hashes[:, 1], rows, -1)

    def documents(self, rows: Integers) -> Iterator[Document]:
        return map(Document.from_bytes, map(self.records.get, rows.tolist()))

    def stored_counts(self, rows: Integers) -> Counts:
        """Only a segment of a slow tagger has these."""
        records = [self._counts.get(row)[1:] for row in rows.tolist()]
        entries = np.frombuffer(b"".join(records), _ENTRY)
        bounds = bounds_of([len(record) // _ENTRY.itemsize for record in records])
        return Counts(bounds, entries["key"].copy(), entries["count"].copy())

"""Up to 65,536 documents with their counts and postings. A segment's file never changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
from xxhash import xxh3_128_digest

from hvsm.arrays import Array, Integers, Keys, bounds_of, select_rows
from hvsm.bundle import Bundle, write_bundle
from hvsm.document import Document
from hvsm.space.counts import Block, Counts, TermMatrix
from hvsm.space.frequency import Frequency
from hvsm.space.terms import TermSet
from hvsm.stores.embedded.facets import index_facets
from hvsm.stores.embedded.postings import Postings
from hvsm.stores.protocol import Batch


def hash_ids(ids: Sequence[str]) -> Keys:
    """128 bits for each id, as two columns."""
    digests = b"".join([xxh3_128_digest(id_.encode(errors="surrogatepass")) for id_ in ids])
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def write_segment(path: Path, batch: Batch, matrix: TermMatrix, frequency: Frequency) -> None:
    """`matrix` holds the batch's counts. Ids must be distinct."""
    postings = Postings.of(matrix)
    ids = [document.id for document in batch.documents]
    hashes = hash_ids(ids)
    id_rows = np.argsort(hashes[:, 0])
    id_set = TermSet.of_sorted(hashes[id_rows, 0])
    label_sets: dict[Sequence[str], int] = {}
    labels = [label_sets.setdefault(d.labels, len(label_sets)) for d in batch.documents]
    fields, facet_arrays = index_facets(batch.documents)
    arrays = {
        "terms": matrix.terms.keys,
        "term_buckets": matrix.terms.buckets,
        "starts": postings.starts,
        "postings": postings.postings,
        "levels": postings.levels,
        "bounds": matrix.bounds,
        "columns": matrix.columns,
        "counts": matrix.counts.astype(np.min_scalar_type(postings.levels[-1])),
        "ids": np.frombuffer(orjson.dumps(ids), np.uint8),
        "id_keys": id_set.keys,
        "id_buckets": id_set.buckets,
        "id_checks": hashes[id_rows, 1],
        "id_rows": id_rows.astype(np.uint16),
        "ties": hashes[:, 1].astype(np.uint32),
        "label_sets": np.frombuffer(orjson.dumps(list(label_sets)), np.uint8),
        "labels": np.array(labels, np.uint16),
        "records": np.frombuffer(b"".join(batch.records), np.uint8),
        "record_bounds": bounds_of(list(map(len, batch.records))),
        **facet_arrays,
    }
    if frequency.is_scaled:
        counts = batch.counts
        arrays["frequency_scales"] = frequency.scales(counts.bounds, counts.keys, counts.counts)
    meta = {
        "rows": len(ids),
        "entries": len(matrix.columns),
        "bytes": len(arrays["records"]),
        "fields": fields,
        "labels": sorted({label for label_set in label_sets for label in label_set}),
    }
    write_bundle(path, meta, arrays)


@dataclass(frozen=True)
class Segment:
    bundle: Bundle

    def __len__(self) -> int:
        return int(self.bundle.meta["rows"])

    @cached_property
    def ids(self) -> Array:
        return np.array(orjson.loads(self.bundle["ids"].data), object)

    @cached_property
    def labels(self) -> list[tuple[str, ...]]:
        label_sets = list(map(tuple, orjson.loads(self.bundle["label_sets"].data)))
        return [label_sets[number] for number in self.bundle["labels"].tolist()]

    @property
    def terms(self) -> TermSet:
        return TermSet(self.bundle["terms"], self.bundle["term_buckets"])

    @property
    def postings(self) -> Postings:
        bundle = self.bundle
        return Postings(self.terms, bundle["starts"], bundle["postings"], bundle["levels"])

    @property
    def matrix(self) -> TermMatrix:
        bundle = self.bundle
        return TermMatrix(self.terms, bundle["bounds"], bundle["columns"], bundle["counts"])

    def block(self, live: Array) -> Block:
        if live.all():
            return Block(self.matrix, self.labels)
        rows = np.flatnonzero(live)
        return Block(self.matrix.take(rows), [self.labels[row] for row in rows.tolist()])

    def find(self, hashes: Keys) -> Integers:
        """The row of each hashed id, deleted or not, or -1."""
        bundle = self.bundle
        found = TermSet(bundle["id_keys"], bundle["id_buckets"]).find(hashes[:, 0].copy())
        found = np.minimum(found, len(self) - 1)
        same = bundle["id_checks"][found] == hashes[:, 1]
        return np.where(same, bundle["id_rows"][found].astype(np.int64), -1)

    def record(self, row: int) -> bytes:
        start, stop = self.bundle["record_bounds"][row : row + 2].tolist()
        return self.bundle.part("records", start, stop).tobytes()

    def document(self, row: int) -> Document:
        return Document.from_bytes(self.record(row))

    def counts(self, rows: Integers) -> Counts:
        bundle = self.bundle
        bounds, entries = select_rows(bundle["bounds"], rows)
        keys = bundle["terms"][bundle["columns"][entries]]
        return Counts(bounds, keys, bundle["counts"][entries].astype(np.uint32))

    def batch(self, rows: Integers) -> Batch:
        records = [self.record(row) for row in rows.tolist()]
        return Batch(list(map(Document.from_bytes, records)), records, self.counts(rows))

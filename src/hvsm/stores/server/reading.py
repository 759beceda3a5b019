"""Documents, counts and vectors from the hits of an index.

Only `_id` and `_source` are taken on trust. Another program's write can leave the derived fields
missing or stale, and what they held is then computed again.
"""

from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from weakref import ref

import numpy as np

from hvsm.analysis.analyzer import batched
from hvsm.arrays import Array, Integers, bounds_of
from hvsm.document import MAX_ID_BYTES, Document
from hvsm.errors import StorageError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import Filters
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.space.counts import Counts
from hvsm.space.dense import quantised, unit_vectors
from hvsm.stores.protocol import Needs, Selection
from hvsm.stores.server.client import Client
from hvsm.stores.server.encoding import digest_of, keeps_counts, unpacked
from hvsm.stores.server.layout import Layout
from hvsm.stores.server.revisions import Revision
from hvsm.stores.server.searching import PAGE_HITS, pages, replies, search_each

REVISION = fields.path(fields.REVISION)
_DIGEST, _COUNTS = fields.path(fields.DIGEST), fields.path(fields.COUNTS)
_READ_AHEAD = 32


@dataclass(frozen=True, slots=True, weakref_slot=True)
class Reader:
    """A writer reads with `primaries`, so that it sees its own writes."""

    client: Client
    layout: Layout
    revision: Revision
    primaries: bool = False

    def filters(self, selection: Selection) -> Filters:
        filters = self.layout.filters(selection)
        if not selection.labelled_only:
            return filters
        labelled = {"exists": {"field": fields.path(fields.LABELS)}}
        return filters | {"filter": [*filters.get("filter", ()), labelled]}

    def wanted(self, needs: Needs) -> Json:
        """The part of a search's body that asks for what is needed."""
        body: Json = {"_source": self.layout.source if needs else False, "track_total_hits": False}
        if Needs.COUNTS in needs:
            values = [REVISION, _DIGEST, *self.vector_fields()]
            body["docvalue_fields"] = values + [_COUNTS] * keeps_counts(self.revision.model)
        return body

    def vector_fields(self) -> list[str]:
        return [fields.path(fields.VECTORS, name) for name in self.revision.model.dense_dimensions]

    def search_each(self, bodies: Iterable[Json]) -> Iterator[list[Json]]:
        return search_each(self.client, self.layout.index, bodies, primaries=self.primaries)

    def counts_matching(self, queries: Iterable[Json]) -> list[int]:
        bodies = ({"query": query, "size": 0, "track_total_hits": True} for query in queries)
        found = replies(self.client, self.layout.index, bodies, primaries=self.primaries)
        return [reply["hits"]["total"]["value"] for reply in found]

    def look_up(self, ids: Iterable[str], needs: Needs) -> dict[str, Json]:
        """The hit of each id that exists."""
        return _look_up(self.client, self.layout.index, ids, self.wanted(needs), self.primaries)

    def marked(self, marks: list[int], needs: Needs, filters: Filters) -> dict[int, Json]:
        """The hit of each mark whose document is still there, and still passes the filters."""
        path = fields.path(fields.MARK)
        shared = self.wanted(needs) | {"sort": [path]}
        groups = (marks[start : start + PAGE_HITS] for start in range(0, len(marks), PAGE_HITS))
        # An alias can hold one document in several indexes, which leaves room for a few more.
        bodies = (
            shared
            | {"query": {"bool": {"must": {"terms": {path: own}}, **filters}}, "size": 4 * len(own)}
            for own in groups
        )
        return {hit["sort"][0]: hit for hits in self.search_each(bodies) for hit in hits}

    def scan(self, query: Json, needs: Needs) -> Iterator[tuple[Integers, "ServerTable"]]:
        body = self.wanted(needs) | {"query": query}
        for hits in pages(self.client, self.layout.index, body, primaries=self.primaries):
            yield np.arange(len(hits)), ServerTable.of(self, hits, needs)

    def scan_marks(self, query: Json) -> Iterator[Integers]:
        path = fields.path(fields.MARK)
        body = {"query": query, "_source": False, "docvalue_fields": [path]}
        for hits in pages(self.client, self.layout.index, body):
            yield np.unique(numbers_of(hits, path))

    def vectors(self, hits: Sequence[Json]) -> Array:
        """The stored int8 [dense dimension, hit, width]."""
        names, width = self.vector_fields(), self.revision.model.parts[VECTORS].meta["width"]
        zero = bytes(width)
        content = b"".join([_bytes(hit, name, zero) for name in names for hit in hits])
        return np.frombuffer(content, np.int8).reshape(len(names), len(hits), width)


class ServerTable:
    """What did not come with the hits is fetched when it is first read.

    Results keep their table, so it does not keep the model: counts and vectors can be read only
    while the reader lives.
    """

    def __init__(
        self,
        reader: Reader,
        ids: list[str],
        labels: list[tuple[str, ...]] | None,
        hits: list[Json | None],
        needs: Needs,
    ) -> None:
        self._client, self._layout, self._weak_reader = reader.client, reader.layout, ref(reader)
        self._ids, self._labels, self._hits, self._needs = ids, labels, hits, needs
        self._whole: set[int] = set()

    @classmethod
    def of(cls, reader: Reader, hits: Sequence[Json], needs: Needs) -> "ServerTable":
        ids = [hit["_id"] for hit in hits]
        return cls(reader, ids, None, list(hits) if needs else [None] * len(hits), needs)

    def ids(self, rows: Integers) -> list[str]:
        return list(map(self._ids.__getitem__, rows.tolist()))

    def labels(self, rows: Integers) -> list[tuple[str, ...]]:
        if self._labels is None:
            return [tuple(self.document(row).labels) for row in rows.tolist()]
        return list(map(self._labels.__getitem__, rows.tolist()))

    def document(self, row: int) -> Document:
        if self._hits[row] is None:
            ahead = range(row, min(row + _READ_AHEAD, len(self._ids)))
            lacking = [own for own in ahead if self._hits[own] is None]
            self._complete(lacking, {"_source": self._layout.source})
        return self._layout.document(self._hit(row))

    def are_derived(self, rows: Integers) -> Array:
        """Which documents have derived fields, and have not changed since."""
        hits = self._with_counts(rows)
        digests = np.array([digest_of(self._layout.document(hit)) for hit in hits], np.int64)
        are_derived: Array = numbers_of(hits, _DIGEST) == digests
        return are_derived

    def counts(self, rows: Integers) -> Counts:
        model, hits = self._reader.revision.model, self._with_counts(rows)
        texts = [self._layout.document(hit).text for hit in hits]
        if not keeps_counts(model) or not hits or not self.are_derived(rows).all():
            return counts_of(model, texts)
        keys, counts = zip(*(unpacked(_bytes(hit, _COUNTS, b"")) for hit in hits), strict=True)
        bounds = bounds_of(list(map(len, keys)))
        return Counts(bounds, np.concatenate(keys), np.concatenate(counts), texts)

    def dense(self, rows: Integers) -> Array | None:
        revision = self._reader.revision
        if not revision.model.dense_dimensions:
            return None
        hits = self._with_counts(rows)
        vectors = self._reader.vectors(hits).copy()
        are_current = revision.has_made(numbers_of(hits, REVISION), revision.vectors_since)
        if len(stale := np.flatnonzero(~(are_current & self.are_derived(rows)))):
            vectors[:, stale] = quantised(revision.model.embed(self.counts(rows[stale])))
        return unit_vectors(vectors)

    @property
    def _reader(self) -> Reader:
        reader = self._weak_reader()
        assert reader
        return reader

    def _with_counts(self, rows: Integers) -> list[Json]:
        numbers = rows.tolist()
        if Needs.COUNTS not in self._needs:
            lacking = [row for row in numbers if row not in self._whole]
            self._complete(lacking, self._reader.wanted(Needs.COUNTS))
            self._whole.update(lacking)
        return list(map(self._hit, numbers))

    def _complete(self, rows: Sequence[int], body: Json) -> None:
        # By the lasting name, since a hit may be read after a rebuild.
        ids = [self._ids[row] for row in rows]
        found = _look_up(self._client, self._layout.name, ids, body, False)
        for row, id_ in zip(rows, ids, strict=True):
            self._hits[row] = found.get(id_, self._hits[row])

    def _hit(self, row: int) -> Json:
        hit = self._hits[row]
        if hit is None:
            raise StorageError(
                f"The document {self._ids[row]!r} was deleted from {self._client.address} after "
                "it was found; run the query again."
            )
        return hit


def counts_of(model: Model, texts: Sequence[str], *, with_words: bool = False) -> Counts:
    """In small batches, since analysis takes many times the memory of a text."""
    batches = batched(texts, str, PAGE_HITS)
    return Counts.join([model.analyzer.count(own, with_words=with_words) for own in batches])


def id_queries(ids: Iterable[str]) -> Iterator[Json]:
    """Queries that together match the documents with these ids."""
    possible = [id_ for id_ in dict.fromkeys(ids) if _can_exist(id_)]
    for start in range(0, len(possible), PAGE_HITS):
        yield {"ids": {"values": possible[start : start + PAGE_HITS]}}


def numbers_of(hits: Sequence[Json], field: str) -> Integers:
    """Each hit's value of a derived field, or -1."""
    return np.array([hit.get("fields", {}).get(field, (-1,))[0] for hit in hits], np.int64)


def _look_up(
    client: Client, index: str, ids: Iterable[str], body: Json, primaries: bool
) -> dict[str, Json]:
    bodies = (body | {"query": own, "size": len(own["ids"]["values"])} for own in id_queries(ids))
    found = search_each(client, index, bodies, primaries=primaries)
    return {hit["_id"]: hit for hits in found for hit in hits}


def _bytes(hit: Json, field: str, default: bytes) -> bytes:
    values = hit.get("fields", {}).get(field)
    return a2b_base64(values[0] + "==") if values else default  # OpenSearch leaves out the padding.


def _can_exist(id_: str) -> bool:
    encoded = id_.encode(errors="replace")
    return 0 < len(encoded) <= MAX_ID_BYTES and encoded.decode() == id_

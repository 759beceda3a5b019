"""Documents, counts and vectors from the hits of an index.

Only `_id` and `_source` are taken on trust. Another program's write can leave the derived fields
missing or stale, and what they held is then computed again.
"""

from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from hvsm.arrays import Array, Integers, bounds_of
from hvsm.document import MAX_ID_BYTES, Document
from hvsm.errors import StorageError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.mappings.scoring import Filters
from hvsm.model.model import VECTORS
from hvsm.space.counts import Counts
from hvsm.space.dense import quantised, unit_vectors
from hvsm.stores.protocol import Needs, Selection
from hvsm.stores.server.client import Client
from hvsm.stores.server.encoding import DIGEST, REVISION, digest_of, keeps_counts, unpacked
from hvsm.stores.server.layout import Layout
from hvsm.stores.server.revisions import Revision
from hvsm.stores.server.searching import PAGE_HITS, pages, replies, search_each

Head = list[Any]
HEAD = fields.path(fields.HEAD)
_COUNTS = fields.path(fields.COUNTS)
_READ_AHEAD = 32


@dataclass(frozen=True, slots=True)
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
        values = [HEAD]
        if Needs.COUNTS in needs:
            values += self.vector_fields() + [_COUNTS] * keeps_counts(self.revision.model)
        source = self.layout.source if needs else False
        return {"_source": source, "docvalue_fields": values, "track_total_hits": False}

    def vector_fields(self) -> list[str]:
        return [fields.path(fields.VECTORS, name) for name in self.revision.model.dense_dimensions]

    def search_each(self, bodies: Iterable[Json]) -> Iterator[list[Json]]:
        return search_each(self.client, self.layout.index, bodies, primaries=self.primaries)

    def counts_matching(self, queries: Iterable[Json]) -> list[int]:
        bodies = ({"query": query, "size": 0, "track_total_hits": True} for query in queries)
        found = replies(self.client, self.layout.index, bodies, primaries=self.primaries)
        return [reply["hits"]["total"]["value"] for reply in found]

    def look_up(
        self, ids: Iterable[str], needs: Needs, filters: Filters | None = None, index: str = ""
    ) -> dict[str, Json]:
        """The hit of each id that exists, and passes the filters."""
        bodies = (
            self.wanted(needs)
            | {"query": {"bool": {"must": query, **(filters or {})}}}
            | {"size": len(query["ids"]["values"])}
            for query in id_queries(ids)
        )
        index = index or self.layout.index
        found = search_each(self.client, index, bodies, primaries=self.primaries)
        return {hit["_id"]: hit for hits in found for hit in hits}

    def scan(self, query: Json, needs: Needs) -> Iterator[tuple[Integers, "ServerTable"]]:
        body = self.wanted(needs) | {"query": query}
        for hits in pages(self.client, self.layout.index, body, primaries=self.primaries):
            yield np.arange(len(hits)), ServerTable.of(self, hits, needs)

    def scan_heads(self, query: Json) -> Iterator[list[Head]]:
        body = self.wanted(Needs.IDS) | {"query": query}
        return map(heads_of, pages(self.client, self.layout.index, body))

    def vectors(self, hits: Sequence[Json]) -> Array:
        """The stored int8 [dense dimension, hit, width]."""
        names, width = self.vector_fields(), self.revision.model.parts[VECTORS].meta["width"]
        zero = bytes(width)
        content = b"".join([_value(hit, name, zero) for name in names for hit in hits])
        return np.frombuffer(content, np.int8).reshape(len(names), len(hits), width)


class ServerTable:
    """What was not asked for with the hits is fetched when it is first read."""

    def __init__(
        self,
        reader: Reader,
        ids: list[str],
        labels: list[tuple[str, ...]] | None,
        hits: list[Json | None],
        needs: Needs,
    ) -> None:
        self._reader, self._ids, self._labels = reader, ids, labels
        self._hits, self._needs = hits, needs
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
            self._complete(range(row, min(row + _READ_AHEAD, len(self._ids))))
        return self._reader.layout.document(self._hit(row))

    def heads(self, rows: Integers) -> list[Head | None]:
        """None for a document that has changed since its fields were derived, or has none."""
        hits = self._with_counts(rows)
        heads = [orjson.loads(_value(hit, HEAD, b"null")) for hit in hits]
        digests = (digest_of(self._reader.layout.document(hit)) for hit in hits)
        return [
            h if h and h[DIGEST] == own else None for h, own in zip(heads, digests, strict=True)
        ]

    def counts(self, rows: Integers) -> Counts:
        model, hits = self._reader.revision.model, self._with_counts(rows)
        texts = [self._reader.layout.document(hit).text for hit in hits]
        if not keeps_counts(model) or not hits or not all(self.heads(rows)):
            return model.analyzer.count(texts)
        keys, counts = zip(*(unpacked(_value(hit, _COUNTS, b"")) for hit in hits), strict=True)
        bounds = bounds_of(list(map(len, keys)))
        return Counts(bounds, np.concatenate(keys), np.concatenate(counts), texts)

    def dense(self, rows: Integers) -> Array | None:
        revision = self._reader.revision
        if not revision.model.dense_dimensions:
            return None
        vectors = self._reader.vectors(self._with_counts(rows)).copy()
        since = range(revision.vectors_since, revision.number + 1)
        stale = np.flatnonzero([not h or h[REVISION] not in since for h in self.heads(rows)])
        if len(stale):
            vectors[:, stale] = quantised(revision.model.embed(self.counts(rows[stale])))
        return unit_vectors(vectors)

    def _with_counts(self, rows: Integers) -> list[Json]:
        numbers = rows.tolist()
        if Needs.COUNTS not in self._needs:
            self._complete([row for row in numbers if row not in self._whole])
        return list(map(self._hit, numbers))

    def _complete(self, rows: Sequence[int]) -> None:
        # By the lasting name, since a hit may be read after a rebuild.
        ids, name = [self._ids[row] for row in rows], self._reader.layout.name
        found = self._reader.look_up(ids, Needs.DOCUMENTS | Needs.COUNTS, index=name)
        for row, id_ in zip(rows, ids, strict=True):
            self._hits[row] = found.get(id_, self._hits[row])
        self._whole.update(rows)

    def _hit(self, row: int) -> Json:
        hit = self._hits[row]
        if hit is None:
            raise StorageError(
                f"The document {self._ids[row]!r} was deleted from {self._reader.client.address} "
                "after it was found; run the query again."
            )
        return hit


def id_queries(ids: Iterable[str]) -> Iterator[Json]:
    """Queries that together match the documents with these ids."""
    possible = [id_ for id_ in dict.fromkeys(ids) if _can_exist(id_)]
    for start in range(0, len(possible), PAGE_HITS):
        yield {"ids": {"values": possible[start : start + PAGE_HITS]}}


def heads_of(hits: Iterable[Json]) -> list[Head]:
    """For hits that were found by their derived fields, and so have them."""
    values = [a2b_base64(hit["fields"][HEAD][0] + "==") for hit in hits]
    heads: list[Head] = orjson.loads(b"[%b]" % b",".join(values))
    return heads


def _value(hit: Json, field: str, default: bytes) -> bytes:
    values = hit.get("fields", {}).get(field)
    return a2b_base64(values[0] + "==") if values else default  # OpenSearch leaves out the padding.


def _can_exist(id_: str) -> bool:
    encoded = id_.encode(errors="replace")
    return 0 < len(encoded) <= MAX_ID_BYTES and encoded.decode() == id_

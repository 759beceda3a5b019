"""Hits as a table. What was not asked for with them is fetched when it is first read."""

from binascii import a2b_base64
from collections.abc import Iterable, Sequence

import numpy as np
import orjson

from hvsm.arrays import Array, Integers, bounds_of
from hvsm.document import MAX_ID_BYTES, Document
from hvsm.errors import StorageError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs
from hvsm.stores.server.client import Client
from hvsm.stores.server.encoding import dense_dimensions, dense_width
from hvsm.stores.server.searching import PAGE_HITS, search_each

_READ_AHEAD = 32
_BARE: Json = {"fields": {}}


def wanted(model: Model, needs: Needs, dense: Iterable[str] | None = None) -> Json:
    """The part of a search's body that asks for what is needed; of vectors, only for `dense`."""
    values = [fields.HEAD]
    if Needs.COUNTS in needs:
        values += [
            fields.COUNTS,
            *_vector_fields(dense_dimensions(model) if dense is None else dense),
        ]
    body: Json = {"docvalue_fields": values, "track_total_hits": False}
    return body if Needs.DOCUMENTS in needs else body | {"stored_fields": "_none_"}


def ids_of(hits: Iterable[Json]) -> list[str]:
    return [head[0] for head in _heads(hits)]


def look_up(client: Client, index: str, ids: Iterable[str], body: Json) -> dict[str, Json]:
    """The hit of each id that exists."""
    possible = [id_ for id_ in dict.fromkeys(ids) if _can_exist(id_)]
    groups = (possible[start : start + PAGE_HITS] for start in range(0, len(possible), PAGE_HITS))
    bodies = (body | {"query": {"ids": {"values": group}}, "size": len(group)} for group in groups)
    hits = [hit for own in search_each(client, index, bodies) for hit in own]
    return dict(zip(ids_of(hits), hits, strict=True))


class ServerTable:
    def __init__(self, client: Client, generation: str, model: Model, hits: list[Json]) -> None:
        self._client, self._generation, self._model = client, generation, model
        heads = _heads(hits)
        self._ids, self._labels = [head[0] for head in heads], [tuple(head[1:]) for head in heads]
        # Thousands of bare hits would only give the garbage collector work.
        self._hits = [hit if "_source" in hit or len(hit["fields"]) > 1 else _BARE for hit in hits]

    def ids(self, rows: Integers) -> list[str]:
        return list(map(self._ids.__getitem__, rows.tolist()))

    def labels(self, rows: Integers) -> list[tuple[str, ...]]:
        return list(map(self._labels.__getitem__, rows.tolist()))

    def document(self, row: int) -> Document:
        hits = self._hits
        if "_source" not in hits[row]:
            ahead = range(row, min(row + _READ_AHEAD, len(hits)))
            # By the alias, since a document is the same in every generation.
            self._complete(self._client.address.name, ahead, Needs.DOCUMENTS)
        if "_source" not in hits[row]:
            raise self._gone(row)
        source = hits[row]["_source"]
        id_, labels = self._ids[row], self._labels[row]
        metadata = orjson.loads(source[fields.METADATA])
        return Document(id=id_, text=source[fields.TEXT], labels=labels, metadata=metadata)

    def counts(self, rows: Integers) -> Counts:
        keys, counts = [np.empty(0, np.uint64)], [np.empty(0, np.uint32)]
        for hit in self._with_counts(rows):
            packed = _value(hit, fields.COUNTS)
            width = packed[0]
            length = len(packed) // (8 + width)
            keys.append(np.frombuffer(packed, "<u8", length, 1))
            counts.append(np.frombuffer(packed, f"<u{width}", length, 1 + 8 * length))
        bounds = bounds_of(list(map(len, keys[1:])))
        return Counts(bounds, np.concatenate(keys), np.concatenate(counts))

    def dense(self, rows: Integers) -> Array | None:
        names = _vector_fields(dense_dimensions(self._model))
        if not names:
            return None
        vectors = np.zeros((len(names), len(rows), dense_width(self._model)), np.float32)
        for row, hit in enumerate(self._with_counts(rows)):
            for dimension, name in enumerate(names):
                if name in hit["fields"]:
                    vectors[dimension, row] = np.frombuffer(_value(hit, name), "<f4")
        return vectors

    def _with_counts(self, rows: Integers) -> list[Json]:
        def lacking() -> list[int]:
            return [row for row in rows.tolist() if fields.COUNTS not in self._hits[row]["fields"]]

        if absent := lacking():
            self._complete(self._generation, absent, Needs.COUNTS)
            if absent := lacking():
                raise self._gone(absent[0])
        return [self._hits[row] for row in rows.tolist()]

    def _complete(self, index: str, rows: Sequence[int], needs: Needs) -> None:
        ids = [self._ids[row] for row in rows]
        found = look_up(self._client, index, ids, wanted(self._model, needs))
        for row, id_ in zip(rows, ids, strict=True):
            if new := found.get(id_):
                old = self._hits[row]
                self._hits[row] = new | old | {"fields": new["fields"] | old["fields"]}

    def _gone(self, row: int) -> StorageError:
        return StorageError(
            f"The document {self._ids[row]!r} was deleted from {self._client.address} after "
            "it was found; run the query again."
        )


def _vector_fields(names: Iterable[str]) -> list[str]:
    return [f"{fields.VECTORS}.{name}" for name in names]


def _heads(hits: Iterable[Json]) -> list[list[str]]:
    """Each hit's id, then its labels."""
    heads: list[list[str]] = orjson.loads(
        b"[%b]" % b",".join([_value(hit, fields.HEAD) for hit in hits])
    )
    return heads


def _value(hit: Json, field: str) -> bytes:
    return a2b_base64(hit["fields"][field][0] + "==")  # OpenSearch leaves the padding out.


def _can_exist(id_: str) -> bool:
    encoded = id_.encode(errors="replace")
    return 0 < len(encoded) <= MAX_ID_BYTES and encoded.decode() == id_

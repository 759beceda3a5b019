"""A generation's model in the companion: a small head, and arrays that are fetched on first use."""

import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hvsm.arrays import Array
from hvsm.bundle import Bundle, bundle_bytes, damaged
from hvsm.model import Model, Part
from hvsm.stores.server import bulk
from hvsm.stores.server.catalog import Catalog, write_alias
from hvsm.stores.server.lock import LOCK_ID
from hvsm.stores.server.searching import search

PIECE_BYTES = 2 << 20
_HEAD = "head"


class Models:
    """A document's id starts with its generation's name and a colon."""

    def __init__(self, catalog: Catalog) -> None:
        self._client, self._index = catalog.client, catalog.companion

    def save(self, generation: str, model: Model) -> None:
        self._send(self._pieces(generation, model))

    def load(self, generation: str) -> Model:
        model = Model.from_bundle(self._bundle(generation, _HEAD))
        parts = {
            name: Part(part.meta, _Lazy(partial(self._bundle, generation, f"part-{name}")))
            for name, part in model.parts.items()
        }
        return replace(model, parts=parts)

    def verify(self, generation: str) -> None:
        for name in self._bundle(generation, _HEAD).meta["parts"]:
            self._bundle(generation, f"part-{name}").verify()

    def churn(self, generation: str) -> int:
        return int(self._get(f"{generation}:churn")["churn"])

    def save_churn(self, generation: str, churn: int) -> None:
        self._send(iter([bulk.Action.put(f"{generation}:churn", {"churn": churn})]))

    def others(self, generation: str | None) -> list[str]:
        """The ids of the documents that belong to any other generation."""
        search(self._client, f"/{self._index}/_refresh", None)
        reply = search(self._client, f"/{self._index}/_search", {"size": 10_000, "_source": False})
        ids = (hit["_id"] for hit in reply["hits"]["hits"])
        return [id_ for id_ in ids if id_.partition(":")[0] not in (generation, LOCK_ID)]

    def remove(self, ids: list[str]) -> None:
        self._send(map(bulk.Action.delete, ids))

    def _send(self, actions: Iterator[bulk.Action]) -> None:
        bulk.send(self._client, write_alias(self._index), actions)

    def _pieces(self, generation: str, model: Model) -> Iterator[bulk.Action]:
        bundles: dict[str, tuple[Any, Mapping[str, Array]]] = {_HEAD: (model.contents()[0], {})}
        bundles |= {f"part-{name}": ({}, part.arrays) for name, part in model.parts.items()}
        for name, (meta, arrays) in bundles.items():
            content = bundle_bytes(meta, arrays)
            starts = range(0, len(content), PIECE_BYTES)
            for number, start in enumerate(starts):
                data = b64encode(content[start : start + PIECE_BYTES]).decode()
                piece = {"pieces": len(starts), "data": data}
                yield bulk.Action.put(f"{generation}:{name}:{number}", piece)

    def _bundle(self, generation: str, name: str) -> Bundle:
        first = self._get(f"{generation}:{name}:0")
        content = bytearray(b64decode(first["data"]))
        for number in range(1, first["pieces"]):
            content += b64decode(self._get(f"{generation}:{name}:{number}")["data"])
        return Bundle(content, f"the model of {self._client.address}")

    def _get(self, id_: str) -> Any:
        found = self._client.request("GET", f"/{self._index}/_doc/{id_}", none_on=[404])
        if found is None:
            raise damaged(f"the model of {self._client.address}", f"is missing from {self._index}")
        return found["_source"]


class _Lazy(Mapping[str, Array]):
    def __init__(self, fetch: Callable[[], Bundle]) -> None:
        self._fetch, self._fetching = fetch, threading.Lock()
        self._fetched: Bundle | None = None

    @property
    def _bundle(self) -> Bundle:
        with self._fetching:
            if self._fetched is None:
                self._fetched = self._fetch()
            return self._fetched

    def __getitem__(self, name: str) -> Array:
        return self._bundle[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._bundle)

    def __len__(self) -> int:
        return len(self._bundle)

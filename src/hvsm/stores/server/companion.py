"""The small index beside the documents, which holds their model and the lock."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from hvsm.errors import IndexExistsError, InputError
from hvsm.mappings.schema import Json
from hvsm.stores.protocol import FORMAT_VERSION
from hvsm.stores.server import bulk
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.searching import search

MARK = ".hvsm-"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
# Elasticsearch's built-in templates take these names, such as logs-*-*, for data streams.
_TEMPLATED = re.compile(r"(logs|metrics|traces|synthetics|profiling)([-.]|$)")


def prefix_of(name: str) -> str:
    """How the names of the indexes that hvsm makes for `name` start."""
    return f"{'hvsm.' if _TEMPLATED.match(name) else ''}{name}{MARK}"


def write_alias(index: str) -> str:
    """Writes go through this alias, so that a late one cannot bring a removed index back."""
    return f"{index}-writes"


def version_of(document: Json) -> str:
    """The condition under which a write replaces this very document."""
    return f"if_seq_no={document['_seq_no']}&if_primary_term={document['_primary_term']}"


def mappings_of(client: Client, pattern: str) -> dict[str, Json]:
    found = client.request("GET", f"/{quote(pattern, safe='*')}/_mapping", none_on=[404]) or {}
    if not all(isinstance(index, dict) and "mappings" in index for index in found.values()):
        raise client.refusal(200, None)
    return {name: index["mappings"] for name, index in found.items()}


def mark_of(mapping: Json, name: str) -> Json | None:
    """What hvsm noted in the mapping of an index that it made for `name`."""
    mark = mapping.get("_meta", {}).get("hvsm")
    return mark if isinstance(mark, dict) and mark.get("name") == name else None


def foreign(client: Client, index: str) -> IndexExistsError:
    return IndexExistsError(
        f"{client.address.server}/{index} is not an hvsm index, and hvsm leaves it alone; choose "
        "another name."
    )


class Companion:
    def __init__(self, client: Client) -> None:
        if not _NAME.fullmatch(client.address.name) or MARK in client.address.name:
            raise InputError(
                "An index's name on a server starts with a lower-case letter or digit, goes on "
                f"with up to 199 of those or . _ -, and does not contain {MARK}."
            )
        self.client = client
        self.name = f"{prefix_of(client.address.name)}model"
        self.alias = write_alias(self.name)

    def exists(self) -> bool:
        found = mappings_of(self.client, self.name)
        if found and not mark_of(found.get(self.name, {}), self.client.address.name):
            raise foreign(self.client, self.name)
        return bool(found)

    def ensure(self, settings: Json | None = None) -> None:
        if self.exists():
            # A restore from a snapshot can leave the alias out.
            action = {"add": {"index": self.name, "alias": self.alias}}
            self.client.request("POST", "/_aliases", {"actions": [action]}, none_on=[404])
            return
        mark = {"name": self.client.address.name, "format": FORMAT_VERSION}
        body = {
            "settings": settings or {},
            "mappings": {"_meta": {"hvsm": mark}, "enabled": False},
            "aliases": {self.alias: {}},
        }
        try:
            self.client.request("PUT", f"/{self.name}", body)
        except RefusedError as error:
            if "resource_already_exists" not in error.detail or not self.exists():
                raise

    def remove(self) -> None:
        self.client.request("DELETE", f"/{self.name}", none_on=[404])

    def get(self, id_: str) -> Json | None:
        """The reply, with `_source` and the version."""
        path = f"/{self.name}/_doc/{quote(id_, safe=':')}"
        found: Json | None = self.client.request("GET", path, none_on=[404])
        return found

    def put(self, id_: str, source: Json, condition: str = "") -> Json | None:
        """None if the condition fails. A source that is there already counts as written."""
        path = f"/{self.alias}/_doc/{quote(id_, safe=':')}?require_alias=true&{condition}"
        written: Json | None = self.client.request("PUT", path, source, none_on=[404, 409])
        # The conflict may be with our own first attempt, whose reply was lost.
        if not written and (found := self.get(id_)) and found["_source"] == source:
            return found
        return written

    def ids(self) -> list[str]:
        search(self.client, f"/{self.name}/_refresh", None)
        reply = search(self.client, f"/{self.name}/_search", {"size": 10_000, "_source": False})
        return [hit["_id"] for hit in reply["hits"]["hits"]]

    def delete(self, ids: Iterable[str]) -> None:
        bulk.send(self.client, self.alias, map(bulk.Action.delete, ids))

"""The indexes behind one name, and the only code that creates or removes any.

    NAME                  an alias: the current generation
    NAME.hvsm-HEX         a generation of documents, weighted by one model
    NAME.hvsm-model       the companion: each generation's model, and the writers' lock

An index is hvsm's own only if it has such a name and says so in its mapping's `_meta`.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from hvsm.errors import (
    DamagedIndexError,
    IndexExistsError,
    IndexNotFoundError,
    InputError,
    StorageError,
)
from hvsm.mappings.schema import SETTINGS, Json
from hvsm.stores.protocol import FORMAT_VERSION
from hvsm.stores.server.client import Client, RefusedError

_MARK = ".hvsm-"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,199}")
_LAYOUT = ("number_of_shards", "number_of_replicas")


@dataclass(frozen=True, slots=True)
class Generation:
    name: str
    engine: str
    mapping: Json


def write_alias(index: str) -> str:
    """Writes go through this alias, so that a late one cannot bring a removed index back."""
    return f"{index}-writes"


def is_generation_name(index: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{12}", index.partition(_MARK)[2]))


class Catalog:
    def __init__(self, client: Client, *, shards: int | None, replicas: int | None) -> None:
        self.client, self.name = client, client.address.name
        if not _NAME.fullmatch(self.name) or _MARK in self.name:
            raise InputError(
                "An index's name on a server starts with a lower-case letter or digit, goes on "
                f"with up to 199 of those or . _ -, and does not contain {_MARK}."
            )
        for what, value, least in (("shards", shards, 1), ("replicas", replicas, 0)):
            if value is not None and (type(value) is not int or value < least):
                raise InputError(f"{what} must be a whole number, at least {least}.")
        given = zip(_LAYOUT, (shards, replicas), strict=True)
        self._layout = {setting: value for setting, value in given if value is not None}
        self.companion = f"{self.name}{_MARK}model"

    def find(self) -> Generation | None:
        """The current generation, whatever its format."""
        found = self._mappings(self.name)
        if len(found) == 1:
            ((name, mapping),) = found.items()
            if self._is_generation(name, mapping):
                return Generation(name, mapping["_meta"]["hvsm"].get("engine"), mapping)
        return None

    def current(self) -> Generation:
        generation, location = self.find(), self.client.address
        if generation is None:
            raise self.not_found()
        if (version := generation.mapping["_meta"]["hvsm"]["format"]) > FORMAT_VERSION:
            raise DamagedIndexError(
                f"The index {location} has format {version}, and this hvsm reads up to format "
                f"{FORMAT_VERSION}. Upgrade hvsm."
            )
        return generation

    def not_found(self) -> IndexNotFoundError:
        location = self.client.address
        if self._mappings(self.name):
            return IndexNotFoundError(
                f"{location} is not an hvsm index, and hvsm leaves it alone. To search its "
                f"documents, give it as the source: hvsm index {location} -i NEW_LOCATION"
            )
        return IndexNotFoundError(
            f"There is no index at {location}. Create one with: hvsm index SOURCE -i {location}"
        )

    def refuse_if_taken(self) -> None:
        if self.find():
            raise IndexExistsError(
                f"There is already an index at {self.client.address}; open it, or drop it first."
            )
        if self._mappings(self.name):
            raise self._foreign(self.name)

    def has_companion(self) -> bool:
        found = self._mappings(self.companion)
        if found and not self._is_marked(found.get(self.companion, {})):
            raise self._foreign(self.companion)
        return bool(found)

    def ensure_companion(self) -> None:
        if not self.has_companion():
            replicas = {key: value for key, value in self._layout.items() if key == _LAYOUT[1]}
            self._create(self.companion, {"enabled": False}, replicas)
            self.has_companion()  # Someone else may have been first.

    def create_generation(
        self, mapping_for: Callable[[str], Json], last: Generation | None
    ) -> Generation:
        """An empty one that no reader sees, with the shards and replicas of the last."""
        name, engine = f"{self.name}{_MARK}{secrets.token_hex(6)}", self.client.engine
        assert engine
        mapping, layout = mapping_for(engine), self._layout_of(last) if last else {}
        self._create(name, mapping, SETTINGS | layout | self._layout)
        return Generation(name, engine, mapping)

    def changes_layout(self, generation: Generation) -> bool:
        """Whether other shards or replicas were asked for than it has."""
        return (
            bool(self._layout) and not self._layout.items() <= self._layout_of(generation).items()
        )

    def promote(self, new: Generation, last: Generation | None) -> None:
        """The commit point. In the same step the last generation goes, so no reader stays on it."""
        aliases: Json = {}
        if last:
            aliases = self.client.request("GET", f"/{last.name}/_alias")[last.name]["aliases"]
            aliases.pop(write_alias(last.name), None)
        actions = [self._point(alias, new, options) for alias, options in aliases.items()]
        actions.append(self._point(self.name, new))
        if last:
            actions.append({"remove_index": {"index": last.name}})
        try:
            reply = self.client.request("POST", "/_aliases", {"actions": actions})
            if not reply.get("acknowledged"):
                raise StorageError(f"{self.client.address} did not confirm the write; check it.")
        except StorageError:
            # The first of two attempts may have worked.
            if (now := self.find()) is None or now.name != new.name:
                raise

    def generations(self) -> list[str]:
        found = self._mappings(f"{self.name}{_MARK}*")
        return [name for name, mapping in found.items() if self._is_generation(name, mapping)]

    def remove_drafts(self, drafts: list[str], current: Generation | None) -> None:
        """Fails as a whole if `current` has been replaced meanwhile, perhaps by one of them."""
        actions = [self._point(self.name, current)] if current else []
        actions += [{"remove_index": {"index": name}} for name in drafts]
        try:
            self.client.request("POST", "/_aliases", {"actions": actions})
        except RefusedError:
            if set(drafts) & set(self.generations()):
                raise

    def remove(self, index: str) -> None:
        self.client.request("DELETE", f"/{index}", none_on=[404])

    def _layout_of(self, generation: Generation) -> dict[str, int]:
        reply = self.client.request("GET", f"/{generation.name}/_settings")
        settings = reply[generation.name]["settings"]["index"]
        return {key: int(settings[key]) for key in _LAYOUT if key in settings}

    def _point(self, alias: str, generation: Generation, options: Json | None = None) -> Json:
        # An alias can have one write index only, so two creators cannot both succeed.
        options = {"is_write_index": True} if options is None else options
        return {"add": {"index": generation.name, "alias": alias, **options}}

    def _create(self, index: str, mapping: Json, settings: Json) -> None:
        mark = {"name": self.name, "format": FORMAT_VERSION, "engine": self.client.engine}
        body = {
            "settings": settings,
            "mappings": {"_meta": {"hvsm": mark}, **mapping},
            "aliases": {write_alias(index): {}},
        }
        try:
            self.client.request("PUT", f"/{index}", body)
        except RefusedError as error:
            if error.status == 400 and "excludes" in error.detail and "_source" in mapping:
                # Serverless keeps all of _source, at a cost in space alone.
                self._create(index, {k: v for k, v in mapping.items() if k != "_source"}, settings)
            elif "resource_already_exists" not in error.detail:
                raise

    def _mappings(self, pattern: str) -> dict[str, Json]:
        path = f"/{quote(pattern, safe='*')}/_mapping"
        found = self.client.request("GET", path, none_on=[404]) or {}
        if not all(isinstance(index, dict) and "mappings" in index for index in found.values()):
            raise self.client.refusal(200, None)
        return {name: index["mappings"] for name, index in found.items()}

    def _is_generation(self, name: str, mapping: Json) -> bool:
        is_ours = name.startswith(self.name + _MARK) and self._is_marked(mapping)
        return is_ours and is_generation_name(name)

    def _is_marked(self, mapping: Json) -> bool:
        mark = mapping.get("_meta", {}).get("hvsm")
        return isinstance(mark, dict) and mark.get("name") == self.name

    def _foreign(self, index: str) -> IndexExistsError:
        return IndexExistsError(
            f"{self.client.address.server}/{index} is not an hvsm index, and hvsm leaves it alone; "
            "choose another name."
        )

"""The generations behind one name, and the only code that creates or removes any.

    NAME                    an alias of the current generation
    NAME.hvsm-HEX           a generation: a copy of the documents
    NAME.hvsm-HEX-reads     an alias that goes when the generation is replaced
    NAME.hvsm-HEX-writes    an alias that goes as soon as its replacement is begun

An index is hvsm's own only if it has such a name and says so in its mapping's `_meta`.
"""

import logging
import re
import secrets
from dataclasses import dataclass

from hvsm.errors import (
    DamagedIndexError,
    HvsmError,
    IndexExistsError,
    IndexNotFoundError,
    InputError,
    StorageError,
)
from hvsm.mappings.fields import DERIVED
from hvsm.mappings.schema import (
    KNN_SETTING,
    Json,
    derived_mapping,
    document_mapping,
    index_settings,
)
from hvsm.model import Model
from hvsm.stores.protocol import FORMAT_VERSION
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.companion import (
    MARK,
    Companion,
    foreign,
    mappings_of,
    mark_of,
    prefix_of,
    write_alias,
)

_PRIVATE = re.compile(rf"{re.escape(MARK)}[0-9a-f]{{12}}-(reads|writes)$")
_SHARDS, _REPLICAS = "number_of_shards", "number_of_replicas"
_ONLY = {"is_write_index": True}


@dataclass(frozen=True, slots=True)
class Generation:
    name: str
    mapping: Json

    @property
    def mark(self) -> Json:
        mark: Json = self.mapping["_meta"]["hvsm"]
        return mark

    @property
    def number(self) -> int:
        """It is one more than that of the generation that this one replaced."""
        return int(self.mark.get("number", 0))

    @property
    def is_draft(self) -> bool:
        return bool(self.mark.get("is_draft"))


def read_alias(index: str) -> str:
    return f"{index}-reads"


def is_generation_name(index: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{12}", index.partition(MARK)[2]))


class Catalog:
    def __init__(self, client: Client, *, shards: int | None, replicas: int | None) -> None:
        self.client, self.name = client, client.address.name
        self.companion = Companion(client)
        for what, value, least in (("shards", shards, 1), ("replicas", replicas, 0)):
            if value is not None and (type(value) is not int or value < least):
                raise InputError(f"{what} must be a whole number, at least {least}.")
        given = {_SHARDS: shards, _REPLICAS: replicas}
        self._sharding = {setting: value for setting, value in given.items() if value is not None}

    def find(self) -> Generation | None:
        """The generation that the alias points to, whatever its format."""
        found = mappings_of(self.client, self.name)
        return next(iter(self._own(found)), None) if len(found) == 1 else None

    def newest(self) -> Generation | None:
        """The current generation or, if the alias is lost, the last one that was completed."""
        if current := self.find():
            return current

        def age(generation: Generation) -> tuple[int, bool]:
            # Format 1 marked no drafts, and wrote this document when it had filled a generation.
            return generation.number, bool(self.companion.get(f"{generation.name}:churn"))

        return max((own for own in self.generations() if not own.is_draft), key=age, default=None)

    def generations(self) -> list[Generation]:
        # Format 1 always took the second prefix.
        prefixes = dict.fromkeys([prefix_of(self.name), self.name + MARK])
        return [own for p in prefixes for own in self._own(mappings_of(self.client, f"{p}*"))]

    def not_found(self) -> HvsmError:
        """Why `find` found nothing."""
        location = self.client.address
        if left := self.newest():
            return DamagedIndexError(
                f"The index {location} is damaged: its alias is missing, and its documents are "
                f"still in {left.name}. Mend it with hvsm rebuild, or save them with hvsm export."
            )
        if mappings_of(self.client, self.name):
            return IndexNotFoundError(
                f"{location} is not an hvsm index, and hvsm leaves it alone. To search its "
                f"documents, run hvsm attach, or give it as the source: hvsm index {location} -i "
                "NEW_LOCATION"
            )
        return IndexNotFoundError(
            f"There is no index at {location}. Create one with: hvsm index SOURCE -i {location}"
        )

    def refuse_if_taken(self) -> None:
        if self.find():
            raise IndexExistsError(
                f"There is already an index at {self.client.address}; open it, or drop it first."
            )
        if self.newest():
            raise self.not_found()
        if mappings_of(self.client, self.name):
            raise foreign(self.client, self.name)

    def ensure_companion(self) -> None:
        self.companion.ensure({k: v for k, v in self._sharding.items() if k == _REPLICAS})

    def create_draft(self, model: Model, last: Generation | None) -> Generation:
        """An empty generation that no reader sees, with the shards and replicas of the last."""
        name, engine = prefix_of(self.name) + secrets.token_hex(6), self.client.engine
        assert engine
        mark = {"name": self.name, "format": FORMAT_VERSION, "is_draft": True}
        mark["number"] = last.number + 1 if last else 0
        optional = index_settings(model, engine) | (self._sharding_of(last.name) if last else {})
        mapping = {"_meta": {"hvsm": mark}, **document_mapping()}
        aliases: Json = {write_alias(name): {}, read_alias(name): {}}
        while True:
            derived = derived_mapping(model, engine, has_knn_plugin=KNN_SETTING in optional)
            mapping["properties"][DERIVED] = derived
            body = {"settings": optional | self._sharding, "mappings": mapping, "aliases": aliases}
            try:
                self.client.request("PUT", f"/{name}", body)
            except RefusedError as error:
                # A setting may need a newer version or a plugin. Serverless forbids excludes too.
                refused = {key for key in optional if f"index.{key}" in error.detail}
                if error.status == 400 and refused:
                    optional = {k: v for k, v in optional.items() if k not in refused}
                    continue
                if error.status == 400 and "excludes" in error.detail and mapping.pop("_source", 0):
                    continue
                if "resource_already_exists" not in error.detail:
                    raise
            return Generation(name, mapping)

    def changes_sharding(self, name: str) -> bool:
        """Whether other shards or replicas were asked for than the index `name` has."""
        return (
            bool(self._sharding) and not self._sharding.items() <= self._sharding_of(name).items()
        )

    def close_writes(self, generation: Generation) -> None:
        """From here an append fails, even one that is under way, and waits for the lock."""
        aliases: Json = self._aliases_of(generation) | {read_alias(generation.name): {}}
        try:
            # A swap that would have to leave an alias behind is refused before the work.
            self._act([_add(generation, *alias) for alias in aliases.items()])
        except RefusedError as error:
            if error.status != 403:
                raise
            raise StorageError(
                f"This user may not move the aliases {', '.join(aliases)} to a new copy of "
                f"{self.client.address}. Grant the privilege manage on each, or remove it."
            ) from None
        path = f"/{generation.name}/_alias/{write_alias(generation.name)}"
        self.client.request("DELETE", path, none_on=[404])

    def open_writes(self, generation: Generation) -> None:
        aliases = read_alias(generation.name), write_alias(generation.name)
        self._act([_add(generation, alias, {}) for alias in aliases])

    def promote(self, new: Generation, last: Generation | None) -> None:
        """The commit point. The last generation loses its aliases, so no reader stays on it."""
        self.client.request("PUT", f"/{new.name}/_settings", {"refresh_interval": None})
        mark = new.mark | {"is_draft": False}
        self.client.request("PUT", f"/{new.name}/_mapping", {"_meta": {"hvsm": mark}})
        aliases = self._aliases_of(last) if last else {}
        moved = {name: own for name, own in aliases.items() if not _PRIVATE.search(name)}
        # An alias can have one write index only, so two creators cannot both succeed.
        actions = [_add(new, *alias) for alias in (moved | {self.name: _ONLY}).items()]
        if last and aliases:
            actions.append({"remove": {"index": last.name, "aliases": list(aliases)}})
        try:
            self._act(actions)
        except StorageError:
            # The first of two attempts may have worked.
            if (now := self.find()) is None or now.name != new.name:
                raise

    def remove_drafts(self, drafts: list[Generation], current: Generation | None) -> None:
        """Fails as a whole if `current` has been replaced meanwhile, perhaps by one of them."""
        actions = [_add(current, self.name, _ONLY)] if current else []
        actions += [{"remove_index": {"index": draft.name}} for draft in drafts]
        try:
            self._act(actions)
        except RefusedError:
            if {draft.name for draft in drafts} & {own.name for own in self.generations()}:
                raise

    def remove_replaced(self, current: Generation) -> None:
        """A server refuses this during a snapshot, so it is tried again by later writes."""
        for generation in self.generations():
            if generation.number < current.number:
                try:
                    self.remove(generation)
                except RefusedError as error:
                    logging.getLogger("hvsm").warning(
                        "The replaced copy %s is still on the server; the next rebuild or recount "
                        "removes it. %s",
                        generation.name,
                        error,
                    )

    def remove(self, generation: Generation) -> None:
        self.client.request("DELETE", f"/{generation.name}", none_on=[404])

    def _aliases_of(self, generation: Generation) -> Json:
        """All of them: `_alias` would list only those that the user may see."""
        reply = self.client.request("GET", f"/{generation.name}?filter_path=*.aliases")
        aliases: Json = reply.get(generation.name, {}).get("aliases", {})
        return aliases

    def _act(self, actions: list[Json]) -> None:
        if actions:
            reply = self.client.request("POST", "/_aliases", {"actions": actions})
            if not reply.get("acknowledged"):
                raise StorageError(f"{self.client.address} did not confirm the write; check it.")

    def _sharding_of(self, name: str) -> dict[str, int]:
        (found,) = self.client.request("GET", f"/{name}/_settings").values()
        settings = found["settings"]["index"]
        return {key: int(settings[key]) for key in (_SHARDS, _REPLICAS) if key in settings}

    def _own(self, mappings: dict[str, Json]) -> list[Generation]:
        return [
            Generation(name, mapping)
            for name, mapping in mappings.items()
            if name.startswith((prefix_of(self.name), self.name + MARK))
            and is_generation_name(name)
            and mark_of(mapping, self.name)
        ]


def _add(generation: Generation, alias: str, options: Json) -> Json:
    return {"add": {"index": generation.name, "alias": alias, **options}}

"""Whether an index can be attached without harm to it. Nothing here writes."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from hvsm.errors import IndexExistsError, IndexNotFoundError, InputError
from hvsm.mappings.fields import DERIVED
from hvsm.mappings.schema import Json
from hvsm.stores.attached.changes import shards_of
from hvsm.stores.attached.columns import Columns, strings_at
from hvsm.stores.attached.mapping import label_fields, leaves, mark_in, path_of, short_name
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.searching import search

_SAMPLE = 200
_NO_UPDATES = [
    *(f"blocks.{block}" for block in ("write", "read_only", "read_only_allow_delete", "metadata")),
    "append_only.enabled",
]


def definitions_of(client: Client, only: str | None = None) -> dict[str, Json]:
    """The settings and mapping of each index behind the name, or of one, if all are suitable."""
    location = client.address
    path = f"{path_of(only or location.name)}?flat_settings=true"
    indexes: dict[str, Json] | None = client.request("GET", path, none_on=[404])
    if not indexes:
        raise IndexNotFoundError(f"There is no index or alias at {location}; check its name.")
    for name, index in indexes.items():
        if "hvsm" in index["mappings"].get("_meta", {}):
            raise IndexExistsError(f"hvsm created {location} itself, so it needs no attaching.")
        if reason := next(_obstacles(index, location.name), None):
            raise _refused(client, reason if name == location.name else f"in {name}, {reason}")
    return indexes


def sample_of(client: Client, indexes: dict[str, Json], columns: Columns) -> list[Json]:
    """The oldest documents, once they and the columns are found suitable."""
    try:
        shards_of(client)
    except RefusedError as error:
        if error.status != 410:
            raise
        raise _refused(client, "the server does not tell which documents changed") from None
    hits = _oldest(client, {"match_all": {}})
    # The server's own versions count a document's writes, which are fewer than its shard's.
    if any(hit["_version"] > hit["_seq_no"] + 1 for hit in hits):
        raise _refused(
            client,
            "its versions are set by another program, whose next write of a document would be "
            "rejected after hvsm's update",
        )
    mapped = {path: own for index in indexes.values() for path, own in leaves(index["mappings"])}
    for path in columns.paths:
        if path.partition(".")[0] != DERIVED and _is_column(client, path, hits, path in mapped):
            continue
        known = [name for name in mapped if name.partition(".")[0] != DERIVED and name != path]
        likely = get_close_matches(path, known, 1)
        raise InputError(
            f"The _source of {client.address} has no values at {path!r:.80}. "
            + (f"Did you mean {likely[0]!r}? " if likely else "")
            + f"Its fields are: {', '.join(known[:50]) or 'none'}."
        )
    return hits


def check_free(client: Client, field: str, columns: Columns) -> None:
    """Refuse to store labels or their confidence where the owner has data."""
    if not isinstance(field, str) or not re.fullmatch(r"[^\W_][\w-]*", field):
        raise InputError(
            f"Cannot store labels in {field!r:.80}; name a field by letters, digits, _ and -, such "
            "as suggested_label."
        )
    sample = _oldest(client, {"match_all": {}})
    for name in label_fields(field):
        if (
            name in (DERIVED, *(path.partition(".")[0] for path in columns.paths))
            or any(hit["_source"].get(name) is not None for hit in sample)
            or _oldest(client, {"exists": {"field": name}})
        ):
            raise InputError(
                f"The field {name} of {client.address} is in use, and hvsm would overwrite it; "
                "store the labels in a new field."
            )


def _obstacles(index: Json, name: str) -> Iterator[str]:
    settings = {key.removeprefix("index."): value for key, value in index["settings"].items()}
    source = index["mappings"].get("_source", {})
    if "data_stream" in index:
        yield "it is a data stream, whose documents are not meant to be updated"
    if settings.get("verified_before_close") == "true":
        yield "it is closed"
    for block in _NO_UPDATES:
        if settings.get(block) == "true":
            yield f"index.{block} is set, which blocks updates"
    mode = source.get("mode") or settings.get("mapping.source.mode", "stored")
    if (
        source.get("enabled") is False
        or source.get("includes")
        or source.get("excludes")
        or mode.lower() != "stored"
        or settings.get("mode") in ("logsdb", "time_series")
        or settings.get("derived_source.enabled") == "true"
    ):
        yield "it does not keep the full _source, so an update would lose or change values"
    owner = mark_in(index["mappings"])
    if owner is None and DERIVED in index["mappings"].get("properties", {}):
        yield f"it has a field of its own called {DERIVED}"
    if owner and owner != short_name(name):
        yield f"it is already attached under the name {owner}; use that name, or detach it"


def _is_column(client: Client, path: str, sample: list[Json], is_mapped: bool) -> bool:
    # A field that is only the target of copy_to has holders, and yet is not in _source.
    holders = _oldest(client, {"exists": {"field": path}}) if is_mapped else sample
    has_values = any(strings_at(hit["_source"], path) for hit in holders)
    return has_values or (is_mapped and not holders)


def _oldest(client: Client, query: Json) -> list[Json]:
    body = {
        "query": query,
        "size": _SAMPLE,
        "sort": ["_seq_no"],
        "version": True,
        "seq_no_primary_term": True,
        "_source": {"excludes": [DERIVED]},
    }
    path = f"{path_of(client.address.name)}/_search"
    hits: list[Json] = search(client, path, body)["hits"]["hits"]
    return hits


def _refused(client: Client, reason: str) -> InputError:
    return InputError(
        f"Cannot attach to {client.address}: {reason}. Nothing was changed. To work on a copy, "
        f"run: hvsm index {client.address} -i NEW_LOCATION"
    )

"""What hvsm adds to the owner's mapping, with a mark that says which attachment it belongs to."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from xxhash import xxh32_hexdigest

from hvsm.errors import InputError
from hvsm.mappings.fields import DERIVED
from hvsm.mappings.schema import Json, derived_mapping
from hvsm.model import Model
from hvsm.stores.server.client import Client, RefusedError

# In a document, this derived field is its attachment's `stamp`. In the mapping, it has the mark.
STAMP = "stamp"
_MARK, _DETACHED = "attached_as", "-"
_LONGEST_MARK = 50  # the engines' limit


def path_of(*indexes: str) -> str:
    return "/" + ",".join(quote(index, safe="") for index in indexes)


def derived_fields(client: Client, model: Model) -> Json:
    assert client.engine
    own = derived_mapping(model, client.engine)["properties"]
    return _marked(own, short_name(client.address.name))


def detached_fields() -> Json:
    return _marked({}, _DETACHED)


def label_fields(field: str) -> Json:
    """Where a stored label and its confidence go."""
    return {field: {"type": "keyword"}, f"{field}_confidence": {"type": "float"}}


def add_fields(client: Client, indexes: Iterable[str], fields: Json) -> None:
    """To all of the indexes, or to none."""
    try:
        client.request("PUT", f"{path_of(*indexes)}/_mapping", {"properties": fields})
    except RefusedError as error:
        if error.status != 400:
            raise
        raise InputError(
            f"The mapping of {client.address} cannot take hvsm's fields, and is unchanged. {error}"
        ) from None


def mark_in(mapping: Json) -> str | None:
    """The short name that it is attached as; "" once detached; None if it never was."""
    stamp = mapping.get("properties", {}).get(DERIVED, {}).get("properties", {}).get(STAMP, {})
    mark: str | None = stamp.get("meta", {}).get(_MARK)
    return "" if mark == _DETACHED else mark


def short_name(name: str) -> str:
    if len(name) <= _LONGEST_MARK:
        return name
    return f"{name[: _LONGEST_MARK - 11]}...{xxh32_hexdigest(name.encode())}"


def leaves(mapping: Json, prefix: str = "") -> Iterator[tuple[str, Json]]:
    """The path and mapping of each field that holds values."""
    for name, field in mapping.get("properties", {}).items():
        if "properties" in field:
            yield from leaves(field, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _marked(properties: Json, mark: str) -> Json:
    stamp = {"type": "long", "index": False, "meta": {_MARK: mark}}
    return {DERIVED: {"properties": properties | {STAMP: stamp}}}

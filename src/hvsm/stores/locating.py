"""From a location to its store."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from hvsm.errors import InputError
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.protocol import Store


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """How to reach a server. What is left out is read from HVSM_API_KEY, HVSM_USERNAME and so on.

    With a Cloud ID, the location is the index's name alone; one with a slash is still a folder.
    """

    api_key: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | os.PathLike[str] | None = None
    cloud_id: str | None = None


def is_url(location: str | os.PathLike[str]) -> bool:
    return isinstance(location, str) and bool(re.match(r"(?i)\s*https?://", location))


def cloud_id_for(location: str | os.PathLike[str], connection: Connection) -> str | None:
    if not isinstance(location, str) or re.search(r"[/\\]", location):
        return None
    return connection.cloud_id or os.environ.get("HVSM_CLOUD_ID")


def open_store(
    location: str | os.PathLike[str],
    connection: Connection,
    *,
    shards: int | None = None,
    replicas: int | None = None,
) -> Store:
    cloud_id = cloud_id_for(location, connection)
    if is_url(location) or cloud_id:
        from hvsm.stores.server import ServerStore

        connection = replace(connection, cloud_id=cloud_id)
        return ServerStore(os.fspath(location), connection, shards=shards, replicas=replicas)
    if not os.fspath(location) or re.search(r"^\w{2,}:/|:\d+/|:.*@", os.fspath(location)):
        raise InputError("The index must be a folder, or a URL such as http://localhost:9200/NAME.")
    if shards is not None or replicas is not None:
        raise InputError("Shards and replicas are for a server; leave them out for a folder.")
    return EmbeddedStore(Path(location).expanduser())

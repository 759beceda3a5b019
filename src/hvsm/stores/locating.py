"""From a location to its store."""

import os
import re
from pathlib import Path

from hvsm.errors import InputError
from hvsm.progress import Progress, silent
from hvsm.stores.connection import Connection
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.protocol import Store


def open_store(
    location: str | os.PathLike[str],
    connection: Connection,
    *,
    shards: int | None = None,
    replicas: int | None = None,
    progress: Progress = silent,
) -> Store:
    """For a server, this asks whether hvsm is attached to the index."""
    if connection.is_server(location):
        from hvsm.stores.attached.store import AttachedStore
        from hvsm.stores.server import ServerStore
        from hvsm.stores.server.client import Client

        client = Client.to(os.fspath(location), connection)
        attached = AttachedStore.find(client, progress)
        return attached or ServerStore(client, shards=shards, replicas=replicas)
    if not os.fspath(location) or re.search(r"^\w{2,}:/|:\d+/|:.*@", os.fspath(location)):
        raise InputError("The index must be a folder, or a URL such as http://localhost:9200/NAME.")
    if shards is not None or replicas is not None:
        raise InputError("Shards and replicas are for a server; leave them out for a folder.")
    return EmbeddedStore(Path(location).expanduser())

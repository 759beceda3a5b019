"""What hvsm would send to a server, for users who send it themselves."""

from typing import TYPE_CHECKING

from hvsm.errors import InputError
from hvsm.stores.protocol import Snapshot

if TYPE_CHECKING:
    from hvsm.stores.server import ServerSnapshot


def on_server(snapshot: Snapshot, what: str) -> "ServerSnapshot":
    from hvsm.stores.server import ServerSnapshot

    if not isinstance(snapshot, ServerSnapshot):
        raise InputError(f"Only an index on a server has {what}; this one is a folder.")
    return snapshot

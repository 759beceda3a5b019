"""The embedded store and the server store, behind one protocol."""

from hvsm.stores.locating import Connection, open_store

__all__ = ["Connection", "open_store"]

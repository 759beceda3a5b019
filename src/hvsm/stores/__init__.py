"""The stores, behind one protocol. `locating.open_store` chooses among them."""

from hvsm.stores.connection import Connection
from hvsm.stores.locating import open_store

__all__ = ["Connection", "open_store"]

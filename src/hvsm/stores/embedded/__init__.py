"""An index in a folder: immutable memory-mapped segments, and a manifest that is swapped."""

from hvsm.stores.embedded.store import EmbeddedStore

__all__ = ["EmbeddedStore"]

"""An index on Elasticsearch or OpenSearch: an alias over one generation, and a model beside it."""

from hvsm.stores.server.clauses import ServerRequest
from hvsm.stores.server.snapshot import ServerSnapshot
from hvsm.stores.server.source import read_index
from hvsm.stores.server.store import ServerStore

__all__ = ["ServerRequest", "ServerSnapshot", "ServerStore", "read_index"]

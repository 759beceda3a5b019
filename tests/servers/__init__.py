"""Real search servers for tests and benchmarks, and a proxy that injects faults."""

from tests.servers.engines import available_engines, elasticsearch, opensearch, start
from tests.servers.proxy import Proxy, Request
from tests.servers.server import RequestFailed, Server
from tests.servers.users import user_with

__all__ = [
    "Proxy",
    "Request",
    "RequestFailed",
    "Server",
    "available_engines",
    "elasticsearch",
    "opensearch",
    "start",
    "user_with",
]

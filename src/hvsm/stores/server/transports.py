"""One exchange with a server: over hvsm's own connections, or through the user's client."""

import json
import logging
import os
import re
import ssl
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

import orjson
from elastic_transport import (
    ApiError,
    HttpHeaders,
    NodeConfig,
    TlsError,
    TransportError,
    Urllib3HttpNode,
)

from hvsm.errors import InputError
from hvsm.mappings.fields import ELASTICSEARCH, OPENSEARCH
from hvsm.stores.connection import Connection
from hvsm.stores.server.address import Access, Address

TIMEOUT_SECONDS = 120.0
_CONNECTIONS = 64


class Reply(NamedTuple):
    status: int
    body: Any  # decoded JSON, or None
    engine: str  # which can be trusted only in a success


class NoReplyError(Exception):
    def __init__(self, cause: object, *, is_tls: bool) -> None:
        super().__init__(re.sub(r"^\w+\(host=.*?\): ", "", str(cause)))
        self.is_tls = is_tls


class Transport(Protocol):
    def send(self, method: str, path: str, content: bytes | None, subtype: str) -> Reply:
        """`subtype` is "json" or "x-ndjson". Raises NoReplyError."""

    def after_fork(self) -> None:
        """Give up the parent's sockets, on which this process would read the parent's replies."""

    def close(self) -> None: ...


_transports: WeakSet[Transport] = WeakSet()


def _after_fork() -> None:
    for transport in _transports:
        transport.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class OwnTransport:
    """It connects on first use. Redirects are not followed, so credentials go to one host."""

    def __init__(self, address: Address, access: Access) -> None:
        self._address, self._access = address, access
        self._node: Urllib3HttpNode | None = None
        _transports.add(self)

    def send(self, method: str, path: str, content: bytes | None, subtype: str) -> Reply:
        # Two threads may both connect at first; the spare pool is collected.
        node = self._node = self._node or self._connect()
        headers = HttpHeaders({"content-type": f"application/{subtype}"})
        try:
            meta, data = node.perform_request(method, path, content, headers, TIMEOUT_SECONDS)
        except TransportError as error:
            raise _no_reply(error) from None
        engine = ELASTICSEARCH if "x-elastic-product" in meta.headers else OPENSEARCH
        return Reply(meta.status, _decoded(data), engine)

    def after_fork(self) -> None:
        self._node = None

    def close(self) -> None:
        node, self._node = self._node, None
        if node:
            node.close()

    def _connect(self) -> Urllib3HttpNode:
        address, access = self._address, self._access
        headers = {"accept": "application/json", "user-agent": "hvsm"}
        if access.authorization:
            headers["authorization"] = access.authorization
            is_local = re.fullmatch(r"localhost|127(\.\d+){3}|::1", address.host)
            if address.scheme == "http" and not is_local:
                logging.getLogger("hvsm").warning(
                    "Credentials go to %s unencrypted; use https.", address.server
                )
        ca_file = access.ca_file if address.scheme == "https" else None
        if ca_file and not Path(ca_file).exists():
            raise InputError(f"The CA file {ca_file} does not exist; check its path.")
        try:
            config = NodeConfig(
                address.scheme,
                address.host,
                address.port,
                address.prefix,
                headers=headers,
                connections_per_node=_CONNECTIONS,
                ca_certs=ca_file,
            )
            node = Urllib3HttpNode(config)
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot connect to {address.server}: {error}.") from None
        if ca_file:
            # Python 3.13 is strict, and rejects the CA that Elasticsearch made before April 2025.
            pool: Any = node.pool
            pool.conn_kw["ssl_context"].verify_flags &= ~ssl.VERIFY_X509_STRICT
        return node


class _Elasticsearch:
    def __init__(self, client: Any) -> None:
        self._client = client.options(request_timeout=TIMEOUT_SECONDS)
        self.url: str = client.transport.node_pool.all()[0].base_url

    def send(self, method: str, path: str, content: bytes | None, subtype: str) -> Reply:
        # hvsm speaks version 8 of the API, whichever the client's own is. Version 9 takes that.
        media_type = "application/vnd.elasticsearch+{}; compatible-with=8".format
        headers = {"accept": media_type("json"), "content-type": media_type(subtype)}
        try:
            reply = self._client.perform_request(method, path, headers=headers, body=content)
        except ApiError as error:
            return Reply(error.meta.status, error.meta.status >= 300 and error.body, ELASTICSEARCH)
        except TransportError as error:
            raise _no_reply(error) from None
        return Reply(reply.meta.status, reply.body, ELASTICSEARCH)

    def after_fork(self) -> None:
        for node in self._client.transport.node_pool.all():
            node.__init__(node.config)  # A closed node does not open again.

    def close(self) -> None:
        """The client is its owner's to close."""


class _OpenSearch:
    def __init__(self, client: Any) -> None:
        self._transport = client.transport
        self.url: str = client.transport.get_connection().host

    def send(self, method: str, path: str, content: bytes | None, subtype: str) -> Reply:
        from opensearchpy import exceptions

        headers = {"content-type": f"application/{subtype}"}
        try:
            body = self._transport.perform_request(
                method, path, body=content, timeout=TIMEOUT_SECONDS, headers=headers
            )
        except exceptions.ConnectionError as error:
            raise NoReplyError(error.error, is_tls=isinstance(error, exceptions.SSLError)) from None
        except exceptions.TransportError as error:
            return Reply(int(error.status_code), error.info, OPENSEARCH)
        except exceptions.SerializationError:
            body = None
        return Reply(200, body, OPENSEARCH)

    def after_fork(self) -> None:
        self._transport.close()  # Its connections open again when they are used.

    def close(self) -> None:
        """The client is its owner's to close."""


def through_client(name: str, connection: Connection) -> tuple[Address, Transport]:
    """The way to the index `name` through `connection.client`."""
    client = connection.client
    # By name, since each major version of the clients is also published under a name of its own.
    kinds = {kind.__name__ for kind in type(client).__mro__}
    if not kinds & {"Elasticsearch", "OpenSearch"}:
        raise InputError(
            "client must be an elasticsearch.Elasticsearch or an opensearchpy.OpenSearch, not "
            f"{type(client).__name__}."
        )
    if connection != Connection(client=client):
        raise InputError("A client brings its own address and credentials; give no others with it.")
    if not name or re.search(r"[/\\]", name):
        raise InputError('With a client, the location is the name of the index, such as "news".')
    transport = _Elasticsearch(client) if "Elasticsearch" in kinds else _OpenSearch(client)
    _transports.add(transport)
    return replace(Address.of(f"{transport.url}/-"), name=name), transport


def _decoded(data: bytes) -> Any:
    # Servers keep half of a surrogate pair, as in a text that was cut short; orjson refuses it.
    for loads in (orjson.loads, json.loads):
        with suppress(ValueError):
            return loads(data)
    return None


def _no_reply(error: TransportError) -> NoReplyError:
    return NoReplyError((error.errors or [error])[0], is_tls=isinstance(error, TlsError))

"""JSON over HTTP to either engine, with back-off, and errors that a user can act on."""

import logging
import random
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from time import sleep
from typing import Any

import orjson
from elastic_transport import (
    HttpHeaders,
    NodeConfig,
    TlsError,
    TransportError,
    Urllib3HttpNode,
)

from hvsm.errors import InputError, StorageError
from hvsm.mappings.fields import ELASTICSEARCH, OPENSEARCH
from hvsm.stores.server.address import Access, Address

TIMEOUT_SECONDS = 120.0
PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
TRANSIENT = (408, 429, 502, 503, 504)
# A server that has never answered is more likely mistyped than restarting.
_FIRST_CONTACT_ATTEMPTS = 4
_CONNECTIONS = 64


class UnreachableError(StorageError):
    """No answer came, however often we asked."""


class RefusedError(StorageError):
    """The server answered with an error. `detail` is all that it said, for matching on."""

    def __init__(self, message: str, status: int, detail: str) -> None:
        super().__init__(message)
        self.status, self.detail = status, detail


def attempts() -> Iterator[int]:
    """Count from 1, with a longer pause before each repeat."""
    yield 1
    for number, pause in enumerate(PAUSES, 2):
        sleep(pause * random.uniform(0.75, 1.25))
        yield number


def json_line(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)


class Client:
    """Threads may share one. It connects on first use, and again after `close`.

    Any request may be sent twice, so callers make theirs safe to repeat. Redirects are not
    followed: credentials go to one host.
    """

    def __init__(self, address: Address, access: Access) -> None:
        self.address, self._access = address, access
        self.engine: str | None = None  # known from the first success
        self._node: Urllib3HttpNode | None = None
        self._has_answered = False
        self._connecting = threading.Lock()

    def request(
        self, method: str, path: str, body: Any = None, *, none_on: Collection[int] = ()
    ) -> Any:
        """The decoded reply, or None for a status in `none_on`. Bytes are sent as JSON Lines."""
        is_lines = isinstance(body, bytes)
        headers = HttpHeaders({"content-type": f"application/{'x-nd' if is_lines else ''}json"})
        content = body if is_lines or body is None else json_line(body)
        for attempt in attempts():
            try:
                meta, data = self._connected().perform_request(
                    method, path, content, headers, TIMEOUT_SECONDS
                )
            except TlsError as error:
                failure = self._unreachable(error)
                if not self._has_answered:
                    break
            except TransportError as error:
                failure = self._unreachable(error)
                if not self._has_answered and attempt == _FIRST_CONTACT_ATTEMPTS:
                    break
            else:
                self._has_answered = True
                reply = _decoded(data)
                if reply is not None and meta.status < 300:
                    is_elastic = "x-elastic-product" in meta.headers
                    self.engine = ELASTICSEARCH if is_elastic else OPENSEARCH
                    return reply
                if reply is not None and meta.status in none_on:
                    return None
                failure = self.refusal(meta.status, reply and reply.get("error", reply))
                if meta.status not in TRANSIENT:
                    break
        raise failure

    def refusal(self, status: int, error: Any) -> RefusedError:
        """The exception for an `error` object, of a whole reply or of one item in it."""
        server, detail = self.address.server, orjson.dumps(error).decode()
        if status == 401:
            problem = "refused the" if self._access.authorization else "asks for"
            message = (
                f"{server} {problem} credentials. Set HVSM_API_KEY, or HVSM_USERNAME and "
                "HVSM_PASSWORD."
            )
        elif status == 403 and (action := re.search(r"(indices|cluster):[\w/]+", detail)):
            message = (
                f"{server} does not let this user run {action[0]} for {self.address.name}. "
                "Grant the privileges that docs/elasticsearch.md lists."
            )
        elif error is None and status not in TRANSIENT:
            message = (
                f"{server} answered {status}, and not as Elasticsearch or OpenSearch would. Check "
                "the URL."
            )
        else:
            advice = " Try again when it is less busy." if status in TRANSIENT else ""
            message = f"{server} answered {status}: {self.reason(error)}.{advice}"
        return RefusedError(message, status, detail)

    def reason(self, error: Any) -> str:
        """An error's causes on one printable line."""
        text = "; ".join(dict.fromkeys(_causes(error))) or "no reason given"
        for secret in self._access.secrets:
            text = text.replace(secret, "***")
        return "".join(c if c.isprintable() else " " for c in text[:600]).rstrip(".")

    def close(self) -> None:
        with self._connecting:
            node, self._node = self._node, None
        if node:
            node.close()

    def _connected(self) -> Urllib3HttpNode:
        with self._connecting:
            self._node = self._node or self._connect()
            return self._node

    def _connect(self) -> Urllib3HttpNode:
        address, access = self.address, self._access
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
            return Urllib3HttpNode(
                NodeConfig(
                    address.scheme,
                    address.host,
                    address.port,
                    address.prefix,
                    headers=headers,
                    connections_per_node=_CONNECTIONS,
                    ca_certs=ca_file,
                )
            )
        except (ValueError, OSError) as error:
            raise InputError(f"Cannot connect to {address.server}: {error}.") from None

    def _unreachable(self, error: TransportError) -> StorageError:
        cause = self.reason(re.sub(r"^\w+\(host=.*?\): ", "", str((error.errors or [error])[0])))
        advice = "Check the URL, and that the server is running"
        if isinstance(error, TlsError):
            advice = "If it speaks https with a CA of its own, give that in HVSM_CA_FILE"
        return UnreachableError(f"Cannot reach {self.address.server}: {cause}. {advice}.")


def _decoded(data: bytes) -> dict[str, Any] | None:
    try:
        reply = orjson.loads(data)
    except orjson.JSONDecodeError:
        return None
    return reply if isinstance(reply, dict) else None


def _causes(error: Any) -> Iterator[str]:
    if isinstance(error, Mapping):
        if isinstance(error.get("reason"), str):
            yield error["reason"]
        for cause in (*error.get("root_cause", ())[:1], error.get("caused_by")):
            yield from _causes(cause)
    elif error:
        yield str(error)

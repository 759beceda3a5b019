"""JSON over HTTP to either engine, with back-off, and errors that a user can act on."""

import math
import random
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from time import sleep
from typing import Any

import orjson

from hvsm.errors import StorageError
from hvsm.stores.connection import Connection
from hvsm.stores.server.address import Access, Address
from hvsm.stores.server.transports import NoReplyError, OwnTransport, Transport, through_client

PAUSES = (0.1, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
TRANSIENT = (408, 429, 502, 503, 504)
# A server that has never answered is more likely mistyped than restarting.
_FIRST_CONTACT_ATTEMPTS = 4


class UnreachableError(StorageError):
    """No answer came, however often we asked."""


class RefusedError(StorageError):
    """The server answered with an error. `detail` is all that it said, for matching on."""

    def __init__(self, message: str, status: int = 0, detail: str = "") -> None:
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
    """Threads and forked processes may share one. It connects again after `close`.

    Any request may be sent twice, so callers make theirs safe to repeat.
    """

    def __init__(self, address: Address, transport: Transport, secrets: Sequence[str] = ()) -> None:
        self.address, self._transport, self._secrets = address, transport, secrets
        self.engine: str | None = None  # known from the first success
        self._has_answered = False
        self._most_bytes = math.inf  # in a request, as far as refusals have shown

    @classmethod
    def to(cls, location: str, connection: Connection) -> "Client":
        """For the index at `location`, with the credentials of `connection` or HVSM_*."""
        if connection.client is not None:
            return cls(*through_client(location, connection))
        address = Address.of(location, connection.cloud_id_for(location))
        return cls.with_access(address, Access.of(address, connection, "HVSM_"))

    @classmethod
    def with_access(cls, address: Address, access: Access) -> "Client":
        return cls(address, OwnTransport(address, access), access.secrets)

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        none_on: Collection[int] = (),
        once: bool = False,
    ) -> Any:
        """The decoded reply, or None for a status in `none_on`. Bytes are sent as JSON Lines."""
        subtype = "x-ndjson" if isinstance(body, bytes) else "json"
        content = body if isinstance(body, bytes) or body is None else json_line(body)
        for attempt in [1] if once else attempts():
            try:
                status, reply, engine = self._transport.send(method, path, content, subtype)
            except NoReplyError as error:
                failure: StorageError = self._unreachable(error)
                if not self._has_answered and (error.is_tls or attempt == _FIRST_CONTACT_ATTEMPTS):
                    break
                continue
            self._has_answered = True
            if not isinstance(reply, dict):
                failure = self.refusal(status, None)
            elif status < 300:
                self.engine = engine
                return reply
            elif status in none_on and (status != 404 or _is_from_engine(reply)):
                return None
            else:
                failure = self.refusal(status, reply["error"] if _has_causes(reply) else reply)
            if status not in TRANSIENT:
                break
        raise failure

    def send_in_parts(self, method: str, path: str, items: Sequence[bytes]) -> Iterator[Any]:
        """The replies to `items` of JSON Lines, in order, in as few requests as are let through.

        The refusal 413 is raised only for a single item: the first that has had no reply.
        """
        start = 0
        while start < len(items):
            stop, size = start + 1, len(items[start])
            while stop < len(items) and size + len(items[stop]) <= self._most_bytes:
                stop, size = stop + 1, size + len(items[stop])
            try:
                reply = self.request(method, path, b"".join(items[start:stop]))
            except RefusedError as error:
                if error.status != 413 or stop == start + 1:
                    raise
                self._most_bytes = size // 2
            else:
                yield reply
                start = stop

    def refusal(self, status: int, error: Any) -> RefusedError:
        """The exception for an `error` object, of a whole reply or of one item in it."""
        server, detail = self.address.server, orjson.dumps(error).decode()
        if status == 401:
            problem = "refused the" if self._secrets else "asks for"
            advice = "Check those of your client"
            if isinstance(self._transport, OwnTransport):
                advice = "Set HVSM_API_KEY, or HVSM_USERNAME and HVSM_PASSWORD"
            said = "" if error is None or "reason" in detail else f" ({self.reason(error)})"
            message = f"{server} {problem} credentials{said}. {advice}."
        elif status == 403 and (action := re.search(r"(indices|cluster):[\w/]+", detail)):
            message = (
                f"{server} does not let this user run {action[0]} for {self.address.name}. "
                "Grant the privileges that docs/connecting.md lists."
            )
        elif status == 413:
            message = (
                f"{server} refused a request as too large. Raise the limit of the proxy in front "
                "of it, or its http.max_content_length."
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
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return "".join(c if c.isprintable() else " " for c in text[:600]).rstrip(".")

    def close(self) -> None:
        self._transport.close()

    def _unreachable(self, error: NoReplyError) -> UnreachableError:
        advice = "Check the URL, and that the server is running"
        if error.is_tls and isinstance(self._transport, OwnTransport):
            advice = "If it speaks https with a CA of its own, give that in HVSM_CA_FILE"
        cause = self.reason(str(error))
        return UnreachableError(f"Cannot reach {self.address.server}: {cause}. {advice}.")


def _has_causes(reply: Mapping[str, Any]) -> bool:
    return isinstance(reply.get("error"), dict)


def _is_from_engine(reply: Mapping[str, Any]) -> bool:
    """A gateway's 404 means a wrong URL, and says nothing about an index or a document."""
    if _has_causes(reply):
        return "type" in reply["error"]
    return "_index" in reply or str(reply.get("error")).startswith("alias")


def _causes(error: Any) -> Iterator[str]:
    if isinstance(error, Mapping):
        # The engines give a reason; gateways give one of the others.
        for key in ("reason", "error", "message", "Message"):
            if isinstance(error.get(key), str):
                yield error[key]
        for cause in (*error.get("root_cause", ())[:1], error.get("caused_by")):
            yield from _causes(cause)
    elif error:
        yield str(error)

"""Who may call the service. It is checked before a request's body is read."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.types import ASGIApp, Receive, Scope, Send

from hvsm.errors import InputError
from hvsm.service.replies import failure

# They hold nothing of the index, and the page must load before it can ask for the key.
OPEN_PATHS = frozenset({"/", "/page.css", "/page.js", "/health", "/openapi.json"})

_NAME = r"[\w.-]+|\[[0-9a-f:.]+\]"
_HOST = re.compile(rf"({_NAME})(?::[0-9]{{1,5}})?")
_ORIGIN = re.compile(rf"https?://{_HOST.pattern}")
_KEY = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True, kw_only=True)
class Access:
    """`hosts` are further names that callers may use, and `origins` other sites' pages that may."""

    write: bool = False
    key: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.key is not None and not _KEY.fullmatch(self.key):
            raise InputError("The key must be ASCII without spaces, and not empty.")
        object.__setattr__(self, "hosts", _each(self.hosts, _NAME, "host", "search.example.com"))
        origins = _each(self.origins, _ORIGIN.pattern, "origin", "https://app.example.com")
        object.__setattr__(self, "origins", origins)


def _each(given: Sequence[str], pattern: str, what: str, example: str) -> tuple[str, ...]:
    names = tuple(name.lower().rstrip("/") for name in ([given] if type(given) is str else given))
    for name in names:
        if not re.fullmatch(pattern, name):
            raise InputError(f"Cannot allow the {what} {name!r:.80}; write it as {example}.")
    return names


def is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" if address is None else address.is_loopback


@lru_cache(64)
def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name.strip("[]"))
    except ValueError:
        return None


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        access, headers = self._access, dict(scope["headers"])
        host = headers.get(b"host", b"").decode("latin-1").lower()
        if not self._is_own(host):
            return failure(
                421, f"The service is not {host!r:.80}; start it with --allow-host to be so."
            )
        origin = headers.get(b"origin", b"").decode("latin-1").lower()
        if origin and origin not in access.origins and not self._is_own_page(origin, host):
            return failure(
                403, f"Pages of {origin!r:.80} may not call; start with --allow-origin to let them."
            )
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if access.key is not None and path not in OPEN_PATHS:
            scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(key, access.key.encode()):
                return failure(
                    401,
                    "Send the service's key in the header 'Authorization: Bearer KEY'.",
                    {"WWW-Authenticate": "Bearer"},
                )
        return None

    def _is_own(self, host: str) -> bool:
        """Any site can point a name of its own at this machine, and so reach it from a browser."""
        found = _HOST.fullmatch(host)
        if not found:
            return False
        name = found[1]
        is_address = self._access.key is not None and _address(name) is not None
        return is_address or is_loopback(name) or name in self._access.hosts

    def _is_own_page(self, origin: str, host: str) -> bool:
        """A proxy may have put its own address in the Host header."""
        site = origin.partition("://")[2]
        return site == host or site in self._access.hosts

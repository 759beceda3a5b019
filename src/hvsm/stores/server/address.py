"""Where a server is, and what lets us in. No message here repeats a URL: it may hold a password."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from hvsm.errors import InputError
from hvsm.stores.connection import Connection, is_url

_EXAMPLE = "such as http://localhost:9200/NAME"


@dataclass(frozen=True, slots=True)
class Address:
    """`prefix` is the path that a reverse proxy puts before the server's own."""

    scheme: str
    host: str
    port: int
    prefix: str
    name: str
    login: tuple[str, str] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, location: str, cloud_id: str | None = None) -> "Address":
        if cloud_id and not is_url(location):
            return cls("https", *_cloud_host(cloud_id), "", location)
        scheme, _, rest = location.strip().partition("://")
        # Split at the last @, so that a password may hold any character unescaped.
        user, _, rest = rest.rpartition("@")
        try:
            parts = urlsplit(f"//{rest}")
            port = parts.port or {"http": 80, "https": 443}[scheme.lower()]
        except (ValueError, KeyError):
            raise InputError(f"Cannot read the server's URL; give one {_EXAMPLE}.") from None
        prefix, _, name = parts.path.rstrip("/").rpartition("/")
        if not parts.hostname or not name or parts.query or parts.fragment:
            raise InputError(f"The URL must end with the name of an index, {_EXAMPLE}.")
        username, _, password = user.partition(":")
        login = (unquote(username), unquote(password)) if user else None
        return cls(scheme.lower(), parts.hostname, port, prefix, unquote(name), login)

    @property
    def server(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}{self.prefix}"

    def __str__(self) -> str:
        return f"{self.server}/{self.name}"


@dataclass(frozen=True, slots=True)
class Access:
    """`secrets` are what must be struck from anything that a server says."""

    authorization: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    ca_file: str | None

    @classmethod
    def of(cls, address: Address, connection: Connection, prefix: str) -> "Access":
        """From the URL, else `connection`, else the variables that start with `prefix`."""
        path = connection.ca_file or os.environ.get(f"{prefix}CA_FILE")
        ca_file = os.fspath(path) if path else None
        variables = [os.environ.get(prefix + name) for name in ("API_KEY", "USERNAME", "PASSWORD")]
        given = (connection.api_key, connection.username, connection.password)
        choices = filter(any, [(None, *(address.login or (None, None))), given, variables])
        api_key, username, password = next(choices, (None, None, None))
        if api_key:
            token = _base64(api_key.strip()) if ":" in api_key else api_key.strip()
            if not re.fullmatch(r"[\w+/=-]+", token, re.ASCII):
                raise InputError("The API key is neither Base64 nor ID:KEY; copy it again.")
            return cls(f"ApiKey {token}", (token, api_key), ca_file)
        if not (username or password):
            return cls(None, (), ca_file)
        # A name may come as an option, and its password from the environment.
        for _, other_name, other_password in choices:
            if not (username and other_name) or username == other_name:
                username, password = username or other_name, password or other_password
        if not (username and password):
            raise InputError("Give both a user name and a password: HVSM_USERNAME, HVSM_PASSWORD.")
        token = _base64(f"{username}:{password}")
        return cls(f"Basic {token}", (token, password), ca_file)


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


def _cloud_host(cloud_id: str) -> tuple[str, int]:
    from elastic_transport.client_utils import parse_cloud_id

    try:
        host = parse_cloud_id(cloud_id).es_address
    except ValueError:
        host = None
    if not host:
        raise InputError("Cannot read the Cloud ID; copy it again from the deployment's page.")
    return host

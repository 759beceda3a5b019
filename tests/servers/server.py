"""A running server, as a test sees it."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import urllib3

# The product's own variables, by the attribute of Server that fills each.
VARIABLES = {
    "username": "HVSM_USERNAME",
    "password": "HVSM_PASSWORD",
    "api_key": "HVSM_API_KEY",
    "ca_file": "HVSM_CA_FILE",
}


class RequestFailed(Exception):
    def __init__(self, request, status, body):
        super().__init__(f"{request} answered {status}: {body}")
        self.status = status
        self.body = body


@dataclass(frozen=True, kw_only=True)
class Server:
    url: str
    engine: str = ""  # "elasticsearch" or "opensearch"
    version: str = ""
    has_painless: bool = False
    ca_file: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    security_folder: Path | None = None  # set where `user_with` can add users

    @classmethod
    def from_environment(cls, environment):
        """The server at HVSM_TEST_URL."""
        access = {name: environment.get(variable) or None for name, variable in VARIABLES.items()}
        return cls(url=environment["HVSM_TEST_URL"].rstrip("/"), **access).identified()

    def identified(self):
        """This server, with what it says about itself filled in."""
        # Elastic's test build has no `GET /`: that endpoint is a module too.
        (node,) = self.request("GET", "/_nodes/_local/plugins")["nodes"].values()
        return replace(
            self,
            engine="elasticsearch" if "build_flavor" in node else "opensearch",
            version=node["version"],
            has_painless=any(module["name"] == "lang-painless" for module in node["modules"]),
        )

    @property
    def environment(self):
        """The variables that let hvsm in."""
        values = {variable: getattr(self, name) for name, variable in VARIABLES.items()}
        return {variable: value for variable, value in values.items() if value}

    def request(self, method, path, body=None):
        """Return the decoded reply, or raise RequestFailed. A list is sent as JSON Lines."""
        headers = {"Accept": "application/json"}
        if self.api_key:
            headers["Authorization"] = f"ApiKey {self.api_key}"
        elif self.username:
            credentials = f"{self.username}:{self.password}"
            headers |= urllib3.make_headers(basic_auth=credentials)
        if isinstance(body, list):
            headers["Content-Type"] = "application/x-ndjson"
            body = "".join(json.dumps(line) + "\n" for line in body).encode()
        elif body is not None:
            headers["Content-Type"] = "application/json"
            body = json.dumps(body).encode()
        reply = self.send(method, path, body, headers)
        decoded = reply.json() if reply.data else None
        if reply.status >= 400:
            raise RequestFailed(f"{method} {path}", reply.status, decoded)
        return decoded

    def send(self, method, path, body, headers):
        """Send bytes as they are, once, without adding credentials."""
        with urllib3.PoolManager(ca_certs=self.ca_file, retries=False, timeout=120) as pool:
            url = f"{self.url}/{path.removeprefix('/')}"
            return pool.request(method, url, body=body, headers=headers)

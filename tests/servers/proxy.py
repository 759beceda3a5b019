"""An HTTP proxy on loopback that injects faults between a client and a real server."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

# Headers that describe one connection or one encoding of the body.
_NOT_FORWARDED = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # with the query string
    headers: dict[str, str] = field(repr=False)  # names in lower case
    body: bytes

    def json(self):
        return json.loads(self.body)

    def json_lines(self):
        return [json.loads(line) for line in self.body.splitlines()]


@dataclass(kw_only=True)
class Rule:
    """What to do to the requests that match. The actions happen in the order of the fields."""

    method: str | None  # None matches any
    path: str  # a regular expression, searched for in the path and query string
    only_if: Callable[[Request], bool] | None = None
    skip: int = 0  # matching requests to let by first
    times: int | None = 1  # None is for ever

    before: Callable[[Request], Any] | None = None
    delay: float = 0  # seconds
    status: int | None = None  # answer with this, `body` and `headers` instead of forwarding
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    after: Callable[[Request], Any] | None = None  # the server has answered; the client waits
    rewrite: Callable[[Any], Any] | None = None  # returns a new JSON reply, or edits it in place
    drop: Literal["before", "after"] | None = None  # close without a reply, around forwarding

    applied: int = field(default=0, init=False)

    def claims(self, request):
        if self.method not in (None, request.method) or not re.search(self.path, request.path):
            return False
        if self.only_if and not self.only_if(request):
            return False
        if self.skip:
            self.skip -= 1
            return False
        if self.applied == self.times:
            return False
        self.applied += 1
        return True


class Proxy:
    """Plain HTTP in front of a Server. Credentials pass through as the client sent them.

    with Proxy(server) as proxy:
        rule = proxy.on("POST", "_bulk", status=429, times=2)
        ...  # use proxy.url, or proxy.location(server_location)
        assert rule.applied == 2
    """

    def __init__(self, server):
        self.server = server
        self.requests: list[Request] = []
        self._rules: list[Rule] = []
        self._errors: list[Exception] = []
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._listener = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._listener.proxy = self
        self.url = f"http://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()
        if self._errors:  # a hook that fails would otherwise pass for a dropped connection
            raise self._errors[0]

    def location(self, server_location):
        """The same index, reached through the proxy."""
        return self.url + server_location.removeprefix(self.server.url)

    def on(self, method, path, **options) -> Rule:
        """Add a Rule. Of the rules that a request matches, the first with turns left applies."""
        rule = Rule(method=method, path=path, **options)
        with self._lock:
            self._rules.append(rule)
        return rule

    def clear(self):
        """Forget the rules and the recorded requests."""
        with self._lock:
            self._rules.clear()
            self.requests.clear()

    def answer(self, request):
        """Return the status, headers and body for the client, or None to drop the connection."""
        with self._lock:
            self.requests.append(request)
            rule = next((rule for rule in self._rules if rule.claims(request)), None)
        try:
            return self._apply(rule or Rule(method=None, path=""), request)
        except Exception as error:
            self._errors.append(error)
            return None

    def _apply(self, rule, request):
        if rule.before:
            rule.before(request)
        if self._closing.wait(rule.delay) or rule.drop == "before":
            return None
        if rule.status:
            error = {"type": "injected_fault", "reason": "injected by the test proxy"}
            body = {"error": error, "status": rule.status} if rule.body is None else rule.body
            headers = {"Content-Type": "application/json"}
            if self.server.engine == "elasticsearch":
                headers["X-Elastic-Product"] = "Elasticsearch"
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            return rule.status, headers | rule.headers, data

        reply = self.server.send(
            request.method, request.path, request.body or None, _forwarded(request.headers)
        )
        if rule.after:
            rule.after(request)
        data = reply.data
        if rule.rewrite:
            original = reply.json()
            rewritten = rule.rewrite(original)
            data = json.dumps(original if rewritten is None else rewritten).encode()
        return None if rule.drop == "after" else (reply.status, _forwarded(reply.headers), data)


def _forwarded(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_FORWARDED}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client timed out or was killed
            super().handle()

    def relay(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        if "transfer-encoding" in headers:
            self.send_error(411, "The test proxy needs a Content-Length")
            return
        length = int(headers.get("content-length", 0))
        body = self.rfile.read(length)
        request = Request(self.command, self.path, headers, body)
        answer = self.server.proxy.answer(request) if len(body) == length else None
        if answer is None:
            self.close_connection = True
            return
        status, headers, data = answer
        self.send_response_only(status)
        for name, value in {**headers, "Content-Length": str(len(data))}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *arguments):
        pass

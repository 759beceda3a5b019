"""The test servers and the proxy do what other tests rely on."""

import os
from dataclasses import replace

import pytest
import urllib3

from tests.servers import Proxy, RequestFailed, user_with
from tests.servers.fixtures import temporary_location

pytest_plugins = ["tests.servers.fixtures"]


@pytest.fixture
def index(server, server_location):
    path = server_location.removeprefix(server.url)
    server.request("PUT", path)
    return path


@pytest.fixture
def client(server, proxy):
    return replace(server, url=proxy.url)


def test_a_location_is_usable_and_then_removed(server):
    with temporary_location(server) as location:
        name = location.rpartition("/")[2]
        assert os.environ.get("HVSM_PASSWORD") == server.password
        server.request("POST", f"/{name}-1/_bulk?refresh", [{"index": {}}, {"text": "wheat"}])
        assert server.request("GET", f"/{name}-1/_count?q=text:wheat")["count"] == 1
    assert server.request("GET", f"/{name}*") == {}


def test_has_painless_says_whether_scripts_run(server):
    languages = server.request("GET", "/_script_language")["language_contexts"]
    assert server.has_painless == ("painless" in [entry["language"] for entry in languages])


def test_a_secured_server_refuses_strangers(server):
    if not (server.password and server.ca_file):
        pytest.skip("this server has no password or no CA of its own")
    with pytest.raises(RequestFailed, match="401"):
        replace(server, password="wrong", api_key=None).request("GET", "/_cluster/health")
    with pytest.raises(urllib3.exceptions.SSLError):
        replace(server, ca_file=None).request("GET", "/_cluster/health")


def test_a_limited_user_has_only_the_role(server, index):
    if not server.security_folder:
        pytest.skip("users can be added only to the Elasticsearch that the tests start")
    reader = user_with(server, {"indices": [{"names": [index[1:]], "privileges": ["read"]}]})
    assert reader.request("GET", f"{index}/_count")["count"] == 0
    with pytest.raises(RequestFailed, match="403"):
        reader.request("PUT", f"{index}/_doc/1", {})


def test_rules_count_matching_requests(proxy, client):
    rule = proxy.on("GET", "_cluster/health", status=429, skip=1, times=2)

    def status(path):
        try:
            client.request("GET", path)
        except RequestFailed as failure:
            return failure.status
        return 200

    paths = ["/_cluster/health", "/_cat/nodes", *["/_cluster/health"] * 3]
    assert [status(path) for path in paths] == [200, 200, 429, 429, 200]
    assert rule.applied == 2
    assert [request.path for request in proxy.requests] == paths


@pytest.mark.parametrize(("drop", "stored"), [("before", 0), ("after", 1)])
def test_a_dropped_write_lands_only_if_it_was_forwarded(index, proxy, client, drop, stored):
    proxy.on("PUT", "_doc", drop=drop)
    with pytest.raises(urllib3.exceptions.ProtocolError):
        client.request("PUT", f"{index}/_doc/a%2Fb?refresh", {"text": "wheat"})
    assert client.request("GET", f"{index}/_count")["count"] == stored


def test_hooks_surround_the_request_and_replies_can_be_rewritten(server, index, proxy, client):
    counts = []

    def count(request):
        counts.append(server.request("GET", f"{index}/_count")["count"])

    proxy.on("PUT", "_doc", before=count, after=count, rewrite=lambda reply: reply.update(extra=1))
    reply = client.request("PUT", f"{index}/_doc/1?refresh", {"text": "wheat"})
    assert (counts, reply["result"], reply["extra"]) == ([0, 1], "created", 1)
    assert proxy.requests[0].json() == {"text": "wheat"}


def test_a_delay_makes_the_client_time_out(proxy):
    proxy.on(None, "", delay=60)
    with pytest.raises(urllib3.exceptions.ReadTimeoutError):
        urllib3.request("GET", proxy.url, timeout=0.2, retries=False)


def test_a_failing_hook_fails_the_test(server):
    def request_through_broken_hook():
        with Proxy(server) as proxy:
            proxy.on(None, "", before=lambda request: 1 / 0)
            with pytest.raises(urllib3.exceptions.ProtocolError):
                urllib3.request("GET", proxy.url, retries=False)

    with pytest.raises(ZeroDivisionError):
        request_through_broken_hook()

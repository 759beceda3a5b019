"""The JSON API, called in this process."""

import json

import pytest
from pydantic import TypeAdapter
from starlette.testclient import TestClient

from hvsm import Document
from hvsm.errors import InputError
from hvsm.service import Access, bodies, create_app
from hvsm.service.operations import OPERATIONS
from tests.cli.conftest import cli  # noqa: F401
from tests.samples import build, ids


def client_of(index, **access):
    app = create_app(index, Access(**access))
    return TestClient(app, "http://localhost:8000", raise_server_exceptions=False)


@pytest.fixture(scope="module")
def client(articles):
    return client_of(articles)


def answer(response):
    """The reply, checked against the shape that OpenAPI promises."""
    assert response.status_code == 200, response.text
    called = response.request.method, response.request.url.path
    (shape,) = (o.shape for o in OPERATIONS if (o.method, o.path) == called)
    TypeAdapter(shape).validate_json(response.content, extra="forbid")
    return response.json()


def refusal(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ({"text": "wheat harvest"}, ["search", "wheat harvest"]),
        ({"text": "whaet", "k": None}, ["search", "whaet"]),
        (
            {"text": "wheat", "k": 1, "offset": 1, "where": "year>2000", "explain": True},
            ["search", "wheat", "-k", 1, "--offset", 1, "--where", "year>2000", "--explain"],
        ),
        (
            {"text": "wheat -drought", "plain": True, "expand": True, "alpha": {"noun": 1}},
            ["search", "wheat -drought", "--plain", "--expand", "--alpha", "noun=1"],
        ),
        ({"text": "rain", "measure": "dot"}, ["similar", "rain", "--measure", "dot"]),
        ({"id": "farming-1", "min_score": 0.05}, ["similar", "--id=farming-1", "--min-score=0.05"]),
        ({"text": "the team won", "k": 3}, ["classify", "the team won", "-k", 3]),
        ({"text": "The wheat harvest fell"}, ["keywords", "The wheat harvest fell"]),
        ({"label": "sport", "k": 3}, ["keywords", "--label", "sport", "-k", 3]),
    ],
)
def test_a_reply_is_the_commands_line(client, articles, cli, body, command):  # noqa: F811
    printed = cli(*command, "-i", articles.store.location, "-f", "jsonl").records
    assert [answer(client.post(f"/{command[0]}", json=body))] == printed


@pytest.mark.parametrize("job", ["search", "similar", "classify", "keywords"])
def test_many_texts_give_a_list(client, articles, cli, job):  # noqa: F811
    texts = ["wheat harvest", "the team won"]
    rows = "".join(json.dumps({"id": str(n), "text": t}) + "\n" for n, t in enumerate(texts, 1))
    command = [job, "--queries", "-", "-i", articles.store.location, "-f", "jsonl"]
    assert (
        answer(client.post(f"/{job}", json={"texts": texts})) == cli(*command, stdin=rows).records
    )
    assert answer(client.post(f"/{job}", json={"texts": []})) == []


def test_highlights_point_into_the_text_and_the_snippet(client):
    body = {"text": "drought", "with_text": True}
    hit = answer(client.post("/search", json=body))["hits"][0]
    assert {hit["text"][a:b] for a, b in hit["highlights"]} == {"drought"}
    assert {hit["snippet"][a:b] for a, b in hit["snippet_highlights"]} == {"drought"}


def test_writes_and_reads_in_every_store(location):
    with build(location, []) as index:
        client = client_of(index, write=True)
        new = [{"id": "a", "text": "red wheat", "labels": ["x"], "metadata": {"n": 1}}]
        other = {"text": "oats", "label": "y"}
        assert answer(client.put("/documents", json=[*new, other]))["added"] == 2
        assert index.get("a") == Document(**new[0])
        found = answer(client.post("/search", json={"text": "wheat", "where": {"n": 1}}))
        assert [hit["id"] for hit in found["hits"]] == ["a"]
        clause = client.post("/request", json={"job": "search", "text": "wheat"})
        if location.startswith("http"):
            own = index.request("search", "wheat")
            assert (answer(clause)["index"], answer(clause)["query"]) == (own.index, own.query)
        else:
            assert "server" in refusal(clause, 400)
        bad = [{"id": "b", "text": "barley"}, {"text": "rye", "labels": [""]}]
        assert "Document 2 of the body" in refusal(client.put("/documents", json=bad), 400)
        deleted = answer(client.request("DELETE", "/documents", json=["a", "b"]))
        assert (deleted["deleted"], deleted["missing"]) == (1, ["b"])
        assert answer(client.get("/info"))["documents"] == 1


def test_it_is_read_only_unless_told_otherwise(client, articles):
    assert "--write" in refusal(client.put("/documents", json=[{"text": "x"}]), 403)
    assert "--write" in refusal(client.request("DELETE", "/documents", json=["farming-1"]), 403)
    assert "farming-1" in ids(articles.export())


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/search", "{", "Invalid JSON"),
        ("/search", b"\xff", "Invalid JSON"),
        ("/search", '{"text": "\\ud800"}', "Invalid JSON"),
        ("/search", "[" * 100_000, "Invalid JSON"),
        ("/search", [], "should be an object"),
        ("/search", {}, "exactly one of text and texts"),
        ("/similar", {"text": "a", "id": "b"}, "exactly one of text, texts and id"),
        ("/search", {"text": 5}, "text: Input should be a valid string"),
        ("/search", {"text": "a", "k": True}, "k: Input should be a valid integer"),
        ("/search", {"text": "a", "k": 0}, "k must be a whole number"),
        ("/search", {"text": "a", "where": ""}, "FIELD=VALUE"),
        ("/search", {"text": "a", "where": 5}, "where"),
        ("/search", {"text": "a", "where": "yaer!=1"}, "Did you mean 'year'"),
        ("/search", {"text": "a", "alpha": {"nuon": 1}}, "nuon"),
        ("/search", {"text": "a", "filter": {"match_all": {}}}, "no raw filter"),
        ("/search", {"queries": "examples/articles.jsonl"}, "queries is not a known key"),
        ("/search", {"texts": ["a"] * 1001}, "at most 1000"),
        ("/search", {"texts": ["a"] * 1000, "k": 101}, "100,000 results"),
        ("/similar", {"id": "absent"}, "'absent'"),
        ("/request", {"job": "search", "text": "a", "filter": {}}, "no raw filter"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_a_message(client, path, body, message):
    content = body if isinstance(body, str | bytes) else json.dumps(body)
    assert message in refusal(client.post(path, content=content), 400)


def test_other_failures_are_json_too(client, articles, monkeypatch):
    assert "/openapi.json" in refusal(client.get("/index.hvsm"), 404)
    assert "GET" in refusal(client.get("/search"), 405)
    monkeypatch.setattr(articles, "info", lambda: {}["a secret"])
    assert "secret" not in refusal(client.get("/info"), 500)


def test_a_body_is_limited_whether_or_not_it_says_its_length(client, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 1 << 20)
    assert "1 MB" in refusal(client.post("/search", content=b" " * (2 << 20)), 413)
    assert "1 MB" in refusal(client.post("/search", content=iter([b" " * (1 << 20)] * 2)), 413)


def test_health_follows_the_index(tmp_path):
    index = build(tmp_path / "gone.hvsm", [])
    client = client_of(index)
    assert answer(client.get("/health")) == {"status": "ok"}
    index.drop()
    assert "gone" not in refusal(client.get("/health"), 503)
    assert "gone" in refusal(client.post("/search", json={"text": "wheat"}), 503)


def test_the_key_guards_all_that_comes_from_the_index(articles):
    client = client_of(articles, key="s3cret", write=True)
    paths = client.get("/openapi.json").json()["paths"]
    for operation in (o for o in OPERATIONS if o.path != "/health"):
        assert paths[operation.path][operation.method.lower()]["security"]
        for headers in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "s3cret"}):
            response = client.request(operation.method, operation.path, headers=headers)
            assert "s3cre" not in refusal(response, 401)
    assert answer(client.get("/info", headers={"Authorization": "bearer s3cret"}))["documents"]
    assert client.get("/health").status_code == client.get("/").status_code == 200
    assert client.get("/health", headers={"Host": "192.0.2.7:80"}).status_code == 200
    assert "s3cret" not in repr(Access(key="s3cret"))


def test_only_the_services_own_names_are_answered(articles):
    client = client_of(articles, hosts=["Search.example"])
    for host in ("localhost", "127.0.0.1:1", "[::1]:8000", "search.EXAMPLE:443"):
        assert client.get("/info", headers={"Host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "192.0.2.7", "localhost@x", ""):
        assert "--allow-host" in refusal(client.get("/info", headers={"Host": host}), 421)


def test_other_sites_pages_may_call_only_if_named(client, articles):
    site = {"Origin": "https://app.example"}
    asking = site | {"Access-Control-Request-Method": "POST"}
    for response in (client.get("/info", headers=site), client.options("/search", headers=asking)):
        assert "--allow-origin" in refusal(response, 403)
        assert not any(name.startswith("access-control") for name in response.headers)
    assert client.get("/info", headers={"Origin": "http://localhost:8000"}).status_code == 200

    shared = client_of(articles, origins=["https://app.example/"], key="k")
    asking["Access-Control-Request-Headers"] = "authorization, content-type"
    allowed = shared.options("/search", headers=asking)
    assert allowed.status_code == 200
    assert allowed.headers["access-control-allow-origin"] == site["Origin"]
    assert shared.get("/health", headers={"Origin": "https://other.example"}).status_code == 403


@pytest.mark.parametrize("access", [{"key": ""}, {"origins": ["*"]}, {"hosts": ["http://a"]}])
def test_access_that_cannot_be_meant_is_refused(access):
    with pytest.raises(InputError):
        Access(**access)


def test_openapi_describes_every_path_and_its_references_resolve(client):
    response = client.get("/openapi.json")
    described = response.json()
    assert {(m.upper(), path) for path, methods in described["paths"].items() for m in methods} == {
        (operation.method, operation.path) for operation in OPERATIONS
    }
    named = {part.partition('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert named == set(described["components"]["schemas"])

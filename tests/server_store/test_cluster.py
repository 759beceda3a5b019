"""Living beside other indexes, and inside the user's own queries."""

import json
from fnmatch import fnmatch

import pytest

from hvsm import Document, Index
from hvsm.errors import IndexExistsError, IndexNotFoundError, InputError, StorageError
from hvsm.stores.server import read_index, searching
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids
from tests.servers.users import user_with


def name_of(location):
    return location.rpartition("/")[2]


@pytest.fixture
def foreign(server, server_location):
    """The location of someone else's index, on three shards."""
    name = f"{name_of(server_location)}-posts"
    server.request("PUT", f"/{name}", {"settings": {"number_of_shards": 3}})
    lines = []
    for article in ARTICLES:
        source = {"post": {"body": article.text}, "topic": article.labels[0], **article.metadata}
        lines += [{"index": {"_id": article.id}}, source]
    server.request("POST", f"/{name}/_bulk?refresh=true", lines)
    return f"{server.url}/{name}"


def test_the_command_line_from_index_to_drop(server, server_location, hvsm, indexes, monkeypatch):
    def run(*arguments):
        return json.loads(hvsm(*arguments, "--format", "jsonl").stdout)

    monkeypatch.setenv("HVSM_INDEX", server_location)
    assert run("index", ARTICLES_PATH, "--shards", 2, "--vectors", "none")["added"] == len(ARTICLES)
    options = ["--filter", '{"range": {"fields.number.year": {"gte": 2022}}}', "--offset", 1]
    hits = run("search", "wheat record bank", *options)["hits"]
    assert hits
    assert all(hit["metadata"]["year"] >= 2022 for hit in hits)
    shown = hvsm("search", "wheat record bank", *options, "--show-request")
    sent = server.request(*shown.stderr.split(), json.loads(shown.stdout))["hits"]["hits"]
    assert [hit["_id"] for hit in sent] == [hit["id"] for hit in hits]
    assert [hit["_score"] for hit in sent] == pytest.approx([hit["score"] for hit in hits])

    assert "farming" in hvsm("classify", "The wheat harvest was late.").stdout
    assert "farming" in hvsm("similar", "--id", "farming-1", "--explain").stdout
    assert run("delete", "farming-1")["deleted"] == 1
    assert len(hvsm("export").stdout.splitlines()) == len(ARTICLES) - 1

    terms = json.loads(hvsm("info", "--mapping", "--check").stdout)["properties"]["hvsm"]
    kind = "sparse_vector" if server.engine == "elasticsearch" else "rank_features"
    assert terms["properties"]["terms"]["properties"]["noun"] == {"type": kind}
    hvsm("drop", stdin="n\n", status=1)
    assert len(indexes(server_location)) == 2
    hvsm("drop", stdin="y\n")
    assert indexes(server_location) == []


@pytest.mark.parametrize("job", ["search", "similar", "classify"])
def test_the_clause_goes_into_the_users_own_query_and_aggregations(server, articles, job):
    text = "The bank and the team set a record."
    with Index.open(articles) as index:
        request, answer = index.request(job, text), getattr(index, job)(text, 99)
    hits = [h for h in getattr(answer, "neighbors", answer) if h.labels != ("sport",)]
    body = {
        "query": {"bool": {"must": request.query, "must_not": {"term": {"labels": "sport"}}}},
        "aggs": {"labels": {"terms": {"field": "labels"}}},
        "size": 99,
    }
    reply = server.request("POST", f"/{request.index}/_search", body)
    scores = {hit["_id"]: hit["_score"] for hit in reply["hits"]["hits"]}
    within = 2e-3 if job == "search" else 0.3
    assert scores == pytest.approx({hit.id: hit.score for hit in hits}, rel=within)
    assert request.note is None if job == "search" else "estimate" in request.note
    buckets = reply["aggregations"]["labels"]["buckets"]
    assert {bucket["key"] for bucket in buckets} == {hit.labels[0] for hit in hits}


def test_a_filter_that_the_server_refuses_is_the_users_to_mend(articles):
    with Index.open(articles) as index, pytest.raises(InputError, match=r"filter.*trem"):
        index.search("wheat", filter={"trem": {"labels": "sport"}})


def test_text_can_be_searched_and_highlighted_and_features_can_be_read(server, articles):
    with Index.open(articles) as index:
        clause = index.request("search", "wheat harvests").query
    assert "wheat harvest" in json.dumps(clause)
    query = {"bool": {"must": {"match_phrase": {"text": "wheat harvest"}}, "should": clause}}
    body = {"query": query, "highlight": {"fields": {"text": {}}}}
    (hit,) = server.request("POST", f"/{name_of(articles)}/_search", body)["hits"]["hits"]
    assert "<em>Wheat" in hit["highlight"]["text"][0]
    assert hit["_source"].keys() == {"text", "labels", "metadata"}


def test_a_filter_takes_the_users_own_field_names_or_refuses(server_location):
    documents = [
        Document(id=name, text="wheat", metadata={"tenant": name, "year": year, "day": day})
        for name, year, day in (("a", 2020, "1969-12-31"), ("b", 2021, "1969-12-31T23:59:59Z"))
    ]
    with build(server_location, documents, vectors="none") as index:
        for clause in (
            {"term": {"tenant": "a"}},
            {"term": {"tenant.keyword": {"value": "a"}}},
            {"terms": {"metadata.tenant": ["a", "c"]}},
            {"prefix": {"tenant": "a"}},
            {"match": {"year": 2020}},
            {"range": {"year": {"gt": 2000, "lt": 2021}}},
            {"range": {"day": {"lt": "1969-12-31T12:00:00Z"}}},
            {"query_string": {"query": "fields.keyword.tenant:a"}},
        ):
            assert ids(index.search("wheat", filter=clause)) == ["a"], clause
            assert ids(index.search("wheat", filter={"bool": {"must_not": [clause]}})) == ["b"]
        for clause, message in (
            ({"term": {"tenat": "a"}}, "'tenat', which no document has"),
            ({"exists": {"field": "fields.keyword.tenat"}}, "which no document has"),
            ({"query_string": {"query": "tenant:a"}}, r"fields\.KIND\.tenant"),
            ({"multi_match": {"query": "a", "fields": ["tenant^2"]}}, r"fields\.KIND\.tenant"),
            ({"range": {"day": {"gte": "now-1d"}}}, r"fields\.KIND\.day"),
        ):
            with pytest.raises(InputError, match=message):
                index.search("wheat", filter={"bool": {"must_not": clause}})


def test_a_name_that_a_template_takes_for_data_streams_will_do(server, server_location):
    name = f"logs-{name_of(server_location)}"
    with build(f"{server.url}/{name}", ARTICLES[:3], vectors="none") as index:
        made = list(server.request("GET", f"/*{name}*/_alias"))
        assert index.search("wheat")
        index.drop()
    assert len(made) == 2
    assert not any(fnmatch(own, "logs-*-*") for own in made)


def test_an_alias_that_the_user_may_not_move_is_not_lost(server, server_location):
    if not server.security_folder:
        pytest.skip("this server cannot be given users")
    name = name_of(server_location)
    role = {"names": [name, f"{name}.hvsm-*"], "privileges": ["read", "write", "manage"]}
    user = user_with(server, {"indices": [role]})
    with build(server_location, ARTICLES[:3], vectors="none") as index:
        server.request("PUT", f"/{index.info()['generation']}/_alias/{name}-theirs")
    with Index.open(server_location, username=user.username, password=user.password) as index:
        with pytest.raises(StorageError, match=f"{name}-theirs"):
            index.rebuild()
        index.add(ARTICLES[3:4])
    assert server.request("GET", f"/{name}-theirs/_count")["count"] == 4


def test_shards_replicas_and_aliases_outlive_a_rebuild(server, server_location, proxy, hvsm):
    def layout():
        (found,) = server.request("GET", f"/{name}-mine/_settings").values()
        return [found["settings"]["index"][f"number_of_{part}"] for part in ("shards", "replicas")]

    name = name_of(server_location)
    with Index.create(proxy.location(server_location)):
        assert not any(b"number_of_" in request.body for request in proxy.requests)
    with Index.open(server_location) as index:
        index.add(ARTICLES)
        server.request("PUT", f"/{index.info()['generation']}/_alias/{name}-mine")
        server.request("PUT", f"/{name}/_settings", {"number_of_replicas": 2})
        hvsm("index", "-", "-i", server_location, "--shards", 2, stdin='{"text": "oats"}')
        assert layout() == ["2", "2"]
        assert index.rebuild().documents == len(ARTICLES) + 1
        assert layout() == ["2", "2"]


def test_a_server_that_keeps_all_of_source_will_do(server_location, proxy):
    refusal = {"error": {"reason": "Parameter [excludes] is not allowed in source"}}
    proxy.on("PUT", "", status=400, body=refusal, times=None, only_if=lambda r: b"ludes" in r.body)
    refusal = {"error": {"reason": "Settings [index.number_of_shards] are not available"}}
    proxy.on("PUT", "", status=400, body=refusal, times=None, only_if=lambda r: b"_shar" in r.body)
    with build(proxy.location(server_location), ARTICLES[:3]) as index:
        assert "_source" not in index.info(mapping=True)["mapping"]
        assert index.similar(ARTICLES[0].text)[0].document == ARTICLES[0]
    searches = [line for r in proxy.requests if "_msearch" in r.path for line in r.json_lines()]
    assert all("_source" in s or "stored_fields" in s for s in searches if s.get("size"))


def test_an_index_that_hvsm_did_not_create_is_left_alone(server, foreign, proxy, hvsm):
    location = proxy.location(foreign)
    with pytest.raises(IndexExistsError, match="leaves it alone"):
        Index.create(location)
    with pytest.raises(IndexNotFoundError, match="attach"):
        Index.open(location)
    hvsm("drop", "--yes", "-i", location, status=1)
    assert {request.method for request in proxy.requests} == {"GET"}


def test_names_like_hvsms_own_do_not_make_an_index_its_own(server, server_location, indexes):
    lookalike = f"{name_of(server_location)}.hvsm-0123456789ab"
    server.request("PUT", f"/{lookalike}")
    with Index.create(server_location) as index:
        index.drop()
    assert indexes(server_location) == [lookalike]
    server.request("PUT", f"/{name_of(server_location)}.hvsm-model")
    with pytest.raises(IndexExistsError, match="leaves it alone"):
        Index.create(server_location)


@pytest.mark.parametrize("name", ["*", "a,b", "_all", "News", "a%2Fb", "a.hvsm-model", "-a"])
def test_a_name_cannot_stand_for_other_indexes(proxy, name):
    with pytest.raises(InputError, match="name"):
        Index.create(f"{proxy.url}/{name}")
    assert proxy.requests == []


def test_a_source_is_read_as_of_one_moment_and_never_written(server, foreign, proxy, monkeypatch):
    monkeypatch.setattr(searching, "PAGE_HITS", 5)
    documents = read_index(
        proxy.location(foreign),
        destination=proxy.location(foreign),
        text_columns=["post.body"],
        label_column="topic",
    )
    first = next(documents)
    server.request("PUT", f"/{name_of(foreign)}/_doc/late?refresh=true", {"post": {"body": "x"}})
    assert sorted([first, *documents], key=lambda d: d.id) == sorted(ARTICLES, key=lambda d: d.id)
    endpoints = {request.path.partition("?")[0].rpartition("/")[2] for request in proxy.requests}
    assert endpoints <= {"_count", "_search", "_pit", "point_in_time"}
    assert proxy.requests[-1].method == "DELETE"


def test_a_source_query_narrows_and_keeps_in_sync(foreign, server_location, hvsm):
    command = ["index", foreign, "-i", server_location, "--text-column", "post.body"]
    hvsm(*command, "--source-query", '{"range": {"year": {"lt": 2022}}}')
    with Index.open(server_location) as index:
        assert set(ids(index.export())) == {a.id for a in ARTICLES if a.metadata["year"] < 2022}
        hvsm(*command, "--source-query", '{"range": {"year": {"gte": 2021}}}')
        assert len(index) == len(ARTICLES)


def test_a_missing_source_or_a_bad_source_query_is_named(foreign):
    with pytest.raises(InputError, match="no such index"):
        list(read_index(foreign + "x", destination=foreign))
    with pytest.raises(InputError, match="source query"):
        list(read_index(foreign, destination=foreign, source_query={"trem": {}}))


def test_an_hvsm_index_is_a_source_too(articles):
    assert sorted(read_index(articles, destination=articles), key=lambda d: d.id) == sorted(
        ARTICLES, key=lambda d: d.id
    )

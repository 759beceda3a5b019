"""Faults, injected by a proxy in front of a real server."""

import socket
import tracemalloc
from itertools import islice

import pytest

from hvsm import Document, Index
from hvsm.errors import DamagedIndexError, StorageError
from hvsm.indexer import writing
from hvsm.stores.server import bulk, client
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids

pytestmark = pytest.mark.usefixtures("impatient")

DOCUMENT_BULK = r"hvsm-[0-9a-f]{12}-writes/_bulk"
BUSY = {"type": "es_rejected_execution_exception", "reason": "the queue is full"}


@pytest.mark.parametrize(
    "fault", [{"status": 429}, {"status": 503}, {"drop": "before"}, {"drop": "after"}], ids=str
)
def test_a_search_outlasts_passing_faults(articles, proxy, fault):
    with Index.open(proxy.location(articles)) as index:
        expected, rule = index.search("wheat"), proxy.on("POST", "_msearch", times=3, **fault)
        assert index.search("wheat") == expected
    assert rule.applied == 3


def test_a_request_that_times_out_is_sent_again(articles, proxy, monkeypatch):
    with Index.open(proxy.location(articles)) as index:
        expected = index.search("wheat")
        monkeypatch.setattr("hvsm.stores.server.transports.TIMEOUT_SECONDS", 1.0)
        proxy.on("POST", "_msearch", delay=600)
        assert index.search("wheat") == expected


def test_pauses_grow_and_then_the_fault_is_an_error(articles, proxy, monkeypatch):
    pauses = []
    with Index.open(proxy.location(articles)) as index, monkeypatch.context() as patch:
        patch.setattr(client, "PAUSES", (1, 2, 4))
        patch.setattr(client, "sleep", pauses.append)
        rule = proxy.on("POST", "_msearch", status=429, times=None)
        with pytest.raises(StorageError, match=r"429.*less busy"):
            index.search("wheat")
    assert pauses == pytest.approx([1, 2, 4], rel=0.25)
    assert rule.applied == 4


def test_every_request_of_a_write_may_lose_its_reply(server_location, proxy, indexes):
    seen = set()

    def is_new(request):
        is_new = (request.method, request.path, request.body) not in seen
        seen.add((request.method, request.path, request.body))
        return is_new

    rule = proxy.on(None, "", drop="after", times=None, only_if=is_new)
    with build(proxy.location(server_location)) as index:
        assert index.delete([ARTICLES[0].id]).deleted == 1
        index.rebuild()
        assert sorted(ids(index.export())) == sorted(ids(ARTICLES[1:]))
    assert rule.applied > 30
    assert len(indexes(server_location)) == 2


def test_only_the_items_that_met_a_429_are_sent_again(server_location, proxy):
    def refuse_second(reply):
        reply["items"][1]["index"] = {"status": 429, "error": BUSY}

    with Index.create(proxy.location(server_location)) as index:
        proxy.on("POST", DOCUMENT_BULK, rewrite=refuse_second)
        proxy.requests.clear()
        assert index.add(ARTICLES).documents == len(ARTICLES)
    _, again = (r for r in proxy.requests if "_bulk" in r.path and "model" not in r.path)
    assert again.json_lines()[::2] == [{"index": {"_id": ARTICLES[1].id}}]


def test_a_request_that_is_too_large_is_halved(server_location, proxy):
    with Index.create(proxy.location(server_location)) as index:
        proxy.on("POST", DOCUMENT_BULK, status=413, times=2)
        index.add(ARTICLES)
        assert len(index) == len(ARTICLES)


def test_a_rejected_document_is_named_and_nothing_is_left(server_location, proxy, hvsm, indexes):
    def reject_third(reply):
        reply["items"][2]["index"] = {"status": 400, "error": {"reason": "failed to parse"}}

    proxy.on("POST", DOCUMENT_BULK, rewrite=reject_third)
    done = hvsm("index", ARTICLES_PATH, "-i", proxy.location(server_location), status=1)
    assert f"{ARTICLES[2].id!r}: failed to parse" in " ".join(done.stderr.split())
    assert indexes(server_location) == []


FAILED_SHARD = {"total": 3, "successful": 2, "failed": 1, "failures": [{"reason": {"reason": "x"}}]}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"_shards": FAILED_SHARD}, "1 of 3 shards failed"),
        ({"_shards": {"total": 3, "successful": 2, "failed": 0}}, "not available"),
        ({"timed_out": True}, "timed out"),
        ({"error": {"reason": "out of memory"}, "status": 500}, "out of memory"),
    ],
)
def test_a_partial_reply_is_an_error_and_never_a_short_answer(articles, proxy, damage, message):
    def harm(reply):
        reply.get("responses", [reply])[-1].update(damage)

    with Index.open(proxy.location(articles)) as index:
        proxy.on("POST", r"/_m?search(\?|$)|_count", rewrite=harm, times=None)
        for call in (
            lambda: index.search_batch(["wheat", "bank"]),
            lambda: index.classify("wheat"),
            lambda: list(index.export()),
            lambda: len(index),
        ):
            with pytest.raises(StorageError, match=message):
                call()


def test_a_busy_item_of_a_batch_is_asked_again(articles, proxy):
    def refuse_first(reply):
        reply["responses"][0] = {"error": BUSY, "status": 429}

    with Index.open(proxy.location(articles)) as index:
        expected = index.search_batch(["wheat", "bank"])
        rule = proxy.on("POST", "_msearch", rewrite=refuse_first)
        assert index.search_batch(["wheat", "bank"]) == expected
    assert rule.applied == 1


def test_a_server_that_goes_away_during_a_write_keeps_what_it_had(server_location, proxy, indexes):
    with build(proxy.location(server_location), ARTICLES[:5]) as index:
        proxy.on(
            "POST", DOCUMENT_BULK, after=lambda _: proxy.on(None, "", drop="before", times=None)
        )
        with pytest.raises(StorageError, match="Cannot reach"):
            index.add(ARTICLES)
        proxy.clear()
        assert len(index) == 5
        assert index.add(ARTICLES).documents == len(ARTICLES)
    assert len(indexes(server_location)) == 2


def test_a_closed_port_and_a_web_page_are_told_apart(proxy):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match=r"Cannot reach.*is running"):
            Index.open(f"http://127.0.0.1:{unused.getsockname()[1]}/news")
    proxy.on("GET", "", status=200, body=b"<html>Welcome</html>")
    with pytest.raises(StorageError, match="not as Elasticsearch or OpenSearch would"):
        Index.open(f"{proxy.url}/news")


def test_a_damaged_model_is_told_and_the_index_can_be_dropped(server, server_location, indexes):
    with build(server_location, ARTICLES[:3]) as index:
        piece = f"/{indexes(server_location)[-1]}/_doc/{index.info()['generation']}:part-weights:0"
        source = server.request("GET", piece)["_source"]
        server.request("PUT", piece, source | {"data": "AAAAAAAA" + source["data"][8:]})
        with pytest.raises(DamagedIndexError, match="checksum"):
            index.info(check=True)
        index.drop()
    assert indexes(server_location) == []


def test_indexing_holds_a_few_batches_at_a_time(server_location, monkeypatch):
    monkeypatch.setattr(writing, "BATCH_DOCUMENTS", 8)
    monkeypatch.setattr(bulk, "REQUEST_BYTES", 200_000)
    monkeypatch.setattr("hvsm.compiled.core_count", lambda: 2)
    count, padding = 1600, " " * 40_000
    documents = (Document(id=str(n), text=f"wheat{padding}") for n in range(count))
    with build(server_location, ARTICLES[:2]) as index:
        index.add(islice(documents, 50))  # Whatever loads on first use is not counted.
        tracemalloc.start()
        try:
            assert index.add(documents).added == count - 50
            assert tracemalloc.get_traced_memory()[1] < count * len(padding) / 2
        finally:
            tracemalloc.stop()

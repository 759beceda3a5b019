"""Faults, injected by a proxy in front of a real server."""

import socket
import tracemalloc
from itertools import islice

import pytest

from hvsm import Document, Index
from hvsm.errors import IncompleteWriteError, StorageError
from hvsm.indexer import writing
from hvsm.stores.server import bulk, client, rewriting
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids, numbered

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
    first, again, *_ = (r for r in proxy.requests if "_bulk" in r.path and "model" not in r.path)
    assert again.json_lines() == first.json_lines()[2:4]


def test_a_proxy_that_takes_one_megabyte_at_most_will_do(server_location, proxy):
    proxy.on(None, "", status=413, body=b"<html>", times=None, only_if=lambda r: len(r.body) > 1e6)
    texts = [" ".join(f"w{number}x{own}" for own in range(500)) for number in range(30)]
    with build(proxy.location(server_location), numbered(*texts, *texts), vectors="none") as index:
        found = index.similar_batch(texts, 2)
        assert [set(ids(hits)) for hits in found] == [{str(n), str(n + 30)} for n in range(30)]


def test_a_page_that_trips_the_breaker_is_halved(articles, proxy):
    breaker = {"error": {"type": "circuit_breaking_exception", "reason": "too large"}}
    proxy.on(
        "POST",
        r"^/_search$",
        status=429,
        body=breaker,
        times=None,
        only_if=lambda r: r.json()["size"] > 20,
    )
    with Index.open(proxy.location(articles)) as index:
        assert sorted(ids(index.export())) == sorted(ids(ARTICLES))


def test_a_merge_is_tried_once_and_may_fail(server_location, proxy, monkeypatch):
    monkeypatch.setattr(rewriting, "_WORTH_MERGING", range(1, 99))
    rule = proxy.on("POST", "_forcemerge", status=504, times=None)
    with build(proxy.location(server_location), vectors="none") as index:
        assert (len(index), rule.applied) == (len(ARTICLES), 1)


def test_a_snapshot_that_holds_the_old_copy_does_not_undo_a_rebuild(
    server_location, proxy, indexes, caplog
):
    with build(proxy.location(server_location), vectors="none") as index:
        old = index.info()["generation"]
        held = {"error": {"type": "snapshot_in_progress_exception", "reason": "being snapshotted"}}
        proxy.on("DELETE", f"^/{old}$", status=400, body=held, times=None)
        index.rebuild()
        assert index.info()["generation"] != old
        assert old in indexes(server_location)
        assert old in caplog.text
        proxy.clear()
        assert index.add(numbered("oats", "barley", "rye")).recounted
    assert old not in indexes(server_location)


def test_a_writer_reads_primaries_where_replicas_can_lag(server, server_location, proxy):
    with build(proxy.location(server_location), vectors="none") as index:
        proxy.clear()
        index.rebuild()
    prefers = ["_primary" in r.path for r in proxy.requests if "keep_alive" in r.path]
    assert any(prefers) == (server.engine == "opensearch")


def test_a_rejected_document_is_named_and_nothing_is_left(server_location, proxy, hvsm, indexes):
    def reject_third(reply):
        reply["items"][1]["index"] = {"status": 400, "error": {"reason": "failed to parse"}}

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


def test_a_write_that_is_cut_short_names_what_it_did_not_store(server_location, proxy, monkeypatch):
    monkeypatch.setattr(bulk, "REQUEST_BYTES", 20_000)
    monkeypatch.setattr(bulk, "_SENDERS", 1)
    with build(proxy.location(server_location), ARTICLES[:5], vectors="none") as index:
        proxy.on("POST", DOCUMENT_BULK, skip=2, drop="before", times=None)
        with pytest.raises(IncompleteWriteError, match=r"Cannot reach.*not stored") as caught:
            index.add(ARTICLES[5:])
        proxy.clear()
        index.delete(["nothing"])  # It refreshes.
        assert 0 < len(caught.value.ids) < len(ARTICLES) - 5
        assert repr(caught.value.ids[0]) in str(caught.value)
        assert sorted([*ids(index.export()), *caught.value.ids]) == sorted(ids(ARTICLES))
        assert index.add(ARTICLES[5:]).documents == len(ARTICLES)


def test_an_append_names_each_rejected_document(server_location, proxy):
    def reject_two(reply):
        for item in reply["items"][1:4:2]:
            item["index"] = {"status": 400, "error": {"reason": "failed to parse"}}

    with build(proxy.location(server_location), ARTICLES[:5], vectors="none") as index:
        proxy.on("POST", DOCUMENT_BULK, rewrite=reject_two)
        with pytest.raises(IncompleteWriteError, match="failed to parse") as caught:
            index.add(ARTICLES[5:])
    assert caught.value.ids == [ARTICLES[6].id, ARTICLES[8].id]


def test_a_closed_port_and_a_web_page_are_told_apart(proxy):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(StorageError, match=r"Cannot reach.*is running"):
            Index.open(f"http://127.0.0.1:{unused.getsockname()[1]}/news")
    proxy.on("GET", "", status=200, body=b"<html>Welcome</html>")
    with pytest.raises(StorageError, match="not as Elasticsearch or OpenSearch would"):
        Index.open(f"{proxy.url}/news")


def test_indexing_holds_a_few_batches_at_a_time(server_location, monkeypatch):
    monkeypatch.setattr(writing, "BATCH_DOCUMENTS", 8)
    monkeypatch.setattr(bulk, "REQUEST_BYTES", 200_000)
    monkeypatch.setattr("hvsm.compiled.core_count", lambda: 2)
    count, padding = 1600, " " * 40_000
    documents = (Document(id=str(n), text=f"wheat{padding}") for n in range(count))
    with build(server_location, ARTICLES[:2], vectors="none") as index:
        index.add(islice(documents, 50))  # Whatever loads on first use is not counted.
        tracemalloc.start()
        try:
            assert index.add(documents).added == count - 50
            assert tracemalloc.get_traced_memory()[1] < count * len(padding) / 2
        finally:
            tracemalloc.stop()

"""Keeping up with the owner's writes, which always win."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hvsm import Index
from hvsm.attaching import syncing
from hvsm.errors import IndexNotFoundError, InputError
from hvsm.stores.server import client
from tests.attached.owner import SOURCES, post
from tests.samples import build, ids


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_sync_finds_additions_changes_and_deletions(owner, index):
    owner.load({"new": post("quinoa \ud83d", "grains"), "farming-2": post("sorghum"), "bare": {}})
    owner.request("POST", "/_update/farming-1", {"doc": post("millet")})
    owner.request("POST", "/_update/farming-3", {"doc": {"topic": "dairy"}})
    owner.request("POST", "/_update/farming-4", {"doc": {"code": "only metadata"}})
    owner.request("DELETE", "/_doc/farming-5")
    synced = index.sync()
    assert (synced.filled, synced.documents, synced.recounted) == (5, len(SOURCES) + 1, True)
    for word, id_ in (("quinoa", "new"), ("sorghum", "farming-2"), ("millet", "farming-1")):
        assert ids(index.search(word)) == [id_]
    old_text = {"query": index.request("search", "wheat harvest drought").query}
    found = owner.request("POST", "/_search", old_text)["hits"]["hits"]
    assert "farming-1" not in [hit["_id"] for hit in found]
    assert index.info()["labels"].items() >= {"grains": 1, "dairy": 1}.items()
    assert index.sync() == syncing.Synced(documents=len(SOURCES) + 1)


def test_the_owner_wins_a_race(owner, index, proxy):
    owner.load({"changed": post("quinoa"), "deleted": post("quinoa")}, routing="one")

    def overtake(request):
        owner.load({"changed": post("sorghum")}, routing="one")
        owner.request("DELETE", "/_doc/deleted?routing=one")

    race = proxy.on("POST", f"/{owner.name}/_bulk", before=overtake)
    Index.open(proxy.location(owner.location)).sync()
    assert race.applied
    assert owner.sources("hvsm") == SOURCES | {"changed": post("sorghum")}
    index.sync()
    assert ids(index.search("sorghum")) == ["changed"]


def test_a_write_that_finishes_late_is_not_passed_over(owner, index, proxy):
    owner.load({"late": post("quinoa"), "early": post("sorghum")}, routing="one")

    def hold_checkpoint_back(reply):
        for (copy,) in reply["indices"][owner.name]["shards"].values():
            copy["seq_no"]["global_checkpoint"] -= 2

    def hide(reply):
        reply["hits"]["hits"] = [hit for hit in reply["hits"]["hits"] if hit["_id"] != "late"]

    proxy.on("GET", "level=shards", rewrite=hold_checkpoint_back)
    proxy.on("POST", "preference=_shards", rewrite=hide, times=None)
    Index.open(proxy.location(owner.location)).store.filler.fill(lambda *_: None)
    assert index.info()["awaiting_sync"] == 1
    index.sync()
    assert ids(index.search("quinoa")) == ["late"]


def test_an_index_that_is_made_anew_is_filled_anew(owner, index):
    owner.request("DELETE")
    owner.create().load({"new": post("quinoa")})
    assert index.sync().filled == 1
    assert ids(index.search("quinoa")) == ["new"]


def test_a_follower_outlasts_the_server_and_ends_with_the_attachment(
    owner, index, proxy, monkeypatch, caplog
):
    monkeypatch.setattr(client, "PAUSES", [0])
    monkeypatch.setattr(syncing, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(syncing, "_RETRY_SECONDS", 0.1)
    follower, stop = Index.open(proxy.location(owner.location)), threading.Event()
    with ThreadPoolExecutor() as threads:
        following = threads.submit(follower.sync, follow=True, write_labels="guess", stop=stop)
        try:
            owner.load({"first": post("quinoa and wheat harvest")})
            eventually(lambda: owner.sources()["first"].get("guess") == "farming")
            proxy.on(None, "", drop="before", times=None)
            owner.load({"second": post("sorghum")})
            eventually(lambda: "keeps trying" in caplog.text)
            proxy.clear()
            eventually(lambda: ids(index.search("sorghum")) == ["second"])
            index.detach()
            assert isinstance(following.exception(60), IndexNotFoundError)
        finally:
            stop.set()
    assert all(source.keys().isdisjoint({"hvsm", "guess"}) for source in owner.sources().values())


def test_stored_labels_never_vote_and_do_not_outlive_their_text(owner, index):
    for taken in ("topic", "code", "hvsm", "a.b"):
        with pytest.raises(InputError, match=r"in use|Cannot store"):
            index.sync(write_labels=taken)
    text, labels = "The wheat harvest suffered in the drought.", index.info()["labels"]
    owner.load({"a": post(text), "b": post(text), "c": post(text), "none": post("xyzzy")})
    assert index.sync(write_labels="guess").labelled == 3
    sources, result = owner.sources("hvsm"), index.classify(text)
    assert {id_ for id_, source in sources.items() if "guess" in source} == {"a", "b", "c"}
    assert sources["a"]["guess"] == result.label == "farming"
    assert sources["a"]["guess_confidence"] == pytest.approx(result.confidence, abs=1e-4)
    assert "a" not in ids(result.neighbors)
    assert index.info()["labels"] == labels
    assert index.sync(write_labels="guess").labelled == 0

    owner.request("POST", "/_update/a", {"doc": {"topic": "weather"}})
    owner.request("POST", "/_update/b", {"doc": post("something else")})
    index.sync()
    assert [document.id for document in index.export(where="guess=farming")] == ["c"]
    index.detach()
    assert owner.sources()["b"] == post("something else")


def test_only_an_attached_index_is_synced(tmp_path):
    with pytest.raises(InputError, match="not attached"):
        build(tmp_path / "own.hvsm", vectors="none").sync()

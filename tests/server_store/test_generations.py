"""Writers that are killed, that stall or that meet, and readers meanwhile."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hvsm import Document, Index
from hvsm.errors import IndexBusyError, IndexNotFoundError, StorageError
from hvsm.stores.server import lock
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids, numbered

DOCUMENT_BULK = r"hvsm-[0-9a-f]{12}-writes/_bulk"
LATE = Document(id="late", text="A zebra crossed the wheat field.", labels="farming")
FILLER = numbered(*(f"wheat field {number}" for number in range(60)), labels="farming")


@pytest.mark.usefixtures("impatient")
def test_a_killed_first_load_leaves_no_index_and_can_run_again(server_location, killed, indexes):
    killed(server_location, "index", ARTICLES_PATH, at=DOCUMENT_BULK)
    with pytest.raises(IndexNotFoundError):
        Index.open(server_location)
    with build(server_location) as index:
        assert sorted(ids(index.export())) == sorted(ids(ARTICLES))
    assert len(indexes(server_location)) == 2


@pytest.mark.usefixtures("impatient")
def test_a_killed_append_run_again_has_each_document_once(server_location, killed, tmp_path):
    (tmp_path / "late.jsonl").write_text('{"text": "zebra"}\n{"id": "0", "text": "zebra oats"}\n')
    with build(server_location, FILLER) as index:
        killed(server_location, "index", tmp_path / "late.jsonl", at=DOCUMENT_BULK)
        index.add([Document(text="zebra"), Document(id="0", text="zebra oats")])
        assert (len(index), len(index.search("zebra"))) == (len(FILLER) + 1, 2)


@pytest.mark.usefixtures("impatient")
def test_a_killed_rebuild_leaves_the_old_generation_and_the_next_write_clears_up(
    server, server_location, killed, indexes
):
    with build(server_location) as index:
        before, hits = indexes(server_location), index.search("wheat")
        killed(server_location, "rebuild", at="model-writes/_bulk")
        assert len(indexes(server_location)) == 3
        assert index.search("wheat") == hits
        index.add([LATE])
        assert indexes(server_location) == before
        server.request("POST", f"/{before[1]}/_refresh")
        pieces = server.request("GET", f"/{before[1]}/_search?_source=false")["hits"]["hits"]
        assert {piece["_id"].partition(":")[0] for piece in pieces} == {before[0]}


def test_searches_during_a_rebuild_see_one_model_or_the_other(server_location, proxy):
    query, seen = "zebra wheat field", []

    def search(request):
        with Index.open(server_location) as newcomer:
            seen.extend([reader.search(query, 3), newcomer.search(query, 3)])

    with build(server_location, FILLER) as reader:
        assert not reader.add([LATE]).recounted
        old = reader.search(query, 3)
        proxy.on(None, "_bulk|_aliases|_refresh", after=search, times=None)
        with Index.open(proxy.location(server_location)) as writer:
            writer.rebuild()
        new = reader.search(query, 3)
    assert old != new
    assert seen == [old] * seen.count(old) + [new] * seen.count(new)
    assert (seen[0], seen[-1]) == (old, new)


def test_a_query_that_a_rebuild_overtakes_starts_again(server_location, proxy):
    with (
        build(server_location, FILLER) as writer,
        Index.open(proxy.location(server_location)) as reader,
    ):
        writer.add([LATE])
        rule = proxy.on("POST", "_msearch", before=lambda _: writer.rebuild())
        assert reader.search("zebra wheat") == writer.search("zebra wheat")
        assert rule.applied == 1


def test_a_write_during_a_rebuild_waits_and_is_not_lost(server_location, proxy):
    waiting, writes = threading.Event(), []
    with (
        build(proxy.location(server_location), FILLER) as index,
        Index.open(proxy.location(server_location)) as other,
        ThreadPoolExecutor() as pool,
    ):

        def write_meanwhile(request):
            proxy.on("GET", "_doc/lock", skip=1, after=lambda _: waiting.set())
            writes.append(pool.submit(other.add, [LATE]))
            assert waiting.wait(60)

        proxy.on("POST", DOCUMENT_BULK, before=write_meanwhile)
        assert index.rebuild().documents == len(FILLER)
        assert writes[0].result().documents == len(FILLER) + 1
        assert ids(index.search("zebra")) == ["late"]


@pytest.mark.usefixtures("impatient")
def test_a_rebuild_that_stalls_cannot_undo_the_write_that_took_over(
    server_location, proxy, indexes
):
    def stall(request):
        proxy.on("PUT", "_doc/lock", status=500, times=None)
        other.add([LATE])

    with (
        build(server_location, FILLER) as other,
        Index.open(proxy.location(server_location)) as index,
    ):
        proxy.on("POST", "_aliases", before=stall)
        with pytest.raises((StorageError, IndexBusyError)):
            index.rebuild()
        assert ids(other.search("zebra")) == ["late"]
    assert len(indexes(server_location)) == 2


def test_a_writer_gives_up_on_a_lock_that_stays_held(server_location, monkeypatch):
    with build(server_location, FILLER) as index, index.store.write():
        monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0.2)
        with pytest.raises(IndexBusyError, match="Another writer"):
            index.add([LATE])


def test_an_append_that_lands_as_a_rebuild_begins_is_sent_again(server_location, proxy):
    with (
        build(server_location, FILLER) as other,
        Index.open(proxy.location(server_location)) as index,
    ):
        proxy.on("POST", DOCUMENT_BULK, after=lambda _: (other.delete("late"), other.rebuild()))
        index.add([LATE])
        assert ids(other.search("zebra")) == ["late"]

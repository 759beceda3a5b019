"""Several writers and readers of one folder."""

import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hvsm import Document, Index
from hvsm.errors import IndexBusyError
from tests.samples import ARTICLES, build, ids, numbered


def test_writers_that_start_together_all_get_in(tmp_path):
    processes = []
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text("wheat")
        command = [sys.executable, "-m", "hvsm", "index", f"{name}.txt"]
        processes.append(subprocess.Popen(command, cwd=tmp_path))
    assert [process.wait() for process in processes] == [0, 0, 0]
    with Index.open(tmp_path / "index.hvsm") as index:
        assert sorted(ids(index.search("wheat"))) == ["a.txt", "b.txt", "c.txt"]


def test_a_second_writer_waits_or_gives_up_and_readers_go_on(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "hvsm")
    with build(tmp_path) as first, Index.open(tmp_path) as second, ThreadPoolExecutor() as pool:
        queued = []

        def source():
            yield from numbered(*["zebra"] * 5000)
            assert (len(second), second.search("zebra")) == (32, [])
            with monkeypatch.context() as patch:
                patch.setattr("hvsm.stores.embedded.store.PATIENCE_SECONDS", 0.01)
                with pytest.raises(IndexBusyError, match="Another writer"):
                    second.delete("sport-1")
            queued.append(pool.submit(second.delete, "4999"))

        first.add(source())
        assert queued[0].result().deleted == 1
        assert len(first) == 32 + 4999
    assert "Waiting for another writer" in caplog.text


def test_readers_see_whole_commits_during_writes_and_merges(tmp_path):
    def edition(number):
        return numbered(*["wheat"] * 8, metadata={"edition": number})

    def read():
        while True:
            was_done = done.is_set()
            with Index.open(tmp_path) as fresh:
                for reader in (fresh, index):
                    hits = reader.search("wheat", k=100)
                    (number,) = {hit.metadata["edition"] for hit in hits}
                    assert len(hits) == 8
            if was_done:
                return number

    done = threading.Event()
    with build(tmp_path, edition(0)) as index, ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for number in range(1, 25):
                index.add([*edition(number), Document(id=f"kept {number}", text="oats")])
        finally:
            done.set()
        assert [reader.result() for reader in readers] == [24, 24]
        assert index.info()["segments"] < 24


def test_hits_and_exports_outlive_the_files_they_came_from(tmp_path):
    with build(tmp_path / "a") as index:
        hit, exported = index.search("wheat harvest")[0], index.export()
        index.delete(ids(ARTICLES))
        index.rebuild()
        index.drop()
    assert hit.document == ARTICLES[0]
    assert list(exported) == ARTICLES

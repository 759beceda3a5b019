"""An index saved in each format still opens. If this fails, the format needs a new number."""

import logging
import shutil
import subprocess
import sys

import pytest

from hvsm import Index
from hvsm.errors import MissingDependencyError, OutdatedIndexError
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.embedded.manifest import LOCK, MANIFEST, Manifest
from hvsm.stores.protocol import FORMAT_VERSION
from tests.embedded.save_fixture import CHOICES, DOCUMENTS, FIT_OPTIONS, FITTED, SAVED
from tests.samples import build, ids

FORMATS = range(1, FORMAT_VERSION + 1)


def copied(name, tmp_path):
    return shutil.copytree(SAVED / name, tmp_path / "copy")


def by_id(documents):
    return {document.id: document for document in documents}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != LOCK}


@pytest.mark.parametrize("format", FORMATS)
def test_a_saved_index(tmp_path, format):
    with Index.open(copied(f"format-{format}", tmp_path)) as index:
        assert index.info(check=True)["format"] == FORMAT_VERSION
        assert by_id(index.export()) == by_id(DOCUMENTS)
        assert ids(index.search("wheat harvest")) == ["007", "ü", "late"]
        assert ids(index.search("harv*", where="day>=2021-09")) == ["late"]
        assert ids(index.similar(id="007", k=1)) == ["ü"]
        assert index.classify("strikers score").label == "sport"
        assert index.add(DOCUMENTS[:1]).replaced == 1
        index.rebuild()
        with build(tmp_path / "new", DOCUMENTS, vectors=index.info()["vectors"] or "none") as new:
            assert index.similar("wheat harvest").scores == pytest.approx(
                new.similar("wheat harvest").scores
            )


@pytest.mark.parametrize("format", FORMATS)
def test_a_saved_index_with_its_own_analysis_vectors_and_fit(tmp_path, format):
    with Index.open(copied(f"format-{format}-fitted", tmp_path)) as index:
        facts = index.info(check=True)
        assert by_id(index.export()) == by_id(FITTED)
        assert (facts["tf"], facts["vectors"]) == (CHOICES["tf"], CHOICES["vectors"])
        assert facts["fit_options"] == FIT_OPTIONS
        assert facts["weighting"] == "rf"
        assert [token.is_stop for token in index.analyze("the twice")] == [False, True]
        assert sorted(ids(index.search("wheat", alpha="crop=1"))) == ["007", "ü"]
        assert "007" in ids(index.search("wheat", alpha="word_vector=1"))
        assert index.classify("barley harvest", method="svm").label == "farm"


def test_an_upgrade_tells_of_itself_once_and_leaves_no_old_file(tmp_path, caplog):
    folder, stages = copied("format-1", tmp_path), set()
    old = contents(folder).keys() - {MANIFEST}
    with caplog.at_level(logging.INFO, "hvsm"):
        Index.open(folder, progress=lambda stage, done: stages.add(stage)).close()
        Index.upgrade(folder).close()
    assert caplog.text.count("Upgrading") == 1
    assert "Indexing" in stages
    assert contents(folder).keys() == {MANIFEST, *Manifest.read(folder).files} - old


def test_an_upgrade_that_fails_changes_nothing(tmp_path):
    def fail(stage, done):
        if stage == "Writing":
            raise KeyboardInterrupt

    folder = copied("format-1", tmp_path)
    before = contents(folder)
    with pytest.raises(KeyboardInterrupt):
        Index.open(folder, progress=fail)
    assert contents(folder) == before


def test_processes_that_open_an_old_index_together_upgrade_it_once(tmp_path):
    command = [sys.executable, "-m", "hvsm", "export", "-i", copied("format-1", tmp_path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    outputs = [p.communicate() for p in [subprocess.Popen(command, **pipes) for _ in range(3)]]
    assert [out.count(b"\n") for out, _ in outputs] == [len(DOCUMENTS)] * 3
    assert sum(b"Upgrading" in messages for _, messages in outputs) == 1


def test_a_read_only_old_index_opens_and_stays_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(EmbeddedStore, "is_writable", False)  # Root may write anywhere.
    folder = copied("format-1-fitted", tmp_path)
    before = contents(folder)
    with Index.open(folder) as index:
        assert index.search("barley")[0].document == FITTED[1]
        assert index.classify("barley harvest", method="svm").label == "farm"
        with pytest.raises(OutdatedIndexError, match="read-only"):
            index.delete("007")
    assert contents(folder) == before


def test_an_old_index_without_its_manifest_is_recovered(tmp_path):
    folder = copied("format-1", tmp_path)
    (folder / MANIFEST).unlink()
    with Index.open(folder, damaged_ok=True) as index:
        index.rebuild()
        assert by_id(index.export()) == by_id(DOCUMENTS)


def edited_settings(monkeypatch, edit):
    """The settings of a format 1 index, as another choice of options would have left them."""
    salvage = EmbeddedStore.salvage

    def edited(store):
        remains = salvage(store)
        edit(remains.meta)
        return remains

    monkeypatch.setattr(EmbeddedStore, "salvage", edited)


def test_old_word_lists_that_are_too_many_or_have_taken_names_survive(tmp_path, monkeypatch):
    lists = {"pair": ["wheat"], "pair_list": ["rye"]} | {f"n{n}": [f"w{n}"] for n in range(57)}
    lists["last"] = ["barley"]
    edited_settings(monkeypatch, lambda meta: meta["analysis"].update(word_lists=lists))
    with Index.open(copied("format-1-fitted", tmp_path)) as index:
        assert by_id(index.export()) == by_id(FITTED)
        dimensions = [token.dimension for token in index.analyze("wheat rye barley")]
        assert dimensions == ["pair_list_list", "pair_list", "n56"]
        assert ids(index.search("barley", alpha="n56=1")) == [FITTED[1].id]


def test_an_old_index_whose_vectors_are_gone_says_so_and_still_exports(tmp_path, monkeypatch):
    gone = str(tmp_path / "gone.vec")
    edited_settings(monkeypatch, lambda meta: meta["parts"]["vectors"].update(source=gone))
    folder = copied("format-1-fitted", tmp_path)
    before = contents(folder)
    with pytest.raises(MissingDependencyError, match=r"gone\.vec.*HVSM_VECTORS"):
        Index.open(folder)
    with Index.open(folder, damaged_ok=True) as index:
        assert by_id(index.export()) == by_id(FITTED)
    assert contents(folder) == before

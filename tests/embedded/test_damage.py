"""A damaged or newer index is refused by name, and other people's folders are left alone."""

import json
import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
import zstandard

from hvsm import Document, Index
from hvsm.bundle import Bundle
from hvsm.errors import DamagedIndexError, HvsmError, IndexExistsError
from hvsm.stores.embedded.manifest import LOCK, MANIFEST
from tests.samples import ARTICLES, ARTICLES_PATH, build


@pytest.fixture
def folder(tmp_path):
    with build(tmp_path / "index.hvsm", ARTICLES[:-1]) as index:
        index.add(ARTICLES[-1:])
        index.delete(ARTICLES[0].id)
    return tmp_path / "index.hvsm"


def files_of(folder):
    return {path: path.read_bytes() for path in sorted(folder.iterdir()) if path.name != LOCK}


def answers(folder):
    with Index.open(folder) as index:
        query = "a record harvest for the team"
        return (
            [(hit, hit.document) for hit in index.search(query, where="year>2019")],
            index.similar(id="sport-1"),
            index.classify(query).scores,
            list(index.export()),
        )


def check(folder):
    with Index.open(folder) as index:
        index.info(check=True)


def test_a_flipped_bit_is_never_misread_and_the_check_finds_it(folder):
    rng, expected = random.Random(0), answers(folder)
    for path, content in files_of(folder).items():
        for _ in range(25):
            changed = bytearray(content)
            changed[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
            path.write_bytes(changed)
            with suppress(DamagedIndexError):
                assert answers(folder) == expected
            with suppress(DamagedIndexError):
                check(folder)
                assert answers(folder) == expected  # The bit was in the padding.
        path.write_bytes(content)


@pytest.mark.parametrize("harm", ["cut", "emptied", "zeroed", "missing"])
def test_a_broken_file_is_named(folder, harm):
    for path, content in files_of(folder).items():
        harmed = {"cut": content[:-9], "emptied": b"", "zeroed": bytes(len(content))}
        path.unlink()
        if harm in harmed:
            path.write_bytes(harmed[harm])
        with pytest.raises(DamagedIndexError, match=path.name):
            check(folder)
        path.write_bytes(content)


@pytest.mark.parametrize("harm", ["flipped", "missing"])
@pytest.mark.parametrize("suffix", [".json", ".model", ".norms", ".dense", ".words"])
def test_export_and_rebuild_need_only_the_documents(tmp_path, suffix, harm):
    with build(tmp_path / "index", ARTICLES[:-1], tf="log") as index:
        index.add(ARTICLES[-1:])
        index.delete(ARTICLES[0].id)
    for path in (tmp_path / "index").glob(f"*{suffix}"):
        content = path.read_bytes()
        path.unlink()
        if harm == "flipped":
            path.write_bytes(content[:20] + bytes([content[20] ^ 1]) + content[21:])
    with Index.open(tmp_path / "index", damaged_ok=True) as index:
        assert sorted(index.export(), key=ARTICLES.index) == ARTICLES[1:]
        assert index.rebuild().documents == len(ARTICLES) - 1
    check(tmp_path / "index")
    build(tmp_path / "new", ARTICLES[1:], tf="log").close()
    with Index.open(tmp_path / "index") as index, Index.open(tmp_path / "new") as new:
        for find in (Index.search, Index.similar):
            expected = find(new, "record harv*")
            assert find(index, "record harv*").scores == pytest.approx(expected.scores)


def test_a_fitted_index_that_has_lost_its_vectors_is_rebuilt_and_fitted_again(tmp_path):
    with build(tmp_path) as index:
        index.fit(cost=2.0)
    next(tmp_path.glob("*.dense")).unlink()
    with Index.open(tmp_path) as index:
        index.rebuild()
        assert index.info(check=True)["fit_options"] == {"cost": 2.0}
        assert index.classify("wheat harvest", method="svm").label == "farming"


def test_files_without_a_manifest_are_refused_and_kept_until_they_are_rebuilt(hvsm, folder):
    (folder / MANIFEST).unlink()
    before = files_of(folder)
    for command in (["index", ARTICLES_PATH], ["search", "wheat"]):
        assert "hvsm rebuild" in hvsm(*command, status=1).stderr
    with pytest.raises(HvsmError):
        Index.create(folder)
    assert hvsm("export").stdout.count("\n") == len(ARTICLES) - 1
    assert files_of(folder) == before
    hvsm("rebuild")
    with Index.open(folder) as index:
        assert sorted(index.export(), key=ARTICLES.index) == ARTICLES[1:]


def test_a_lost_segment_is_not_passed_over_in_silence(folder):
    min(folder.glob("*.segment"), key=lambda path: path.stat().st_size).unlink()
    with Index.open(folder, damaged_ok=True) as index:
        for attempt in (index.export, index.rebuild):
            with pytest.raises(DamagedIndexError, match=f"move it and {MANIFEST} out"):
                attempt()
        (folder / MANIFEST).unlink()
        assert index.rebuild().documents == len(ARTICLES) - 2


def test_nothing_deleted_survives_a_rebuild(tmp_path):
    secret = Document(id="x", text="Zanzibar zanzibar", labels="zanzibar", metadata={"zanzibar": 1})
    with build(tmp_path, [*ARTICLES, secret, replace(secret, id="y")]) as index:
        index.fit()
        keys = index.store.read(lambda now: now.model.analyzer.count([secret.text]).keys)
        index.delete(["x", "y"])
        index.rebuild()
    for path in tmp_path.glob("????????????????.*"):
        bundle = Bundle.open(path)
        parts = [repr(bundle.meta).encode(), *(array.tobytes() for array in bundle.values())]
        parts += [zstandard.decompress(parts[1])] if path.suffix == ".words" else []
        content = b"".join(parts).lower()
        assert b"zanzibar" not in content, path
        assert not any(key.tobytes().lower() in content for key in keys), path


def test_a_manifest_that_a_reader_holds_is_replaced_a_moment_later(folder, monkeypatch):
    refusals, rename = [PermissionError(13, "in use")] * 2, Path.replace

    def as_on_windows(path, target):
        if refusals:
            raise refusals.pop()
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with Index.open(folder) as index:
        assert (index.delete(ARTICLES[1].id).deleted, refusals) == (1, [])
        assert index.get(ARTICLES[1].id) is None


def test_the_command_line_checks_and_drops_a_damaged_index(hvsm, folder):
    path = next(folder.glob("*.segment"))
    path.write_bytes(b"harm" + path.read_bytes()[4:])
    assert f"{path.name} does not match its checksum" in hvsm("info", "--check", status=1).stderr
    hvsm("drop", "--yes")
    assert not folder.exists()


def test_a_newer_index_is_neither_read_nor_written(folder):
    with Index.open(folder) as index:
        manifest = json.loads((folder / MANIFEST).read_text())
        (folder / MANIFEST).write_text(json.dumps(manifest | {"format": 3}))
        before = files_of(folder)
        for attempt in (lambda: Index.open(folder), lambda: index.add(ARTICLES), index.rebuild):
            with pytest.raises(DamagedIndexError, match=r"has format 3.*Upgrade hvsm"):
                attempt()
    assert files_of(folder) == before


@pytest.mark.parametrize("name", ["notes.txt", MANIFEST])
def test_a_folder_that_is_not_an_index_is_left_alone(hvsm, tmp_path, name):
    (folder := tmp_path / "mine").mkdir()
    (folder / name).write_text('{"mine": true}')
    with pytest.raises(IndexExistsError):
        Index.create(folder)
    with pytest.raises(HvsmError):
        Index.open(folder)
    hvsm("drop", "--yes", "-i", folder, status=1)
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [
        (name, '{"mine": true}')
    ]


def test_files_put_into_an_index_survive_it(folder):
    (folder / "notes.model").write_text("mine")
    with Index.open(folder) as index:
        index.rebuild()
        index.drop()
    assert [path.name for path in folder.iterdir()] == ["notes.model"]

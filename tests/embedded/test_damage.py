"""A damaged or newer index is refused by name, and other people's folders are left alone."""

import json
import random
from contextlib import suppress

import pytest

from hvsm import Index
from hvsm.errors import DamagedIndexError, HvsmError, IndexExistsError
from hvsm.stores.embedded.manifest import LOCK, MANIFEST
from tests.samples import ARTICLES, build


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
        if path.name != MANIFEST or harm in harmed:
            with pytest.raises(DamagedIndexError, match=path.name):
                answers(folder)
        path.write_bytes(content)


def test_the_command_line_checks_and_drops_a_damaged_index(hvsm, folder):
    path, content = next(item for item in files_of(folder).items() if b"cup final" in item[1])
    path.write_bytes(content.replace(b"cup final", b"cup finch"))
    assert f"{path.name} does not match its checksum" in hvsm("info", "--check", status=1).stderr
    hvsm("drop", "--yes")
    assert not folder.exists()


def test_a_newer_index_is_neither_read_nor_written(folder):
    with Index.open(folder) as index:
        manifest = json.loads((folder / MANIFEST).read_text())
        (folder / MANIFEST).write_text(json.dumps(manifest | {"format": 2}))
        before = files_of(folder)
        for attempt in (lambda: Index.open(folder), lambda: index.add(ARTICLES), index.rebuild):
            with pytest.raises(DamagedIndexError, match=r"has format 2.*Upgrade hvsm"):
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

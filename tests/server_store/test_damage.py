"""Lost aliases, lost models, other programs' writes, and indexes of an older format."""

import gzip
import json
from pathlib import Path

import pytest

from hvsm import Document, Index
from hvsm.errors import DamagedIndexError, OutdatedIndexError, StorageError
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids
from tests.server_store.save_fixture import NAME

SAVED = Path(__file__).with_name("saved")


def name_of(location):
    return location.rpartition("/")[2]


def documents_of(index):
    return {document.id: document for document in index.export()}


EXPECTED = {document.id: document for document in ARTICLES}


def test_an_index_without_its_aliases_is_damaged_and_loses_nothing(
    server, server_location, indexes, hvsm
):
    build(server_location, tf="log", vectors="none").close()
    before = indexes(server_location)
    server.request("DELETE", f"/{','.join(before)}/_alias/*")
    with pytest.raises(DamagedIndexError, match="hvsm rebuild"):
        Index.open(server_location)
    with pytest.raises(DamagedIndexError, match="hvsm rebuild"):
        Index.create(server_location)
    assert "alias" in hvsm("index", ARTICLES_PATH, "-i", server_location, status=1).stderr
    assert indexes(server_location) == before
    with Index.open(server_location, damaged_ok=True) as index:
        assert documents_of(index) == EXPECTED
        index.rebuild()
        assert (documents_of(index), index.info()["tf"]) == (EXPECTED, "log")
        assert index.search("wheat")
    assert len(indexes(server_location)) == 2


@pytest.mark.parametrize("harm", ["lose the companion", "change a piece"])
def test_a_rebuild_mends_a_damaged_model(server, server_location, indexes, harm):
    build(server_location, vectors="none").close()
    companion = indexes(server_location)[-1]
    if harm == "lose the companion":
        server.request("DELETE", f"/{companion}")
    else:
        server.request("POST", f"/{companion}/_refresh")
        hits = server.request("GET", f"/{companion}/_search")["hits"]["hits"]
        hit = max(hits, key=lambda own: len(own["_source"].get("data", "")))
        source = hit["_source"] | {"data": "AAAAAAAA" + hit["_source"]["data"][8:]}
        server.request("PUT", f"/{companion}/_doc/{hit['_id']}", source)
    with Index.open(server_location, damaged_ok=True) as index:
        with pytest.raises(DamagedIndexError):
            index.info(check=True)
        assert documents_of(index) == EXPECTED
        index.rebuild()
        assert index.info(check=True)["documents"] == len(ARTICLES)


def test_a_rebuild_mends_what_another_program_wrote(server, server_location):
    name, (first, second) = name_of(server_location), ids(ARTICLES[:2])
    with build(server_location) as index:
        for id_ in (first, second):
            change = {"doc": {"text": "A zebra.", "labels": "science"}}
            server.request("POST", f"/{name}/_update/{id_}?refresh=true", change)
        server.request("PUT", f"/{name}/_doc/new?refresh=true", {"text": "Zebras."})
        assert documents_of(index)["new"] == Document(id="new", text="Zebras.")
        assert index.delete(second).deleted == 1
        with pytest.raises(DamagedIndexError, match=rf"'{first}'.*hvsm rebuild"):
            index.info(check=True)
        index.rebuild()
        assert sorted(ids(index.search("zebra"))) == [first, "new"]
        assert index.get(first).metadata == ARTICLES[0].metadata
        assert index.info(check=True)["labels"]["science"] == 9


def test_nothing_deleted_survives_a_rebuild(server, server_location, indexes):
    secret = Document(id="secret", text="Quuxified zorbling. Zorbling!", labels="hushed")
    with build(server_location, [*ARTICLES, secret], vectors="none") as index:
        index.add([Document(id="other", text="Zorbling.", labels="hushed")])
        index.delete(["secret", "other"])
        index.rebuild()
        generation, companion = indexes(server_location)
        server.request("POST", f"/{companion}/_refresh")
        pieces = server.request("GET", f"/{companion}/_search?size=99")["hits"]["hits"]
        assert {piece["_id"].partition(":")[0] for piece in pieces} == {generation}
        assert (
            server.request("GET", f"/{generation}/_stats/docs")["_all"]["primaries"]["docs"][
                "deleted"
            ]
            == 0
        )
        now = index.store.read(lambda snapshot: snapshot)
        assert "hushed" not in now.model.summary.labels
        assert not any("zorbling" in words for words in now.words())


@pytest.fixture
def old_location(server, server_location):
    """An index as hvsm 0.1 wrote it: fitted, with vectors, and changed since."""
    text = gzip.decompress((SAVED / f"format-1-{server.engine}.json.gz").read_bytes()).decode()
    for index, (definition, sources) in json.loads(
        text.replace(NAME, name_of(server_location))
    ).items():
        server.request("PUT", f"/{index}", definition)
        lines = [line for id_, own in sources.items() for line in ({"index": {"_id": id_}}, own)]
        assert not server.request("POST", f"/{index}/_bulk?refresh=true", lines)["errors"]
    return server_location


@pytest.mark.usefixtures("impatient")
def test_an_index_of_format_1_is_upgraded_behind_its_alias(server, old_location, proxy, indexes):
    name, before = name_of(old_location), indexes(old_location)
    server.request("PUT", f"/{before[0]}/_alias/{name}-mine")
    with pytest.raises(OutdatedIndexError, match="hvsm upgrade"):
        Index.open(old_location)
    with pytest.raises(OutdatedIndexError, match="hvsm upgrade"):
        Index.open_or_create(old_location).add(ARTICLES)
    proxy.on("POST", r"[0-9a-f]-writes/_bulk", status=500)
    with pytest.raises(StorageError):
        Index.upgrade(proxy.location(old_location))
    assert indexes(old_location) == before

    late = Document(id="late", text="A zebra.", metadata={"a.b": [1, None]})
    with Index.upgrade(old_location) as index:
        assert documents_of(index) == {own.id: own for own in (*ARTICLES[1:], late)}
        facts = index.info(check=True)
        assert (facts["format"], facts["tf"], facts["vectors"]) == (2, "log", "corpus")
        assert facts["fit_options"]["method"] == "svm"
        assert index.classify("The striker scored a goal.", method="svm").label == "sport"
    reply = server.request("GET", f"/{name}-mine/_search?q=text:zebra")
    assert [hit["_id"] for hit in reply["hits"]["hits"]] == ["late"]
    assert reply["_shards"]["total"] == 2
    assert len(indexes(old_location)) == 2

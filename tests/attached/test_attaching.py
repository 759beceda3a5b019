"""What attach and detach change, and what they refuse."""

import pytest

from hvsm import Document, Index
from hvsm.errors import IndexExistsError, IndexNotFoundError, InputError, StorageError
from hvsm.stores.attached import changes
from hvsm.stores.server import read_index
from tests.attached.owner import MAPPING, SOURCES, post
from tests.samples import ids
from tests.servers.clients import official_client


def test_the_commands_leave_the_index_as_they_found_it(owner, cli):
    before = owner.create().load().everything()
    attach = ["attach", "-i", owner.location, "--text-column", "post.body", "--vectors", "none"]
    shown = cli(*attach, stdin="n\n", status=1).err
    assert "hvsm.terms.noun" in shown
    assert f"{len(SOURCES)} documents" in shown
    assert owner.everything() == before

    cli(*attach, stdin="y\n")
    assert owner.sources("hvsm") == SOURCES
    now = owner.everything()[owner.name]
    del now["mappings"]["properties"]["hvsm"]
    assert now == before[owner.name]

    owner.load({"new": post("quinoa")})
    assert "Analysed 1 document;" in cli("sync", "-i", owner.location).out
    assert "hvsm detach" in cli("drop", "-i", owner.location, status=1).err
    cli("detach", "-i", owner.location, "--yes")
    assert owner.sources() == SOURCES | {"new": post("quinoa")}
    assert list(owner.everything()) == [owner.name]


def test_hvsm_neither_writes_nor_removes_the_owners_documents(shared):
    owner, index = shared
    for write in (
        lambda: index.add([Document(id="x", text="oats")]),
        lambda: index.delete("farming-1"),
        index.drop,
    ):
        with pytest.raises(InputError, match=r"hvsm (sync|detach)"):
            write()
    with pytest.raises(IndexExistsError):
        Index.create(owner.location)
    with pytest.raises(IndexExistsError, match="detach first"):
        owner.attach(text_columns="desk")
    assert owner.sources("hvsm") == SOURCES


def test_a_copy_leaves_the_derived_fields_behind(shared):
    owner, _ = shared
    copied = list(read_index(owner.location, destination=owner.location, text_columns=["desk"]))
    assert len(copied) == len(SOURCES)
    assert not any("hvsm" in document.metadata for document in copied)


def _taken(field):
    return MAPPING | {"properties": MAPPING["properties"] | field}


@pytest.mark.parametrize(
    ("definition", "reason"),
    [
        ({"mapping": MAPPING | {"_source": {"enabled": False}}}, "full _source"),
        ({"mapping": MAPPING | {"_source": {"excludes": ["code"]}}}, "full _source"),
        ({"blocks.write": True}, "blocks.write"),
        ({"mapping": _taken({"hvsm": {"type": "keyword"}})}, "field of its own"),
        ({"mapping.total_fields.limit": 15}, "total fields"),
    ],
)
def test_an_unsuitable_index_is_refused_before_any_change(owner, definition, reason):
    before = owner.create(**definition).everything()
    with pytest.raises(InputError, match=reason):
        owner.attach(vectors="none")
    assert owner.everything() == before


def test_wrong_columns_and_external_versions_are_refused_before_any_change(owner):
    with pytest.raises(IndexNotFoundError):
        owner.attach()
    before = owner.create().load().everything()
    with pytest.raises(InputError, match="name on a server"):
        owner.attach(f"{owner.location}*")
    with pytest.raises(InputError, match=r"Did you mean 'post\.body'"):
        owner.attach(text_columns="post.bdy")
    with pytest.raises(InputError, match="Did you mean 'topic'"):
        owner.attach(label_column="topic.raw")
    owner.load({"mirrored": post("oats")}, version=500, version_type="external")
    with pytest.raises(InputError, match="versions are set by another program"):
        owner.attach()
    assert owner.everything() == before


def test_a_data_stream_is_refused(owner, server):
    if server.engine == "elasticsearch" and not server.has_painless:
        pytest.skip("this build of the engine has no data streams")
    template = f"/_index_template/{owner.name}"
    server.request("PUT", template, {"index_patterns": [owner.name], "data_stream": {}})
    try:
        owner.request("POST", "/_doc", post("oats", **{"@timestamp": "2024-01-01"}))
        with pytest.raises(InputError, match="data stream"):
            owner.attach()
    finally:
        server.request("DELETE", f"/_data_stream/{owner.name}")
        server.request("DELETE", template)


def test_the_owners_ingest_pipelines_do_not_run_again(owner, server):
    if not server.has_painless:
        pytest.skip("this build of the engine has no ingest processors")
    pipeline = f"/_ingest/pipeline/{owner.name}"
    server.request("PUT", pipeline, {"processors": [{"append": {"field": "code", "value": "x"}}]})
    try:
        owner.create(default_pipeline=owner.name, final_pipeline=owner.name)
        before = owner.load({"one": post("oats")}).sources()
        assert before["one"]["code"] == ["x", "x"]
        owner.attach(vectors="none").detach()
        assert owner.sources() == before
    finally:
        owner.request("DELETE")
        server.request("DELETE", pipeline)


def test_an_attach_that_was_cut_short_goes_on_where_it_stopped(owner, proxy, monkeypatch, caplog):
    monkeypatch.setattr(changes, "PAGE_DOCUMENTS", 10)
    owner.create().load()
    proxy.on("POST", f"/{owner.name}/_bulk", skip=2, status=500)
    with pytest.raises(StorageError):
        owner.attach(proxy.location(owner.location), vectors="none")
    owner.request("POST", "/_refresh")
    assert 0 < Index.open(owner.location).info()["awaiting_sync"] < len(SOURCES)
    assert "not finished filling" in caplog.text
    assert owner.attach().info()["awaiting_sync"] == 0
    hits = owner.request("POST", "/_search", {"size": 100, "version": True})["hits"]["hits"]
    assert {hit["_version"] for hit in hits} == {2}


def test_an_alias_with_a_filter_routing_and_a_rollover(owner, server):
    alias = {owner.name: {"filter": {"term": {"code": "3.1"}}}}
    owner.create("-1", aliases=alias).load(suffix="-1", routing="elsewhere")
    inside = {id_ for id_, source in SOURCES.items() if source["code"] == "3.1"}
    with owner.attach(owner.name, client=official_client(server), vectors="none") as index:
        assert {document.id for document in index.export()} == inside
        with pytest.raises(InputError, match=f"attached under the name {owner.name}"):
            owner.attach(f"{owner.location}-1")
        owner.create("-2", aliases=alias).load({"new": post("quinoa", code="3.1")}, "-2")
        owner.request("POST", "-1/_update/farming-1?routing=elsewhere", {"doc": {"code": "9"}})
        assert index.sync().filled == 1
        assert ids(index.search("quinoa")) == ["new"]
        assert index.detach() == len(inside) + 1
    hits = owner.request("POST", "-*/_search", {"size": 100})["hits"]["hits"]
    assert len(hits) == len(SOURCES) + 1
    assert not any("hvsm" in hit["_source"] for hit in hits)


def test_it_attaches_again_with_other_choices(owner, index):
    index.detach()
    with pytest.raises(IndexNotFoundError, match="detached"):
        index.search("wheat")
    again = owner.attach(text_columns=["desk", "topic"], label_column=None, vectors="none")
    assert not again.search("wheat")
    assert len(again.search("world", 100)) == len(SOURCES) // 2

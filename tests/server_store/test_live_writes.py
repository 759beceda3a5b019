"""Adds and deletes touch their own documents alone, and the statistics follow."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hvsm import Document, Index
from hvsm.stores.server import revisions
from tests.samples import ARTICLES, assert_top, build, ids, numbered

FILLER = numbered(*(f"wheat field {number}" for number in range(60)), labels="farming")


def name_of(location):
    return location.rpartition("/")[2]


def test_an_index_that_grew_by_appends_answers_as_a_fresh_one(server, server_location, tmp_path):
    def versions():
        path = f"/{name_of(server_location)}/_search?size=99&seq_no_primary_term=true"
        hits = server.request("GET", path)["hits"]["hits"]
        return {(hit["_index"], hit["_id"], hit["_seq_no"]) for hit in hits}

    longer = [replace(own, text=f"{own.text} {own.text}") for own in ARTICLES[16:]]
    with build(server_location, ARTICLES[:2]) as index:
        clause = index.request("search", "wheat")
        for documents in (ARTICLES[2:9], ARTICLES[9:16], longer):
            before = versions()
            assert index.add(documents).recounted
            assert before < versions()
        before = versions()
        assert index.delete(ids(ARTICLES[3:6])).recounted
        assert versions() < before

        with build(tmp_path / "fresh", list(index.export())) as fresh:
            for job in ("search", "similar", "classify"):
                for query in ("wheat harvest after the drought", ARTICLES[20].text):
                    hits, every = getattr(index, job)(query, 5), getattr(fresh, job)(query, 99)
                    hits, every = (getattr(found, "neighbors", found) for found in (hits, every))
                    assert_top(hits, {hit.id: hit.score for hit in every}, 5, 2e-3)
        index.rebuild()
        sent = server.request("POST", f"/{clause.index}/_search", clause.body)["hits"]["hits"]
        assert {hit["_id"] for hit in sent} == set(ids(index.search("wheat", 99)))


def test_an_append_takes_no_lock_and_its_words_and_label_show_at_once(server_location, proxy):
    with build(proxy.location(server_location), FILLER, vectors="none") as index:
        proxy.clear()
        changes = index.add(
            [
                Document(id="z", text="A zeppelin.", labels="farming"),
                Document(id="q", text="Quinces."),
            ]
        )
        assert not changes.recounted
        assert not any("lock" in request.path for request in proxy.requests)
        with Index.open(server_location) as other:
            assert ids(other.search("zepp*")) == ids(other.search("zepelin")) == ["z"]
            assert ids(other.search("quin*")) == ["q"]
            assert other.info()["labels"] == {"farming": len(FILLER) + 1}


def test_writers_side_by_side_lose_nothing_even_from_an_empty_index(server_location):
    def write(documents):
        with Index.open(server_location) as index:
            for document in documents:
                index.add([document])

    with Index.create(server_location, vectors="none") as index, ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [ARTICLES[start:16:4] for start in range(4)]))
        assert sorted(index.export(), key=ARTICLES.index) == ARTICLES[:16]
        assert index.info(check=True)["churn"] <= 4


def test_a_killed_recount_does_not_stop_the_statistics(server_location):
    with build(server_location, FILLER, vectors="none") as index:
        now = index.store.read(lambda snapshot: snapshot)
        assert now.revisions.claim(now.revision, 4)
        assert not index.add(ARTICLES[:4]).recounted
        assert index.add(ARTICLES[4:8]).recounted


def test_postings_stay_final_while_the_mean_length_hardly_moves(server_location, monkeypatch):
    monkeypatch.setattr(revisions, "_SETTLED_DOCUMENTS", 10)
    with build(server_location, FILLER, vectors="none") as index:
        documents = [Document(text=f"wheat field{' oats' * n} 7") for n in (0, 1, 1, 2)]
        assert index.add([*documents, Document(text="wheat field 99")]).recounted
        assert index.request("search", "wheat").note is None
        (hit,) = index.search("oats wheat", 1, explain=True)
        assert sum(hit.explanation.dimensions.values()) == pytest.approx(hit.score, rel=2e-3)
        assert index.add(ARTICLES).recounted
        assert "mean length" in index.request("search", "wheat").note


def test_a_document_that_is_replaced_during_a_query_is_still_found(server_location, proxy):
    with (
        build(server_location, FILLER) as writer,
        Index.open(proxy.location(server_location)) as reader,
    ):
        for job in (reader.search, reader.similar):
            new = Document(id="7", text=f"wheat field 7 {job.__name__}")
            rule = proxy.on(
                "POST",
                "_msearch",
                only_if=lambda r: b"_score" in r.body,
                after=lambda _, new=new: writer.add([new]),
            )
            assert new in [hit.document for hit in job("wheat field 7", 3)]
            assert rule.applied == 1

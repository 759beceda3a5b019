"""Shards, clause limits, pruning and odd strings change no answer."""

import random
from itertools import pairwise, product

import pytest

from hvsm import Document, Index
from hvsm.errors import InputError
from hvsm.space.scoring import DISTANCES, MEASURES
from hvsm.stores.server import clauses, ranking
from tests.samples import ARTICLES, assert_top, build, ids, numbered
from tests.servers.fixtures import temporary_location

WITHIN = 2e-3
QUERIES = ["wheat harvest after the drought", ARTICLES[8].text, "the team set a record"]
TYPED = ['"wheat harvest" bank', "record -team", "harv* drougth", '"set a new record"', "to the"]


def scores(hits):
    return {hit.id: hit.score for hit in hits}


def answers(index, query, k):
    return index.search(query, k), index.similar(query, k), index.classify(query, k).neighbors


def test_three_shards_give_the_hits_of_one_and_of_the_embedded_store(
    articles, server, server_location, tmp_path
):
    with (
        Index.open(articles) as three,
        build(server_location, vectors="none") as one,
        build(tmp_path / "i", vectors="none") as own,
    ):
        shards = server.request("GET", f"/{three.info()['generation']}/_count")["_shards"]
        assert shards["total"] == 3
        for query in QUERIES:
            for hits, same, every in zip(
                answers(three, query, 5),
                answers(one, query, 5),
                answers(own, query, 99),
                strict=True,
            ):
                assert ids(hits) == ids(same)
                assert_top(hits, {hit.id: hit.score for hit in every}, 5, WITHIN)
        for query in TYPED:
            hits, every = three.search(query, 5), own.search(query, 99)
            assert_top(hits, scores(every), 5, WITHIN)
            assert hits.corrections == every.corrections


def test_ties_fall_as_in_the_embedded_store_on_every_page(server_location, tmp_path):
    documents = numbered(*["wheat harvest"] * 30)
    with (
        build(server_location, documents, shards=3) as index,
        build(tmp_path / "i", documents) as own,
    ):
        pages = [hit for start in (0, 7, 14) for hit in index.search("wheat", 7, offset=start)]
        assert ids(pages) == ids(own.search("wheat", 21))


@pytest.fixture(scope="module")
def long_documents(server, tmp_path_factory):
    """On the server and in a folder. The first has thousands of terms, and the others share any
    part of them, any number of times, so that estimates and partial sums mislead.
    """
    words, choice = (
        ["".join(own) + "k" for own in product("bdfgklmnprtv", "aiou", "bdfgklm", "aiou")],
        random.Random(0),
    )
    texts = [
        " ".join(choice.choices(words[: choice.randint(9, 999)], k=choice.randint(5, 200)))
        for _ in range(200)
    ]
    labelled = [
        Document(id=str(n), text=text, labels="ab"[len(text) % 2])
        for n, text in enumerate(texts, 1)
    ]
    documents = [Document(id="0", text=" ".join(words)), *labelled]
    with (
        temporary_location(server) as location,
        build(location, documents, shards=2, vectors="none", language="en") as index,
        build(
            tmp_path_factory.mktemp("long"), documents, vectors="none", language="en"
        ) as embedded,
    ):
        yield index, embedded, [document.text for document in documents]


@pytest.mark.parametrize("measure", MEASURES)
def test_short_queries_and_those_past_the_clause_limit_get_the_true_top(
    server, long_documents, measure
):
    index, embedded, texts = long_documents
    if measure in DISTANCES and not server.has_painless:
        with pytest.raises(InputError, match="runs no scripts"):
            index.similar(texts[0], measure=measure)
        return
    found, true = (
        own.similar_batch(texts[:8], k, measure=measure) for own, k in ((index, 5), (embedded, 999))
    )
    for hits, every in zip(found, true, strict=True):
        assert_top(hits, scores(every), 5, 1e-4, smallest_first=measure in DISTANCES)


def test_a_long_search_is_exact_and_its_request_says_that_it_is_not(long_documents):
    index, embedded, (text, *_) = long_documents
    assert_top(index.search(text, k=5), scores(embedded.search(text, 999)), 5, WITHIN)
    assert "partial sum" in index.request("search", text).note


def test_a_refusal_for_too_many_clauses_splits_the_query_further(long_documents, monkeypatch):
    monkeypatch.setattr(clauses, "MAX_TERMS", 100_000)
    index, embedded, (text, *_) = long_documents
    text += "".join(f" more{number}x" for number in range(4000))
    assert_top(index.similar(text, k=3), scores(embedded.similar(text, 999)), 3, 1e-5)


def test_a_best_hit_that_is_first_in_no_part_is_not_missed(server_location, monkeypatch):
    monkeypatch.setattr(clauses, "MAX_TERMS", 1)
    monkeypatch.setattr(ranking, "MAX_HITS", 4)
    words = ["wheat", "bank", "planet"]
    documents = numbered("wheat, bank, planet", *(word for word in words for _ in range(6)))
    with build(server_location, documents, vectors="none") as index:
        assert ids(index.similar("planet, wheat, bank", 1)) == ["0"]
        assert ids(index.search("planet wheat bank", 1)) == ["0"]
        assert ids(index.search("planet wheat bank -oats -barley", 1)) == ["0"]


def test_a_vote_on_few_terms_asks_again_where_it_is_close(long_documents, proxy, monkeypatch):
    monkeypatch.setattr(ranking, "QUICK_VOTE_FROM", 0)
    index, embedded, texts = long_documents
    queries = [" ".join(pair) for pair in pairwise(texts[1:9])]
    true = embedded.classify_batch(queries, 999)
    for share in (0.0, 1.1):
        monkeypatch.setattr(ranking, "CLEAR_SHARE", share)
        proxy.clear()
        with Index.open(proxy.location(index.store.location)) as through:
            found = through.classify_batch(queries)
            for result, every in zip(found, true, strict=True):
                exact = [scores(every.neighbors)[hit.id] for hit in result.neighbors]
                assert [hit.score for hit in result.neighbors] == pytest.approx(exact, rel=1e-4)
        sent = sum(request.body.count(b"function_score") for request in proxy.requests)
        assert (sent == 2 * len(queries)) == (share > 1)


def test_frequent_light_terms_are_not_pruned(server_location):
    # Elasticsearch would drop "wheat": far more frequent than the rest, and light in the query.
    documents = numbered(*(f"wheat rare{number}x" for number in range(100)))
    with build(server_location, documents, vectors="none") as index:
        assert len(index.search("wheat rare7x", k=100)) == 100


def test_terms_fields_and_values_with_any_characters_stay_data(server_location):
    odd = ["a.b.c", 'say "x"', "a/b\\c", "*", "_id", "{{x}}", "']; return 1; //", "ગુજરાતી", "東京"]
    documents = [
        Document(id=text, text=f"wheat {text} U.S. 3.14", labels=[text], metadata={text: text})
        for text in odd
    ]
    with build(server_location, documents) as index:
        for text in odd:
            assert ids(index.search("3.14", where={text: text})) == [text]
            assert index.classify("U.S. wheat", where={"label": text}).label == text
        assert [ids(index.search(text)) for text in odd[-2:]] == [[text] for text in odd[-2:]]
        assert set(index.info()["fields"]) == {*odd, "label"}
        index.add([Document(id="long", text="x" * 40_000, labels="y" * 40_000)])
        assert index.get("long").text == "x" * 40_000


def test_the_models_own_scores_need_no_script(articles, proxy):
    with Index.open(proxy.location(articles)) as index:
        assert all(answers(index, QUERIES[0], 3))
        assert index.similar(QUERIES[0], measure="dot", alpha="noun=1")
    assert not any(b"script" in request.body for request in proxy.requests)


@pytest.mark.usefixtures("scripts")
def test_another_alpha_changes_the_parameters_and_not_the_script(articles):
    with Index.open(articles) as index:
        one, other = (
            index.request("similar", "wheat", alpha=alpha).query["script_score"]["script"]
            for alpha in ("paper", "noun=2")
        )
    assert one["source"] == other["source"]
    assert one["params"] != other["params"]


def test_too_many_metadata_fields_are_refused_before_any_is_written(server_location):
    with build(server_location, ARTICLES[:2]) as index:
        wide = Document(id="wide", text="x", metadata={f"f{n}": n for n in range(501)})
        with pytest.raises(InputError, match=r"'wide'.*500 metadata fields"):
            index.add([wide])
        assert len(index) == 2

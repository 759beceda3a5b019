"""Shards, clause limits, pruning and odd strings change no answer."""

import random

import pytest

from hvsm import Document, Index
from hvsm.errors import InputError
from hvsm.space.scoring import DISTANCES, MEASURES
from hvsm.stores.server import ranking
from tests.formulas import Corpus
from tests.samples import ARTICLES, assert_top, build, ids, numbered
from tests.servers.fixtures import temporary_location

WITHIN = 2e-3
QUERIES = ["wheat harvest after the drought", ARTICLES[8].text, "the team set a record"]


def answers(index, query, k):
    return index.search(query, k), index.similar(query, k), index.classify(query, k).neighbors


def test_three_shards_give_the_hits_of_one_and_of_the_embedded_store(
    articles, server, server_location, tmp_path
):
    with Index.open(articles) as three, build(server_location) as one, build(tmp_path / "i") as own:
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


def test_ties_fall_as_in_the_embedded_store_on_every_page(server_location, tmp_path):
    documents = numbered(*["wheat harvest"] * 30)
    with (
        build(server_location, documents, shards=3) as index,
        build(tmp_path / "i", documents) as own,
    ):
        pages = [hit for start in (0, 7, 14) for hit in index.search("wheat", 7, offset=start)]
        assert ids(pages) == ids(own.search("wheat", 21))


@pytest.fixture(scope="module")
def long_documents(server):
    """The first has 4,500 terms; the others share any part of them, so partial sums mislead."""
    words, choice = [f"term{number}x" for number in range(1500)], random.Random(0)
    texts = [" ".join(choice.choices(words, k=choice.randint(5, 200))) for _ in range(150)]
    documents = numbered(" ".join(words), *texts)
    with temporary_location(server) as location, build(location, documents, shards=2) as index:
        yield index, Corpus(index, documents), documents[0].text


@pytest.mark.parametrize("measure", MEASURES)
def test_a_query_past_the_clause_limit_gets_the_true_top(server, long_documents, measure):
    index, plain, text = long_documents
    if measure in DISTANCES and not server.has_painless:
        with pytest.raises(InputError, match="runs no scripts"):
            index.similar(text, measure=measure)
        return
    hits = index.similar(text, k=5, measure=measure)
    assert_top(hits, plain.similar(text, measure), 5, 1e-5, smallest_first=measure in DISTANCES)


def test_a_long_search_is_exact_and_its_request_says_that_it_is_not(long_documents):
    index, plain, text = long_documents
    assert_top(index.search(text, k=5), plain.search(text), 5, WITHIN)
    assert "partial sum" in index.request("search", text).note


def test_a_refusal_for_too_many_clauses_splits_the_query_further(long_documents, monkeypatch):
    monkeypatch.setattr(ranking, "MAX_TERMS", 100_000)
    index, plain, text = long_documents
    text += "".join(f" more{number}x" for number in range(4000))
    assert_top(index.similar(text, k=3), plain.similar(text), 3, 1e-5)


def test_frequent_light_terms_are_not_pruned(server_location):
    # Elasticsearch would drop "wheat": far more frequent than the rest, and light in the query.
    documents = numbered(*(f"wheat rare{number}x" for number in range(100)))
    with build(server_location, documents) as index:
        query = "wheat rare7x"
        assert_top(index.search(query, k=100), Corpus(index, documents).search(query), 100, WITHIN)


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

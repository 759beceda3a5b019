"""Every job on an attached index, in its owner's names and types."""

import pytest

from hvsm.errors import InputError
from tests.attached.owner import SOURCES
from tests.samples import ARTICLES, assert_top, build, ids

QUERY = "wheat prices rose after the drought"


def test_answers_are_those_of_an_index_of_the_same_documents(shared, tmp_path):
    (_, index), folder = shared, build(tmp_path / "same.hvsm")
    for job in (
        lambda own: own.search(QUERY, 5),
        lambda own: own.search('"wheat harvest" millr', 5),
        lambda own: own.similar(QUERY, 5),
        lambda own: own.similar(id="farming-1", k=5),
    ):
        assert_top(job(index), {hit.id: hit.score for hit in job(folder)}, 5, 5e-3)
    assert index.classify(QUERY).scores == pytest.approx(folder.classify(QUERY).scores, abs=5e-3)
    for subject in ({"id": "farming-1"}, {"label": "farming"}):
        assert index.keywords(**subject) == folder.keywords(**subject)
    assert index.info(check=True)["labels"] == folder.info()["labels"]
    assert index.evaluate(folds=2)
    document = index.get("farming-1")
    assert (document.text, document.labels) == (ARTICLES[0].text, ("farming",))
    assert document.metadata["post"] == {"year": 2020}
    assert document.metadata.keys() == {"post", "desk", "day", "code", "notes"}


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("post.year>=2022", lambda source: source["post"]["year"] >= 2022),
        ("desk=Home News", lambda source: source["desk"] == "Home News"),
        ("code!=3.10", lambda source: source["code"] == "3.1"),
        ("day<2024-03-05", lambda source: source["day"] < "05"),
        ("notes.by=ann", lambda source: source["notes"]),
        ('notes.by=""', lambda source: not source["notes"]),
        ("topic=farming", lambda source: source["topic"] == "farming"),
        ("label!=farming", lambda source: source["topic"] != "farming"),
    ],
)
def test_where_uses_the_owners_fields(shared, where, holds):
    expected = {id_ for id_, source in SOURCES.items() if holds(source)}
    assert 0 < len(expected) < len(SOURCES)
    assert {document.id for document in shared[1].export(where=where)} == expected


def test_filters_that_cannot_mean_what_they_say_are_refused(shared):
    _, index = shared
    assert ids(index.search("drought", filter={"term": {"desk.raw": "World"}}))[0] == "farming-2"
    for options, message in (
        ({"where": "dsk!=World"}, "Did you mean 'desk'"),
        ({"where": "post.year=soon"}, "numbers"),
        ({"where": "post.body=wheat"}, "mapped as text"),
        ({"filter": {"bool": {"must_not": {"term": {"cod": "3.1"}}}}}, "'cod'"),
    ):
        with pytest.raises(InputError, match=message):
            index.search("wheat", **options)


def test_the_clause_goes_into_the_owners_query(shared):
    owner, index = shared
    request = index.request("search", "drought")
    body = {
        "query": {"bool": {"must": [request.query, {"match": {"post.body": "wheat"}}]}},
        "aggs": {"topics": {"terms": {"field": "topic.raw"}}},
        "highlight": {"fields": {"post.body": {}}},
    }
    reply = owner.server.request("POST", f"/{request.index}/_search", body)
    assert "<em>Wheat</em>" in reply["hits"]["hits"][0]["highlight"]["post.body"][0]
    assert reply["aggregations"]["topics"]["buckets"][0]["key"] == "farming"


@pytest.mark.parametrize("word", ["0", "1", "2"])
def test_the_owners_free_text_search_does_not_match_derived_fields(shared, word):
    body = {"query": {"query_string": {"query": word}}}
    assert shared[0].request("POST", "/_count", body)["count"] == 0


def test_fit_and_rebuild(owner, index):
    index.fit()
    assert index.classify(QUERY).label == "farming"
    assert index.classify(QUERY).calibrated
    owner.request("DELETE", "/_doc/farming-1")
    assert index.rebuild().documents == len(SOURCES) - 1
    assert index.request("search", "wheat").note is None
    assert index.sync().filled == 0

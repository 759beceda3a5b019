"""Filters, empty input and the other things that users of similar tools trip over."""

import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.samples import ARTICLES, build, ids, numbered


def test_a_filter_applies_before_the_top_k_and_never_pads(location):
    with build(location) as index:
        assert ids(index.search("wheat harvest", k=1, where="year=2023")) == ["farming-4"]
        assert index.search("wheat", where="label=sport") == []
        assert index.classify("the team set a record", where="label=finance").label == "finance"


def test_k_above_the_corpus_size_gives_what_there_is(location):
    with build(location, numbered("red wheat", "red barley", "oats", labels="x")) as index:
        assert sorted(ids(index.search("red", k=10**12))) == ["0", "1"]
        assert ids(index.similar(id="0", k=10**6)) == ["1"]
        assert len(index.classify("red", k=10**6).neighbors) == 2


def test_documents_without_terms_are_kept_and_named(location):
    with build(location, []) as index:
        changes = index.add(numbered("", " \n", "?!", labels="x"))
        assert (changes.documents, changes.without_terms) == (3, ["0", "1", "2"])
        assert index.search("the wheat") == index.similar(id="1") == []
        assert index.classify("wheat").label is None


def test_a_query_that_matches_nothing_keeps_its_place_and_gets_no_label(location):
    with build(location) as index:
        texts = ["", "wheat", "?!", "zzyzx"]
        results = index.classify_batch(texts)
        assert [result.label for result in results] == [None, "farming", None, None]
        assert (results[0].labels, results[0].scores, results[0].neighbors) == ([], {}, [])
        assert list(map(bool, index.search_batch(texts, expand=True))) == [
            False,
            True,
            False,
            False,
        ]
        assert index.search_batch([]) == []


def test_defaults_work_on_five_short_lines_and_queries_are_plain_text(location):
    lines = ("cats purr", "dogs bark", "l'été à Zürich", "O'Brien's AND (boat)", "cats and dogs")
    with build(location, numbered(*lines)) as index:
        assert ids(index.similar("cats purr")) == ["0", "4"]
        assert ids(index.search("été")) == ["2"]
        assert ids(index.search("O'Brien AND \"boat*~ \\")) == ["3"]
        with pytest.raises(InputError, match="label"):
            index.classify("cats")


def test_several_labels_and_unlabelled_documents(location):
    documents = [
        Document(id="1", text="wheat and maize exports", labels=["grain", "trade"]),
        Document(id="2", text="wheat exports rise", labels=["grain", "trade"]),
        Document(id="3", text="oil exports", labels=["oil"]),
        Document(id="4", text="wheat exports"),
    ]
    with build(location, documents) as index:
        result = index.classify("wheat exports")
        assert sorted(result.labels) == ["grain", "trade"]
        assert set(result.scores) == {"grain", "trade", "oil"}
        assert "4" not in ids(result.neighbors)
        assert result.neighbors[0].text == "wheat exports rise"


def test_the_end_of_a_long_document_counts_and_shows_in_the_snippet(location):
    text = "Nothing much happens here. " * 45_000 + "At last a zebra crossed the road."
    with build(location, [*ARTICLES[:3], Document(id="long", text=text)]) as index:
        (hit,) = index.search("zebras")
        assert hit.id == "long"
        assert "a zebra crossed" in hit.snippet
        assert len(hit.snippet) < 200


def test_bad_options_are_named(location):
    with build(location, ARTICLES[:3]) as index:
        for options, message in [
            ({"alpha": "nown=1"}, "Unknown dimension 'nown'.*noun"),
            ({"alpha": {"noun": 0}}, "Every alpha is zero"),
            ({"alpha": "noun=-1"}, "alpha of noun"),
            ({"alpha": "noun=nan"}, "alpha of noun"),
            ({"alpha": "papre"}, "preset"),
            ({"k": 0}, "k must be"),
            ({"offset": -1}, "offset must be"),
            ({"where": "year"}, "FIELD=VALUE"),
            ({"measure": "jaccard"}, "Unknown measure"),
        ]:
            with pytest.raises(InputError, match=message):
                index.similar("wheat", **options)
        with pytest.raises(InputError, match="No document has the id 'x'"):
            index.similar(id="x")
        with pytest.raises(InputError, match="list"):
            index.search_batch("wheat")

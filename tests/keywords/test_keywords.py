"""Keywords as a user meets them."""

import json
import math

import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.samples import ARTICLES, build, numbered
from tests.vectors.formulas import stem_of


@pytest.fixture(scope="module", params=[None, "corpus"])
def index(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("keywords") / "index", vectors=request.param)


def texts(keywords):
    return [keyword.text for keyword in keywords]


def test_a_text_a_document_and_a_label_in_each_store(location, tmp_path):
    with build(location) as index:
        found = index.keywords(id="farming-1", k=4)
        assert found == index.keywords(index.get("farming-1").text, 4)
        assert found[0].text == "wheat harvest"
        embedded = build(tmp_path / "reversed", ARTICLES[::-1])
        assert index.keywords(label="sport") == embedded.keywords(label="sport")


def test_a_label_is_described_by_what_sets_it_apart(tmp_path):
    posts = {"a": ["Wheat and prices.", "Wheat, prices.", "Wheat.", "Barley."]}
    posts["b"] = ["Goals and prices.", "Goals, prices.", "Prices.", "Wheat."]
    documents = [Document(id=x + t, text=t, labels=x) for x, own in posts.items() for t in own]
    found = build(tmp_path / "index", documents).keywords(label="a")
    assert [(word.text, word.score) for word in found] == [
        ("wheat", pytest.approx(3 / 4 * (math.log2(2 + 3 / 1) - 1))),
        ("barley", pytest.approx(1 / 4 * (math.log2(2 + 1 / 1) - 1))),
    ]


def test_a_label_has_words_of_its_own_documents(index):
    own = " ".join(d.text.lower() for d in ARTICLES if d.labels == ("farming",))
    found = index.keywords(label="farming", k=8)
    assert len(found) == 8
    assert all(word.text in own and not word.absent for word in found)


def test_keywords_are_words_with_no_two_forms_of_one(index):
    text = "Companies and a company. The company's women met a woman, the children and a child."
    assert sorted(texts(index.keywords(text, neighbors=0))) == ["children", "companies", "women"]
    for document in ARTICLES:
        found = index.keywords(document.text, 30)
        stems = [stem_of(word) for text in texts(found) for word in text.split()]
        assert len(stems) == len(set(stems)) > 3
        assert all(word.text in document.text.lower() for word in found if not word.absent)


def test_the_end_of_a_long_text_counts(index):
    text = "The team scored a goal. " * 50_000 + "Then came the zeppelin."
    assert "zeppelin" in texts(index.keywords(text, 20))


def test_batches_and_single_calls_agree(tmp_path, index, monkeypatch):
    queries = [document.text for document in ARTICLES] + ["", "the of", "?! 42"]
    singles = [index.keywords(text) for text in queries]
    assert singles[-3:] == [[], [], []]
    monkeypatch.setattr("hvsm.keywords.phrases.BATCH_CHARACTERS", 700)
    # A second index has no neighbours in its cache.
    other = build(tmp_path / "other", vectors=index.info()["vectors"])
    assert other.keywords_batch(queries[::-1] * 2) == singles[::-1] * 2


def test_the_built_in_vectors_offer_the_index_s_own_words_when_asked(tmp_path):
    documents = numbered("Dogs and a puppy.", "Dogs and a dog.", "Dogs, a puppy.", "Tax.", "Tax.")
    index = build(tmp_path / "index", documents, language="en")
    assert texts(index.keywords("A small puppy.")) == ["small puppy"]
    found = index.keywords("A puppy.", neighbors=2)
    assert [(word.text, word.absent) for word in found] == [("puppy", False), ("dogs", True)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Sie haben den Weizen nicht verkauft, weil er", {"weizen", "verkauft"}),
        ("es", "Los precios del trigo y de la cebada", {"precios", "trigo", "cebada"}),
        ("ru", "Это цена на хлеб, но не для них", {"цена", "хлеб"}),
        ("zh", "小麦的价格，小麦，价格", {"小麦", "价格"}),
    ],
)
def test_function_words_are_no_keywords_in_any_language(tmp_path, language, text, expected):
    index = build(tmp_path / "index", numbered(text, "的", labels="x"), language=language)
    assert set(texts(index.keywords(text))) == expected


def test_the_labels_are_those_that_info_lists(location):
    with build(location) as index:
        index.add([Document(id="new", text="Zeppelins fly.", labels="air")])
        index.delete([d.id for d in ARTICLES if d.labels == ("sport",)])
        assert texts(index.keywords(label="air")) == ["zeppelins"]
        listed = ", ".join(map(repr, index.info()["labels"]))
        with pytest.raises(InputError, match=f"The labels are: {listed}.$"):
            index.keywords(label="sport")


def test_a_document_in_passages_is_read_whole(tmp_path):
    text = "The team scored a goal.\n\n" * 300 + "Then came the zeppelin."
    index = build(tmp_path / "index", numbered(text), passages=True)
    assert index.keywords(id="0") == index.keywords(text)


def test_words_come_from_the_language_s_own_pipeline(tmp_path):
    import spacy

    german = "Die Bauern ernten den reifen Weizen. Ein Bauer verkauft die Häuser und ein Haus."
    index = build(tmp_path / "de", numbered(german), tagger="spacy:de_core_news_sm")
    assert sorted(texts(index.keywords(german))) == ["bauern", "häuser", "reifen weizen"]

    # Chinese has no spaces; this pipeline takes each character as a word.
    pipeline = spacy.blank("zh")
    pipeline.add_pipe("attribute_ruler").add([[{"TEXT": {"IN": list("猫鱼")}}]], {"POS": "NOUN"})
    pipeline.to_disk(tmp_path / "zh")
    index = build(tmp_path / "chinese", numbered("猫吃鱼。"), tagger=f"spacy:{tmp_path / 'zh'}")
    assert texts(index.keywords("猫吃鱼，猫睡觉。")) == ["猫", "鱼"]


@pytest.mark.parametrize("dimensions", ["paper", {"crops": ["wheat"]}])
def test_other_dimensions(tmp_path, dimensions):
    index = build(tmp_path / "index", dimensions=dimensions, vectors="corpus")
    assert set(texts(index.keywords(id="farming-1", k=2))) == {"wheat", "harvest"}
    assert "harvest" in texts(index.keywords(label="farming"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one of a text, an id and a label"),
        ({"id": "nobody"}, "No document has the id 'nobody'"),
        ({"label": "Sport"}, "The labels are: 'farming', 'finance'"),
        ({"label": 3}, "A label is a string"),
        ({"text": b"wheat"}, "must be a string"),
        ({"text": "wheat", "k": 0}, "k must be"),
        ({"text": "wheat", "neighbors": -1}, "neighbors must be"),
        ({"text": "wheat", "neighbors": 101}, "can have 100 neighbours"),
    ],
)
def test_bad_requests(index, options, message):
    with pytest.raises(InputError, match=message):
        index.keywords(**options)


def test_the_command(hvsm, tmp_path):
    index = build(tmp_path / "index.hvsm", vectors="corpus")
    assert "(not in the text)" in hvsm("keywords", "wheat").stdout
    queries = '{"id": "=q", "text": "wheat harvest"}\n{"id": "none", "text": ""}\n'
    first, second = map(
        json.loads, hvsm("keywords", "--queries", "-", "-f", "jsonl", stdin=queries).stdout.split()
    )
    assert first["keywords"] == [
        {"text": word.text, "score": word.score, "absent": word.absent}
        for word in index.keywords("wheat harvest")
    ]
    assert second == {"query": "none", "keywords": []}
    header, row = hvsm("keywords", "--label", "sport", "-k", 1, "-f", "csv").stdout.splitlines()
    assert header == "query,rank,text,score,absent"
    assert row.startswith(f"sport,1,{index.keywords(label='sport')[0].text},")

    build(tmp_path / "plain", vectors="none")
    refused = hvsm("keywords", "--id", "sport-1", "--neighbors", 3, "-i", "plain", status=1)
    assert "--vectors" in refused.stderr

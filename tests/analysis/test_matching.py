"""Which spellings find each other, and what the analysis options change."""

import unicodedata

import pytest

from hvsm import Index
from hvsm.errors import InputError
from tests.samples import build, ids, numbered

SCRIPTS = {
    "今年小麦价格上涨了很多。": "小麦",
    "東京でラーメンを食べました。": "ラーメン",
    "서울에서 김치를 먹었다": "김치",
    "ฉันชอบกินข้าวผัด": "ข้าว",
    "Цены на пшеницу выросли": "ПШЕНИЦУ",
    "Η οδός είναι κλειστή": "ΟΔΌΣ",
    "ارتفعت أسعار القمح": "القمح",
    "מחיר החיטה עלה": "החיטה",
    "गेहूँ की कीमत बढ़ी": "कीमत",
    "ઘઉંના ભાવ વધ્યા": "ભાવ",
    "harvest 🌾 time": "🌾",
}


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize("tagger", ["builtin", "spacy:blank:en"])
def test_spellings_of_one_word_find_each_other(tmp_path, tagger):
    pairs = [
        ("café", decomposed("café")),
        ("ÉCOLE", "école"),
        ("O’Brien’s", "O'Brien's"),
        ("“barley”", '"barley"'),
        ("Straße", "STRASSE"),
        ("İzmir", "izmir"),
        ("ﬁeld", "field"),
        ("ＷＨＥＡＴ", "wheat"),
        ("har\u00advest", "harvest"),
        ("oat\u00a0meal", "oat meal"),
        ("exported", "exports"),
    ]
    with build(tmp_path, numbered(*(text for pair in pairs for text in pair)), tagger=tagger) as ix:
        for number, pair in enumerate(pairs):
            for text in pair:
                assert set(ids(ix.search(text))) == {str(2 * number), str(2 * number + 1)}, text


def test_other_scripts_are_found_once_the_index_is_reopened(tmp_path):
    build(tmp_path, numbered(*SCRIPTS)).close()
    with Index.open(tmp_path) as index:
        for number, query in enumerate(SCRIPTS.values()):
            assert ids(index.search(query)) == [str(number)], query
            assert index.search(decomposed(query)) == index.search(query), query
        assert index.search("ﾗｰﾒﾝ") == index.search("ラーメン")


def test_characters_in_the_order_of_the_query_rank_first(tmp_path):
    with build(tmp_path, numbered("京都の東", "東京の都", "パン", "ハン")) as index:
        assert ids(index.search("東京")) == ["1", "0"]
        assert ids(index.search("京都")) == ["0", "1"]
        assert index.search("ﾊﾟﾝ") == index.search("パン")


def test_one_spelling_goes_to_the_dimension_of_its_use(tmp_path):
    texts = numbered("They will book a room.", "She read a good book.")
    with build(tmp_path, texts, dimensions="paper") as index:
        assert index.info()["dimensions"] == ["noun", "verb", "adjective", "adverb", "other"]
        assert ids(index.search("the book")) == ["1"]
        assert ids(index.search("we want to book it")) == ["0"]


@pytest.mark.parametrize("tagger", ["builtin", "spacy:blank:en"])
def test_word_lists_are_dimensions_that_the_index_remembers(tmp_path, tagger):
    lists = {"Praise": ["Loved", "superb"], "food": ["soup", "superb"]}
    texts = numbered("We love it", "Cold soups", "A bare room")
    build(tmp_path, texts, dimensions=lists, tagger=tagger).close()
    with Index.open(tmp_path) as index:
        assert index.info()["dimensions"][:4] == ["word", "praise", "food", "other"]
        query = "loving superb soup room"
        assert [t.dimension for t in index.analyze(query)] == ["praise", "praise", "food", "other"]
        assert ids(index.search(query, alpha="praise=1")) == ["0"]
        assert ids(index.search(query, alpha="food=1")) == ["1"]


@pytest.mark.parametrize("tagger", ["builtin", "spacy:blank:en"])
@pytest.mark.parametrize(
    ("stop_words", "found"), [("default", "the wheat"), ("none", "the wheat"), (["WHEAT"], "the")]
)
def test_stop_words(tmp_path, tagger, stop_words, found):
    with build(tmp_path, numbered("The wheat"), stop_words=stop_words, tagger=tagger) as index:
        assert [word for word in ("the", "wheat") if index.search(word)] == found.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": "pos"}, "Unknown dimensions 'pos'"),
        ({"dimensions": {}}, "1 to 59"),
        ({"dimensions": {"word": ["a"]}}, "cannot be called 'word'"),
        ({"dimensions": {"a": "good"}}, "list of strings"),
        ({"dimensions": {"a": ["very good"]}}, "several words"),
        ({"stop_words": "german"}, "Unknown stop words"),
        ({"stop_words": None}, "list of strings"),
        ({"tagger": None}, "Unknown tagger"),
    ],
)
def test_bad_analysis_options_create_nothing(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Index.create(tmp_path / "a", **options)
    assert not (tmp_path / "a").exists()

"""Stems, function words and detection in languages other than English."""

import logging

import pytest

from hvsm import Index
from hvsm.analysis import Analysis, Analyzer
from hvsm.analysis.languages import NAMES, detect
from hvsm.errors import InputError
from tests.samples import build, ids, numbered

GERMAN = "Die Häuser stehen an der Straße.", "Der Bauer verkauft den Weizen für 1.200 Euro."


def test_an_empty_index_takes_the_language_of_its_first_documents(location, caplog):
    Index.create(location).close()
    with Index.open(location) as index, caplog.at_level(logging.INFO, "hvsm"):
        index.add(numbered(*GERMAN))
    assert "German (de)" in caplog.text
    with Index.open(location) as index:
        assert index.info()["language"] == "de"
        assert ids(index.search("das Haus")) == ids(index.search("strassen")) == ["0"]
        assert ids(index.search("1200")) == ["1"]
        assert {token.dimension for token in index.analyze(GERMAN[0])} == {"other"}
        words = {word for found in index.keywords(GERMAN[1]) for word in found.text.lower().split()}
        assert "weizen" in words
        assert not words & {"der", "den", "für"}


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("es", ["Los niños juegan en el parque con su perro."]),
        ("fr", ["Les chevaux mangent du foin à la ferme."]),
        ("ru", ["Цены на пшеницу выросли"]),
        ("ar", ["ارتفعت أسعار القمح في السوق"]),
        ("zh", ["今年小麦价格上涨了很多。"]),
        ("en", ["alpha beta", "gamma delta"]),
        ("en", ["Café Zürich", "Paella, risotto, lasagna"]),
        ("en", ["car door", "ten men", "hat", "war die"]),
        ("en", ["The tram to Zürich is late.", "Der Zug ist da.", "We are at the stop."]),
        ("en", ["", "123"]),
    ],
)
def test_detection(language, texts):
    assert detect(texts) == language


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("es", "información informacion informaciones"),
        ("fr", "aimé aimée aimees aimer"),
        ("pt-BR", "nação nacao nações"),
        ("Italian", "città citta"),
        ("ru", "ёлка елки ёлками"),
        ("tr", "kitap kitapları KİTAPLARIMIZ"),
        ("nl", "boek boeken"),
    ],
)
def test_forms_share_a_stem_with_or_without_accents(language, words):
    tagged = Analyzer(Analysis.choose(language=language)).tag([words])
    assert len(set(tagged.stems.tolist()) - {0}) == 1


def test_every_language_can_be_chosen_and_a_choice_is_kept(tmp_path):
    for code in NAMES:
        assert len(Analyzer(Analysis.choose(language=code)).tokens(["Zürich 1,5 шум"])[0]) == 3
    with build(tmp_path / "a", numbered(*GERMAN), language="en") as index:
        assert index.info()["language"] == "en"
    with pytest.raises(InputError, match="Unknown language 'klingon'"):
        Index.create(tmp_path / "b", language="klingon")

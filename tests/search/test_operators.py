"""Phrases, exclusions, prefixes and corrections."""

import pickle
import random
import re

import pytest

from hvsm import Document
from hvsm.errors import InputError
from hvsm.query.syntax import MAX_OPERATORS, operators_of
from tests.samples import build, ids, numbered

RED, WINE, GLASS = "A red wine glass broke", "Wine, red and dry", "The red wine and a wine glass"
PHONE, NET = "My iPhone case has Wi-Fi", "The wifi in my phone case"
TEXTS = RED, WINE, GLASS, PHONE, NET, "Glassware is fragile", "Pass --glass to it"


@pytest.mark.parametrize(
    ("query", "phrases", "excluded", "prefixes"),
    [
        ('"a b" -c2 de* -"f g" -hi*', ['"a b"'], ["c2", '"f g"', "hi*"], ["de"]),
        ("“a b” «c d» „e f“", ["“a b”", "«c d»", "„e f“"], [], []),
        ("max_re* -2019 -.net", [], ["2019", ".net"], ["max_re"]),
        ('a 5" nail or a 3" screw', [], [], []),
        ('stray " quote', [], [], []),
        ("ls -l --all well-known - -5 degrees 2*3 * -", [], [], []),
    ],
)
def test_what_is_an_operator(query, phrases, excluded, prefixes):
    found = operators_of(query)
    spelled = (
        [[query[a:b] for a, b in own] for own in (found.phrases, found.prefixes)]
        if found
        else [[], []]
    )
    assert (spelled, found.excluded if found else []) == ([phrases, prefixes], excluded)


@pytest.mark.parametrize("options", [{}, {"dimensions": "paper"}, {"stop_words": ["a", "and"]}])
def test_operators_choose_the_hits(index_of, options):
    index = index_of(*TEXTS, **options)
    expected = {
        '"red wine"': {RED, GLASS},
        '"red wine glass"': {RED},
        '"wine and a wine"': {GLASS},
        '"red wine" "glass broke"': {RED},
        '"glass wine"': set(),
        "wine -glass": {WINE},
        "wine -glas*": {WINE},
        'wine -"red wine"': {WINE},
        'wine -"red wine glass"': {WINE, GLASS},
        "glassw*": {"Glassware is fragile"},
    }
    found = index.search_batch(list(expected))
    assert {query: set(ids(hits)) for query, hits in zip(expected, found, strict=True)} == expected
    assert set(ids(index.search('"dry red" -broke', plain=True))) >= {RED, WINE}
    assert RED in ids(index.similar("wine -glass"))


def test_names_in_operators_and_what_the_result_says(index_of):
    index = index_of(*TEXTS, "Set max_retry_count", "Order 55120", "A refrigerator and a horse")
    assert ids(index.search('"iphone case"')) == ids(index.search('"case has wifi"')) == [PHONE]
    assert set(ids(index.search('"Wi-Fi"'))) == {PHONE, NET}
    assert ids(index.search("case -wi-fi")) == []
    assert ids(index.search("max_ret*")) == ["Set max_retry_count"]
    assert index.search("--glass")[0].id == "Pass --glass to it"

    for typed in "refrigerater", "refirgerater", "refrig":
        hits = index.search(typed)
        assert (len(hits), hits.corrections) == (1, {typed: ["refrigerator"]})
    assert hits.note == "Searched for 'refrigerator' in place of 'refrig'."
    assert pickle.loads(pickle.dumps(hits)).note == hits.note
    assert index.search("house").corrections == {"house": ["horse"]}
    assert index.search("wine").note is None
    notes = {
        "wane": "No document has 'wane'.",
        "hoarze": "No document has 'hoarze'.",
        "55121": "No document has '55121'.",
        "zz*": "No document has 'zz*'.",
        '"fragile horse"': "No document has 'fragile horse' word for word.",
        '"refrigerater"': "No document has 'refrigerater'",
        "broke -wine": "without 'wine'",
        "-wine": "only excludes",
        "?!": "no word",
    }
    for (query, note), hits in zip(notes.items(), index.search_batch(list(notes)), strict=True):
        assert (ids(hits), note in hits.note) == ([], True), query


def test_a_word_that_came_or_went_since_the_last_count(index_of):
    index = index_of("A horse", *(f"filler {number}" for number in range(60)))
    index.add([Document(id="new", text="A house")])
    assert (ids(index.search("house")), index.search("house").note) == (["new"], None)
    assert ids(index.search("hous*")) == ["new"]
    index.delete(["new"])
    assert ids(index.search("house")) == ["A horse"]


def test_pages_of_a_long_phrase_reach_past_many_near_misses(index_of):
    misses = [f"salt water, water pump {number}" for number in range(70)]
    right = [f"The old salt water pump rusted away {'slowly ' * number}" for number in range(5)]
    index = index_of(*misses, *right)
    query = '"salt water pump"'
    pages = [index.search(query, 2, offset=offset, explain=True) for offset in (0, 2, 4)]
    assert [id_ for page in pages for id_ in ids(page)] == ids(index.search(query))
    assert set(ids(index.search(query))) == set(right)


def test_quotes_in_a_long_question_require_nothing(tmp_path):
    with build(tmp_path, numbered(WINE)) as index:
        hits = index.search('which "wine list" of the house has anything red that is dry')
        assert (ids(hits), "require nothing" in hits.note) == (["0"], True)


def test_phrases_agree_with_a_plain_scan(tmp_path):
    rng, words = random.Random(0), ["oak", "elm", "ash", "of", "the"]
    texts = [" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(80)]
    with build(tmp_path, numbered(*texts)) as index:
        for _ in range(60):
            one, other = (" ".join(rng.choices(words, k=rng.randint(1, 4))) for _ in range(2))
            expected = {str(n) for n, text in enumerate(texts) if one in text and other not in text}
            assert set(ids(index.search(f'"{one}" -"{other}"', 100))) == expected, (one, other)


def test_no_query_is_an_error(tmp_path):
    pieces = [*'"“”«»-*-* _.\n(\0\ud800', "wine", "red", "glas", "the", "上海", "C++", "wien", "7"]
    rng = random.Random(0)
    queries = ["".join(rng.choices(pieces, k=rng.randint(0, 9))) for _ in range(1500)]
    with build(tmp_path, numbered(*TEXTS, "上海")) as index:
        for query, hits in zip(queries, index.search_batch(queries), strict=True):
            assert hits or hits.note, query
            for hit in hits:
                assert all(0 <= start < end <= len(hit.text) for start, end in hit.highlights)
        for query, hits in zip(queries[:150], index.search_batch(queries[:150]), strict=True):
            assert index.search(query) == hits
            assert ids(index.search(query, expand=True))[:1] == ids(hits)[:1]


def test_wide_prefixes_and_many_operators_are_bounded(index_of):
    words = ["pre" + re.sub(r"\d", lambda d: "bcdfghjklm"[int(d[0])], str(n)) for n in range(6000)]
    index = index_of(
        " ".join(["precious"] * 2), "precious stone", *(" ".join(words[n::100]) for n in range(100))
    )
    hits = index.search("pre*")
    assert len(hits.corrections["pre*"]) <= 128
    assert "Only the commonest" in hits.note
    many = " ".join(f"-{word} {word[:-1]}x*" for word in words[100:600])
    assert ids(index.search(f"stone {many}")) == ["precious stone"]
    with pytest.raises(InputError, match="--plain"):
        index.search('"a b" ' * (MAX_OPERATORS + 1))

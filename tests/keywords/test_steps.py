"""Each step of the paper against a plain version of it."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hvsm import Document
from hvsm.analysis import Analysis, Analyzer
from hvsm.keywords.nearest import NearestWords, padded
from hvsm.keywords.phrases import candidates
from hvsm.space.terms import stem_keys
from hvsm.vectors import encoder_of, start
from hvsm.vectors.vocabulary import UNIT, Vocabulary, entry_keys, pack, quantised
from tests.samples import ARTICLES, build
from tests.vectors.formulas import by_stem, stem_of
from tests.vectors.samples import topical_vectors, write

ANALYZER = Analyzer(Analysis.choose())


def phrases_of(text, **options):
    (found,) = candidates(ANALYZER, [text], **options)
    return {found.spelling(phrase): count for phrase, count in found.counts.items()}


def keys_of(words):
    return tuple(stem_keys([stem_of(word) for word in words]).tolist())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The long drought quickly cut the wheat harvest.", {"long drought", "wheat harvest"}),
        ("The harvest was very poor.", {"harvest"}),
        ("We sold wheat, barley and 300 tons of oats.", {"wheat", "barley", "tons", "oats"}),
        ("She bought an x-ray machine.", {"x-ray machine"}),
        ("Wheat harvest\nMarket report", {"wheat harvest", "market report"}),
        ("They expect a wheat\n  harvest.", {"wheat harvest"}),
        ("It is the city water board budget committee.", {"city water board budget", "committee"}),
        ("They walked slowly.", {"walked", "slowly"}),
        ("It is 42!", set()),
    ],
)
def test_the_automaton(text, expected):
    assert phrases_of(text).keys() == expected


def test_forms_of_a_phrase_count_together():
    text = "Grain prices rose. The grain price is high."
    assert phrases_of(text) == {"grain prices": 2}
    assert phrases_of(text, every_word=True) == {"grain prices": 2, "rose": 1, "high": 1}


def test_a_phrase_entry_of_a_file_covers_its_words(tmp_path):
    words = ["new", "York", "times", "New_York", "stock", "stock_exchange"]
    path = write(tmp_path / "v.bin", dict(zip(words, np.eye(6), strict=True)), "binary")
    vocabulary = encoder_of(*start(str(path), ANALYZER), ANALYZER).vocabulary
    texts = ["new york stock exchange", "york times", "new zzyzx stock"]
    covers = vocabulary.cover(padded([keys_of(text.split()) for text in texts]))
    assert [[vocabulary.word(entry) for entry in row if entry >= 0] for row in covers] == [
        ["new_york", "stock_exchange"],
        ["york", "times"],
        ["new", "stock"],
    ]


PHRASES = st.text("pqr", min_size=1, max_size=4)


@given(st.lists(PHRASES, min_size=1, max_size=12, unique=True), PHRASES)
def test_a_cover_leaves_out_the_fewest_words_and_then_has_the_fewest_entries(entries, phrase):
    def best(rest):
        if not rest:
            return 0, 0
        options = [np.add(best(rest[len(e) :]), (0, 1)) for e in entries if rest.startswith(e)]
        return min(map(tuple, [np.add(best(rest[1:]), (1, 0)), *options]))

    keys = entry_keys(padded(list(map(keys_of, entries))))
    vocabulary = Vocabulary.from_arrays(pack(entries, keys, np.ones((len(keys), 2), np.int16)))
    (cover,) = vocabulary.cover(padded([keys_of(phrase)]))
    used = [vocabulary.word(entry) for entry in cover if entry >= 0]
    assert (len(phrase) - len("".join(used)), len(used)) == best(phrase)


def test_neighbours_are_the_nearest_of_the_common_words():
    random, words = np.random.default_rng(0), [f"word{number}" for number in range(3000)]
    matrix, keys = quantised(random.normal(size=(3000, 16))), stem_keys(words)
    search = NearestWords(Vocabulary.from_arrays(pack(words, keys, matrix, 2500)), 5)
    chosen = [random.choice(3000, 1 + number % 4, replace=False) for number in range(40)]
    phrases = [tuple(keys[rows].tolist()) for rows in chosen]
    for rows, found in zip(chosen, search.of(phrases), strict=True):
        total = matrix[rows].sum(axis=0)
        cosines = matrix[:2500] @ (total / np.linalg.norm(total)) / UNIT
        places = [words.index(search.vocabulary.word(entry)) for entry in found["entry"]]
        assert found["cosine"] == pytest.approx(np.sort(cosines)[:-6:-1], abs=1e-3)
        assert found["cosine"] == pytest.approx(cosines[places], abs=1e-3)
    assert not search.of([keys_of(["unknown"])])["cosine"].any()


def weight_of(index, documents):
    """RF with labels, else IDF. A word in fewer than two documents weighs as one in one."""
    holders = {}
    for document in documents:
        for stem in {stem_of(token.text.lower()) for token in index.analyze(document.text)}:
            holders.setdefault(stem, []).append(document.labels)

    def weight(stem):
        found = holders.get(stem, [()])
        if not documents[0].labels:
            return math.log((1 + len(documents)) / len(found))
        return max(math.log2(2 + a / max(1, len(found) - a)) for a in Counter(found).values())

    return weight, holders


@pytest.mark.parametrize("has_labels", [True, False])
def test_phrases_are_scored_by_tf_rf_or_tf_idf(tmp_path, has_labels):
    documents = ARTICLES if has_labels else [Document(id=d.id, text=d.text) for d in ARTICLES]
    index = build(tmp_path / "index", documents)
    weight, _ = weight_of(index, documents)
    found = index.keywords("The team saw the wheat harvest. The team set a record in zzyzx.")
    assert {word.text: word.score for word in found} == pytest.approx({
        "team": math.log2(3) * weight("team"),
        "wheat harvest": (weight("wheat") + weight("harvest")) / math.sqrt(2),
        "record": weight("record"),
        "zzyzx": weight("zzyzx"),
    })  # fmt: skip
    assert [word.score for word in found] == sorted((word.score for word in found), reverse=True)


def test_neighbours_are_scored_and_marked(tmp_path):
    vectors = topical_vectors()
    index = build(tmp_path / "index", vectors=write(tmp_path / "v.txt", vectors))
    (weight, holders), table = weight_of(index, ARTICLES), by_stem(vectors)
    least = min(weight(stem) for stem in holders if stem in table)
    uses = Counter()
    for phrase, count in ((["wheat", "harvest"], 2), (["team"], 1)):
        total = sum(table[word] for word in phrase)
        cosines = Counter({s: v @ total / np.linalg.norm(total) for s, v in table.items()})
        for stem, cosine in cosines.most_common(6):
            uses[stem] += count * 0.25 * cosine**6 * (stem not in phrase)
        uses.update(dict.fromkeys(phrase, count))
    expected = {
        stem: math.log2(1 + count) * (weight(stem) if len(holders.get(stem, ())) > 1 else least)
        for stem, count in uses.items()
    }
    found = index.keywords("A wheat harvest, the wheat harvest and a team.", 50, neighbors=6)
    assert {stem_of(word.text): word.score for word in found} == pytest.approx(expected, rel=5e-3)
    assert {word.text for word in found if not word.absent} == {"wheat", "harvest", "team"}
    assert all(word.text in vectors for word in found)

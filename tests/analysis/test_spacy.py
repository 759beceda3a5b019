"""spaCy pipelines as taggers. A blank one stands in where the tags do not matter."""

import subprocess
import sys
import tracemalloc

import pytest

from hvsm import HvsmError, Index
from hvsm.analysis import Analysis, Analyzer
from hvsm.analysis.spacy_tagger import PIECE_CHARACTERS, split_long_text
from hvsm.compiled import core_count
from hvsm.errors import InputError, MissingDependencyError
from tests.samples import ARTICLES, build, ids, numbered

ENGLISH, GERMAN, BLANK = "spacy:en_core_web_sm", "spacy:de_core_news_sm", "spacy:blank:en"

# It has no main guard, on purpose.
SCRIPT = """
import multiprocessing, sys
from hvsm import Document, HvsmError, Index, indexer
multiprocessing.set_start_method("spawn")
indexer.writing.BATCH_DOCUMENTS = 2
print("started")
texts = [f"wheat field{n}" for n in range(20)] + sys.argv[2:]
with Index.create("a.hvsm", tagger=sys.argv[1]) as index:
    try:
        index.add(Document(id=str(n), text=text) for n, text in enumerate(texts))
    except HvsmError as error:
        print(error)
    print(len(index), [hit.id for hit in index.search("field17", 1)])
"""
FRAGILE_PIPELINE = """
import os, spacy

@spacy.Language.component("fragile")
def fragile(doc):
    if doc.text == "die":
        os._exit(9)
    if doc.text == "raise":
        raise KeyError("no such luck")
    return doc

def load(**options):
    nlp = spacy.blank("en")
    nlp.add_pipe("fragile")
    return nlp
"""


def dimensions_of(text, **options):
    (tokens,) = Analyzer(Analysis.choose(**options)).tokens([text])
    return {token.text: token.dimension for token in tokens if not token.is_stop}


def test_german_from_a_file_to_a_label(hvsm, tmp_path):
    (tmp_path / "a.csv").write_text(
        "id;text;label\n"
        "1;Die Bauern ernten schnell den reifen Weizen.;Acker\n"
        "2;Neue Häuser stehen an der großen Straße.;Stadt\n",
        encoding="cp1252",
    )
    hvsm("index", "a.csv", "--tagger", GERMAN)
    with Index.open(tmp_path / "index.hvsm") as index:
        assert ids(index.search("Haus")) == ids(index.search("STRASSEN")) == ["2"]
        assert ids(index.search("die Häuser")) == ["2"]
        assert index.classify("Ein Bauer erntet Gerste.").label == "Acker"
        tokens = index.analyze(index.get("1").text)
        assert [token.dimension for token in tokens if not token.is_stop] == [
            *("noun", "verb", "adverb", "adjective", "noun")
        ]


@pytest.mark.parametrize(
    ("tagger", "text"),
    [(ENGLISH, "The old farmer sold wheat."), (GERMAN, "Der alte Bauer verkauft den Weizen.")],
)
def test_sentence_roles(tagger, text):
    roles = dimensions_of(text, tagger=tagger, dimensions="roles")
    assert list(roles.values()) == ["attribute", "subject", "predicate", "object"]


def test_roles_tell_who_did_what_to_whom(tmp_path):
    texts = numbered("The dog chased the cat.", "The cat chased the dog.", "It rains.")
    with build(tmp_path, texts, tagger=ENGLISH, dimensions="roles") as index:
        assert ids(index.similar("A cat followed a bird.", alpha="subject=1")) == ["1"]


def test_a_text_of_over_a_million_characters_is_counted_whole():
    text = ("Wheat" + " " * 994 + "\n\n") * 1100 + "zebra"
    (tokens,) = Analyzer(Analysis.choose(tagger=ENGLISH)).tokens([text])
    assert [token.start for token in tokens] == list(range(0, len(text), 1001))
    assert tokens[-1].text == "zebra"


@pytest.mark.parametrize(
    ("unit", "ending"), [("one two. ", "."), ("one. two\n\n", "\n"), ("one ", " "), ("x", "x")]
)
def test_long_texts_are_cut_at_the_best_place(unit, ending):
    text = unit * PIECE_CHARACTERS * 2
    pieces = list(split_long_text(text))
    assert "".join(piece for _, piece in pieces) == text
    assert all(text.startswith(piece, start) for start, piece in pieces)
    assert all(len(piece) <= PIECE_CHARACTERS for _, piece in pieces)
    assert {piece[-1] for _, piece in pieces[:-1]} == {ending}


def test_odd_text():
    text = "wheat\ud800barley " + "!" * 100_000 + " oats"
    assert list(dimensions_of(text, tagger=BLANK)) == ["wheat", "barley", "oats"]
    assert dimensions_of("", tagger=BLANK) == {}


def test_tags_do_not_depend_on_the_batch():
    analyzer, texts = Analyzer(Analysis.choose(tagger=ENGLISH)), [d.text for d in ARTICLES]
    assert analyzer.tokens(texts) == [analyzer.tokens([text])[0] for text in texts]


def test_a_stream_of_new_words_leaves_nothing_behind():
    analyzer = Analyzer(Analysis.choose(tagger=BLANK))
    held, tagger = [], analyzer.tagger
    tracemalloc.start()
    for batch in range(4):
        tagger.parse([" ".join(f"word{batch}x{number}" for number in range(2000))])
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # Keeping 2,000 words takes about 700 kB.
    assert held[3] - held[2] < 300_000
    assert "word3x7" not in analyzer.tagger._nlp.vocab.strings


@pytest.mark.skipif(core_count() == 1, reason="one core needs no workers")
@pytest.mark.parametrize(
    ("last_text", "expected"),
    [("oats", ["21 ['17']"]), ("raise", ["no such luck", "0 []"]), ("die", ["died", "0 []"])],
)
def test_workers_in_a_script_without_a_main_guard(tmp_path, last_text, expected):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "fragile.py").write_text(FRAGILE_PIPELINE)
    (tmp_path / "fragile-1.dist-info").mkdir()
    (tmp_path / "fragile-1.dist-info" / "METADATA").write_text("Name: fragile\nVersion: 1\n")
    command = [sys.executable, "script.py", "spacy:fragile", last_text]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stderr == ""
    started, *lines = done.stdout.splitlines()
    assert started == "started"
    assert all(part in line for part, line in zip(expected, lines, strict=True))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"tagger": "spacy:xx_none"}, MissingDependencyError, "python -m spacy download xx_none"),
        ({"tagger": BLANK, "dimensions": "roles"}, InputError, "no parser"),
        ({"dimensions": "roles"}, InputError, "spacy:en_core_web_sm"),
        ({"tagger": "en_core_web_sm"}, InputError, "spacy:NAME"),
    ],
)
def test_a_tagger_that_cannot_work_creates_nothing(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        Index.create(tmp_path / "a", **options)
    assert not (tmp_path / "a").exists()


def test_without_spacy_the_message_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(HvsmError, match="pip install"):
        Index.create(tmp_path, tagger="spacy:fr_core_news_sm")

"""Highlights, and the line that is shown of a hit."""

import pytest

from hvsm.cli.terminal import say_marked
from hvsm.query.snippets import WIDTH
from tests.samples import build, numbered

FILLER = "Nothing much happened on that day at all. " * 12


def marked(text, spans):
    return [text[start:end] for start, end in spans]


def test_highlights_are_the_matches_as_written(index_of):
    text = "🌾 The  Children of Zürich fix a KX-4410,\nand go to the lake to swim."
    index = index_of(text)
    for query, expected in {
        "the child in zurich": ["Children", "Zürich"],
        "kx4410 -pump": ["KX-4410"],
        '"go to the lake"': ["go", "to the", "lake"],
        "swi* chlidren": ["Children", "swim"],
    }.items():
        (hit,) = index.search(query)
        assert marked(hit.text, hit.highlights) == expected
        assert marked(hit.snippet, hit.snippet_highlights) == expected
    assert hit.snippet == " ".join(text.split())


def test_the_snippet_is_where_the_words_meet(tmp_path):
    answer = "The boiler valve\n\n   leaks when cold."
    texts = [f"Boiler boiler boiler. {FILLER * n}{answer} {FILLER}A valve." for n in range(1, 21)]
    with build(tmp_path, numbered(*texts, "x" * 500 + " boiler" + "y" * 500 + " valve")) as index:
        hits = index.search("boiler valve leak", 30)
        for hit in hits[:20]:
            assert hit.snippet[0] == hit.snippet[-1] == "…"
            assert "The boiler valve leaks when cold." in hit.snippet
            assert WIDTH - 30 < len(hit.snippet) <= WIDTH + 2
            assert marked(hit.snippet, hit.snippet_highlights) == ["boiler", "valve", "leaks"]
            assert len(hit.highlights) == 7
        assert hits[20].snippet == "…valve"


@pytest.mark.parametrize(
    ("is_terminal", "expected"), [(True, " a \x1b[1mb\x1b[0m \\x1b\n"), (False, " a b \\x1b\n")]
)
def test_a_terminal_shows_matches_in_bold(monkeypatch, capsys, is_terminal, expected):
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    say_marked("a b \x1b", [(2, 3)], indent=1)
    assert capsys.readouterr().out == expected

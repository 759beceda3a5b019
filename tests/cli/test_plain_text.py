"""A document's text stays text on a terminal and in a spreadsheet."""

import csv
import io
import json
import re

import pytest

from hvsm import Document
from tests.samples import build

HOSTILE = "[bold]wheat[/red] \x1b[2J\x1b]0;title\x07\x9b31m\r\u202e"
COMMANDS = [
    ("search", HOSTILE, "--explain"),
    ("similar", "--id", HOSTILE),
    ("classify", HOSTILE, "--explain"),
    ("analyze", HOSTILE),
    ("keywords", "--id", HOSTILE),
    ("info",),
    ("export",),
]


def assert_harmless(text):
    assert not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f\u202e]", text.replace("\r\n", "\n"))


def build_around(folder, text):
    build(folder / "index.hvsm", [
        Document(id=id_, text=f"{text} wheat", labels=[text], metadata={text: text})
        for id_ in (text, text + "2")
    ]).close()  # fmt: skip


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_no_format_sends_a_control_character_to_a_terminal(cli, tmp_path, command):
    build_around(tmp_path, HOSTILE)
    missing = {"info": "csv", "export": "table"}.get(command[0])
    for format in {"table", "jsonl", "csv"} - {missing}:
        output = cli(*command, "-f", format, terminal=True)
        assert_harmless(re.sub("\x1b\\[[01]m", "", output.out) + output.err)  # hvsm's own bold
        shows_words = command[0] in ("analyze", "keywords")
        assert ("wheat" if shows_words else "[bold]wheat[/red]") in output.out


def test_messages_are_harmless_and_json_keeps_the_exact_text(cli, tmp_path):
    build_around(tmp_path, HOSTILE)
    for command in (("delete", HOSTILE + "3"), ("index", HOSTILE), ("info", "-i", HOSTILE)):
        message = cli(*command, status=1).err
        assert_harmless(message)
        assert r"[bold]wheat[/red] \x1b[2J" in message
    (record,) = cli("similar", "--id", HOSTILE, "-f", "jsonl", terminal=True).records
    assert (record["query"], record["hits"][0]["id"]) == (HOSTILE, HOSTILE + "2")
    assert "trec format cannot hold" in cli("search", "wheat", "-f", "trec", status=1).err


@pytest.mark.parametrize("formula", ["=1+cmd|a", "+a", "-a", "@SUM(A1)", "\t=a", " =a"])
def test_no_csv_cell_is_a_formula(cli, tmp_path, formula):
    build_around(tmp_path, formula)
    queries = json.dumps({"id": formula, "text": "wheat"})
    jobs = ("search", "similar", "classify", "keywords", "analyze")
    for command in (["export"], *([job, "--queries", "-"] for job in jobs)):
        rows = csv.reader(io.StringIO(cli(*command, "-f", "csv", stdin=queries).out))
        cells = [cell for row in rows for cell in row]
        assert f"'{formula}" in cells
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]

"""The manual's examples run, its links lead somewhere, and its reference is current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import cli_reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"(?ms)^(?<!<!-- not run -->\n)```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, capsys):
    """A text block straight after an example holds lines of its output."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "100")
    namespace = {}
    for language, code, shown in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            printed = capsys.readouterr().out
        else:
            done = subprocess.run(["bash", "-ec", code], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed = done.stdout + done.stderr
        for line in shown.splitlines():
            assert words(line).removesuffix("...") in words(printed), f"{code}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        headings = re.findall(r"(?m)^#+ (.*)", path.read_bytes().decode(errors="replace"))
        anchors = {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}
        assert not anchor or anchor in anchors, target


def test_the_command_reference_is_current():
    assert cli_reference.PAGE.read_text(encoding="utf-8") == cli_reference.reference()

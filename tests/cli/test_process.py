"""What only a real process shows."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.samples import build, numbered

HVSM = [sys.executable, "-m", "hvsm"]


def test_version(cli):
    assert cli("--version").out == f"hvsm {version('hvsm')}\n"


@pytest.mark.parametrize("command", ["--help", "info"])
def test_help_and_info_import_nothing_heavy(hvsm, articles, command):
    log = hvsm(command, environment={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "hvsm.cli" in loaded
    assert not loaded & {"numba", "spacy", "sklearn", "scipy", "elastic_transport"}


def test_completion(hvsm):
    line = {"_HVSM_COMPLETE": "complete_bash", "COMP_WORDS": "hvsm s", "COMP_CWORD": "1"}
    assert hvsm(environment=line).stdout.split() == ["search", "similar", "sync", "serve"]


def test_text_and_file_names_under_an_ascii_locale(hvsm, tmp_path):
    (tmp_path / "in" / "été").mkdir(parents=True)
    (tmp_path / "in" / "été" / "日本.txt").write_text("Zürich 日本", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    hvsm("index", "in", environment=ascii_only)
    done = hvsm("search", "Zürich", "-f", "jsonl", environment=ascii_only)
    (hit,) = json.loads(done.stdout)["hits"]
    assert (hit["id"], hit["labels"], hit["snippet"]) == ("été/日本.txt", ["été"], "Zürich 日本")


def test_a_reader_that_leaves_early_causes_no_message(tmp_path):
    build(tmp_path / "index.hvsm", numbered(*["wheat " * 1000] * 200)).close()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*HVSM, "export"], cwd=tmp_path, **pipes) as process:
        assert json.loads(process.stdout.readline())["id"] == "0"
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_is_an_error(articles, tmp_path):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*HVSM, "export"], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr == b"Error: Cannot write the output: No space left on device.\n"

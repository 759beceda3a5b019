"""index, delete, rebuild, info, export and drop."""

import pytest

from hvsm import Document
from tests.samples import ARTICLES, ARTICLES_PATH, build


def test_the_life_of_an_index(cli, location):
    def run(*arguments, **options):
        return cli(*arguments, "-i", location, **options)

    assert run("index", ARTICLES_PATH).out.startswith("Added 32 documents, replaced 0;")
    rows = "id,text,label\nsport-1,zebra,sport\nnew,...,\n"
    output = run("index", "-", "-f", "jsonl", stdin=rows)
    assert output.records[0].items() >= {"added": 1, "replaced": 1, "documents": 33}.items()
    assert "1 document without words: new" in output.err
    assert run("search", "zebra", "-f", "trec").out.startswith("1 Q0 sport-1 1 ")
    assert run("delete", "new").out == "Deleted 1 document; 32 remain.\n"
    output = run("delete", "sport-1", "gone", "-f", "jsonl", status=1)
    assert (output.records[0]["deleted"], output.records[0]["missing"]) == (1, ["gone"])
    assert run("rebuild").out == "Recounted 31 documents.\n"
    assert run("info", "-f", "jsonl").records[0]["documents"] == 31
    assert run("info", "--check").out.endswith("Every checksum matches.\n")
    assert len(run("export", "--where", "label=sport").records) == 7
    for answer in ("n\n", ""):
        assert "Nothing was removed" in run("drop", stdin=answer, status=1).err
    run("drop", stdin="y\n")
    assert "no index" in run("info", status=1).err


def test_a_failed_first_run_leaves_no_index(cli, location):
    rows = "id,text\n" + "".join(f"{number},wheat\n" for number in range(300))
    assert "line 302" in cli("index", "-", "-i", location, stdin=f"{rows}a,b,c\n", status=1).err
    assert "no index" in cli("info", "-i", location, status=1).err


def test_an_export_moves_an_index_to_any_store(cli, location, tmp_path):
    odd = Document(
        id=" 007",
        text="=1+1\r\n\0\u2028日本 ",
        labels=["a, b", '["c"]'],
        metadata={"id": 1, "text": {"label": [1.5, None]}, "none": None},
    )
    documents = [*ARTICLES, odd, Document(text="")]
    build(tmp_path / "index.hvsm", documents).close()
    exported = cli("export").out
    cli("index", "-", "-i", location, stdin=exported)
    assert sorted(cli("export", "-i", location).out.split("\n")) == sorted(exported.split("\n"))


def test_the_index_may_be_named_in_the_environment(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HVSM_INDEX", "deep/my index")
    cli("index", ARTICLES_PATH)
    assert cli("drop", "--yes", "-f", "jsonl").records == [{"dropped": "deep/my index"}]
    assert not list((tmp_path / "deep").iterdir())


def test_a_folder_that_holds_its_own_index(cli, tmp_path):
    (tmp_path / "grain").mkdir()
    (tmp_path / "grain" / "a.txt").write_text("wheat")
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8")
    assert "Passed over photo.jpg: unknown file type" in cli("index", ".").err
    (record,) = cli("index", ".", "-f", "jsonl").records
    assert (record["unchanged"], record["documents"]) == (1, 1)
    assert [one["name"] for one in record["skipped"]] == ["index.hvsm", "photo.jpg"]


def test_a_folder_is_chosen_from_summed_up_and_pruned(cli, tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ["a.md", "b.md", "c.txt", "x.zip", *(f"{number}.png" for number in range(30))]:
        (tmp_path / "docs" / name).write_text("wheat")
    (line,) = (x for x in cli("index", "docs", "--exclude", "*.txt").err.split("\n") if "Pass" in x)
    assert line.startswith("Warning: Passed over 31 files (unknown file type")
    assert line.endswith("30 .png, 1 .zip")
    (tmp_path / "docs" / "a.md").unlink()
    assert "--prune would delete: a.md" in cli("index", "docs", "--include", "*.md").err
    assert "deleted 1, left 1 unchanged" in cli("index", "docs", "--prune").out
    assert "stdin" in cli("index", "-", "--prune", status=1).err
    assert "exactly one" in cli("delete", status=1).err
    assert cli("delete", "--where", "label!=x").out == "Deleted 2 documents; 0 remain.\n"


def test_file_names_that_are_not_unicode(cli, tmp_path):
    (tmp_path / "caf\udce9.txt").write_text("wheat")
    (tmp_path / "caf\udce9.jpg").write_text("")
    (record,) = cli("index", ".", "-f", "jsonl").records
    assert record["skipped"][0]["name"] == "caf\udce9.jpg"
    assert cli("export").records[0]["id"] == r"caf\xe9.txt"


def test_columns_are_chosen_by_option(cli):
    rows = "Nr;Head;Notes;Team\n007;Wheat;It fell;a|b\n"
    columns = ["--id-column", "nr", "--text-column", "Head", "--text-column", "Notes"]
    cli("index", "-", *columns, "--label-column", "Team", "--label-separator", "|", stdin=rows)
    assert cli("export").records == [
        {"id": "007", "text": "Wheat\n\nIt fell", "labels": ["a", "b"], "metadata": {}}
    ]


def test_analysis_comes_from_files_and_cannot_change(cli, tmp_path):
    (tmp_path / "lists.json").write_text('{"crop": ["wheat"]}', encoding="utf-16")
    (tmp_path / "stop.txt").write_text("harvest, Drought\r\nrain\n", encoding="utf-8-sig")
    options = ["--dimensions", "lists.json", "--stop-words", "stop.txt", "--tf", "LOG"]
    cli("index", ARTICLES_PATH, *options)
    cli("index", ARTICLES_PATH, *options)
    tokens = cli("analyze", "the wheat harvest", "-f", "jsonl").records[0]["tokens"]
    assert [(token["dimension"], token["is_stop"]) for token in tokens] == [
        *(("other", False), ("crop", False), ("other", True))
    ]
    assert "cannot change" in cli("index", ARTICLES_PATH, "--dimensions", "paper", status=1).err


@pytest.mark.parametrize("row", ["2,a,b", '2,"a"b'])
def test_a_broken_row_changes_nothing_or_is_counted(cli, articles, tmp_path, row):
    (tmp_path / "a.csv").write_text(f"id,text\n1,zebra\n{row}\n")
    assert "a.csv, line 3" in cli("index", "a.csv", status=1).err
    assert "a.csv, line 3" in cli("index", "a.csv", "-i", "new", status=1).err
    assert (len(articles), (tmp_path / "new").exists()) == (32, False)
    assert "Passed over a.csv, line 3" in cli("index", "a.csv", "--skip-bad-rows").err
    assert len(articles) == 33

"""A mistake gives one line that names it, a status that is not 0, and no data."""

import shlex

import pytest

MISTAKES = {
    "search": "exactly one of TEXT and --queries",
    "similar wheat --id a": "exactly one of",
    "search wheat -i nowhere": "no index at nowhere",
    "analyze wheat -i nowhere": "no index at nowhere",
    "drop --yes -i nowhere": "no index at nowhere",
    "search wheat -i localhost:9200/news": "http://localhost:9200/NAME",
    "search wheat -i ''": "must be a folder",
    "search wheat -k 0": "at least 1",
    "search wheat --alpha nown=1": "Unknown dimension 'nown'",
    "classify wheat --alpha noun=0": "Every alpha is zero",
    "search wheat --where year": "FIELD=VALUE",
    "search wheat --where 'day>01/02/2024'": "2024-01-31",
    "search wheat --where 'price>1,000'": "1234.5",
    "search wheat --filter {": "not JSON",
    "search wheat --filter {}": "needs a server",
    "search wheat --show-request": "server",
    "search --queries missing.txt": "missing.txt: no such file",
    "similar --id nothing": "No document has the id 'nothing'",
    "similar --id \udcff": "not valid",
    "search caf\udce9": "not valid",
    "delete \udcff -f jsonl": "not valid",
    "similar wheat --measure jaccard": "Unknown measure",
    "classify wheat --method forest": "forest",
    "index missing.csv": "missing.csv: no such file",
    "index index.hvsm -i other": "is an index",
    "index a.txt -i a.txt": "not an hvsm index",
    "index a.txt -i a.txt/b": "a.txt/b",
    "index a.txt -i .": "not an hvsm index",
    "index a.txt --encoding klingon": "Unknown encoding",
    "index a.txt -i new --tf sqrt": "sqrt",
    "index a.txt -i new --dimensions a.txt": "not JSON",
    "index a.txt -i new --stop-words german": "give default, none, or a file",
    "index a.txt -i new --shards 2": "for a server",
    "index a.txt --source-query {}": "URL",
    "info --mapping": "server",
}


@pytest.mark.parametrize("command", MISTAKES, ids=ascii)
def test_mistakes(cli, articles, tmp_path, command):
    (tmp_path / "a.txt").write_text("wheat")
    output = cli(*shlex.split(command), status=1)
    (line,) = (own for own in output.err.splitlines() if not own.startswith("The language is"))
    assert line.startswith("Error: ")
    assert MISTAKES[command] in line
    assert output.out == ""
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "index.hvsm"]


@pytest.mark.parametrize("command", ["serach", "search a -k many", "classify a -f trec", "index"])
def test_wrong_usage(cli, command):
    assert "--help" in cli(*command.split(), status=2).err


@pytest.mark.parametrize(
    ("values", "condition", "found"),
    [
        (["2024-03-01", "31/01/2024"], "value>=2024-01-01", "date, such as '31/01/2024' in '1'"),
        (["2024/03/01", "2024"], "value>=2024-01-01", "date, such as '2024' in '1'"),
        (["1500", "1,234.50"], "value>1000", "number, such as '1,234.50' in '1'"),
    ],
)
def test_a_range_tells_of_values_that_it_cannot_compare(cli, location, values, condition, found):
    rows = "id;text;value\n0;wheat;{}\n1;wheat;{}\n2;wheat;\n".format(*values)
    cli("index", "-", "-i", location, stdin=rows)
    output = cli("export", "--where", condition, "-i", location)
    assert [record["id"] for record in output.records] == ["0"]
    assert found in output.err
    cli("delete", "1", "-i", location)
    assert "Warning" not in cli("export", "--where", condition, "-i", location).err

"""classify --keep-columns, and the corrected file indexed again."""

import csv
import io

import pytest

KNOWN = "text,team,customer\nThe card was declined,cards,ann\nMy parcel is late,post,bo\n"
NEW = "text,customer\n=card declined again,cy\nparcel lost,di\nparcel with my card,ed\n"


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.out)))


def save(path, rows):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        table = csv.DictWriter(file, rows[0], delimiter=";")
        table.writeheader()
        table.writerows(rows)
    return path


@pytest.fixture
def run(cli, location):
    def run(*arguments, **options):
        return cli(*arguments, "-i", location, **options)

    run("index", "-", "--label-column", "team", "--vectors", "none", stdin=KNOWN)
    return run


def labels(run):
    exported = run("export").records
    assert len({record["text"] for record in exported}) == len(exported)
    return {record["text"]: record["labels"] for record in exported}


def test_corrections_are_indexed_and_unchecked_guesses_are_not(run, tmp_path):
    rows = rows_of(run("classify", "--queries", "-", "--keep-columns", stdin=NEW))
    assert list(rows[0]) == ["text", "customer", "label", "confidence", "hvsm_guess", "hvsm_id"]
    assert [(row["customer"], row["label"]) for row in rows[:2]] == [
        ("cy", "cards"),
        ("di", "post"),
    ]
    assert 0 < float(rows[0]["confidence"]) <= 1

    rows[0]["hvsm_guess"], rows[2]["label"] = "", "fraud"
    assert "unchecked guess" in run("index", save(tmp_path / "a.csv", rows)).err
    found = labels(run)
    assert (found["=card declined again"], found["parcel with my card"]) == (["cards"], ["fraud"])
    assert "parcel lost" not in found

    rows[2]["label"] = "theft"
    run("index", save(tmp_path / "b.csv", rows), "--accept-guesses")
    found = labels(run)
    assert (found["parcel lost"], found["parcel with my card"]) == (["post"], ["theft"])
    (record,) = run("export", "--where", "label=theft").records
    assert record["metadata"] == {"customer": "ed"}


def test_a_correction_replaces_an_indexed_row_that_has_no_id(run, tmp_path):
    rows = rows_of(run("classify", "--queries", "-", "--keep-columns", stdin=KNOWN))
    rows[1]["label"] = "shipping"
    run("index", save(tmp_path / "a.csv", rows), "--label-column", "team")
    assert labels(run) == {"The card was declined": ["cards"], "My parcel is late": ["shipping"]}


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
def test_the_users_columns_come_back_as_they_were(run, tmp_path):
    table = "Issue key,Summary,Label,Part,Part\nA-1,card declined,old,x,y\nA-2,,,,\n"
    output = run("classify", "--queries", "-", "--keep-columns", stdin=table)
    header, first, second = csv.reader(io.StringIO(output.out))
    assert header == [*table.split("\n")[0].split(","), "hvsm_label", "confidence", "hvsm_guess"]
    assert (first[:6], second) == (
        ["A-1", "card declined", "old", "x", "y", "cards"],
        ["A-2", *[""] * 7],
    )
    run("index", "-", stdin=output.out)
    assert labels(run)["card declined"] == ["old"]
    assert "--queries" in run("classify", "card", "--keep-columns", status=1).err

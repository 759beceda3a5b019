import csv
import json

from tests.samples import ARTICLES


def test_fit_reports_each_method(cli, articles):
    assert "hvsm fit" in cli("classify", "wheat", "--method", "svm", status=1).err
    assert "rough estimate" in cli("classify", "wheat").out
    shown = cli("fit").out
    assert all(word in shown for word in ("α noun", "█", "Accuracy", "Milliseconds", "svm weight"))
    assert "rough estimate" not in cli("classify", "wheat").out
    report = json.loads(cli("fit", "--method", "svm", "--degree", 3, "-f", "jsonl").out)
    assert report["outcomes"]["svm"]["settings"]["kernel"] == "polynomial"
    answer = cli("classify", ARTICLES[0].text, "--method", "svm", "-f", "jsonl").out
    assert json.loads(answer)["label"] == ARTICLES[0].labels[0]


def test_csv_shows_the_confidence_that_is_tested(cli, articles, tmp_path):
    articles.fit()
    queries = tmp_path / "queries.csv"
    queries.write_text("text\nwheat harvest\nThe striker scored\nin the year\nof my cat and dog\n")
    shown = cli("classify", "--queries", queries, "--min-confidence", 0.7, "-f", "csv").out
    rows = list(csv.DictReader(shown.splitlines()))
    assert {bool(row["label"]) for row in rows} == {True, False}
    assert all(bool(row["label"]) == (float(row["confidence"]) >= 0.7) for row in rows)

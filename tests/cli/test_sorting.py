import csv
import io
from dataclasses import replace

from hvsm import Document
from tests.samples import ARTICLES, build


def test_duplicates(cli, articles):
    assert cli("duplicates").err == "No document is a near-copy of another.\n"
    articles.add(Document(id="=1+1\x1b", text=ARTICLES[0].text))
    assert cli("duplicates", "-f", "jsonl").records == [{"ids": ["=1+1\x1b", "farming-1"]}]
    assert "1,'=1+1" in cli("duplicates", "-f", "csv").out
    assert cli("duplicates").out.startswith("2 copies: =1+1\\x1b, farming-1\n  Wheat harvest")
    assert "from 0.3 to 1" in cli("duplicates", "--threshold", "80", status=1).err


def test_renamed_topics_become_labels_and_nothing_else_changes(cli, articles, tmp_path):
    topics = cli("topics", "-k", "4", "-f", "jsonl").records
    assert [list(topic) for topic in topics] == [["topic", "keywords", "ids"]] * 4
    assert topics[0]["ids"][0] in cli("topics", "-k", "4").out
    sheet, name = cli("topics", "-k", "4", "-f", "csv").out, articles.topics(4)[0].name
    (tmp_path / "topics.csv").write_text(sheet.replace(name, "mine"))
    cli("index", "topics.csv")
    assert {d.id for d in articles.export(where="label=mine")} == set(topics[0]["ids"])
    for document in ARTICLES:
        assert replace(articles.get(document.id), labels=document.labels) == document


def test_a_corrected_audit_can_be_indexed(cli, tmp_path):
    right = next(document for document in ARTICLES if document.id == "finance-3")
    index = build(
        tmp_path / "index.hvsm", [replace(d, labels="sport") if d is right else d for d in ARTICLES]
    )
    (line,) = cli("audit", "-k", "1", "-f", "jsonl").records
    assert (line["id"], line["labels"], line["suggested"]) == (right.id, ["sport"], "finance")
    assert cli("audit").out.startswith("finance-3 is labelled sport; its neighbours say finance")
    sheet = cli("audit", "-k", "1", "-f", "csv").out
    assert next(csv.DictReader(io.StringIO(sheet)))["suggested"] == "finance"
    (tmp_path / "audit.csv").write_text(sheet.replace(",sport,", ",finance,"), newline="")
    cli("index", "audit.csv")
    mended = index.get(right.id)
    assert (mended.text, mended.labels) == (right.text, right.labels)
    assert mended.metadata.items() >= right.metadata.items()

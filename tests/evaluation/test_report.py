"""The page that evaluate writes."""

import pytest
from lxml import html

from hvsm import Document
from hvsm.errors import InputError
from tests.samples import build

MARKUP = "</title></svg><script>alert(1)</script><img src=x onerror='alert(2)'>\"{{ 7 * 7 }}"


def parsed(path):
    """The page, which must hold nothing that loads or runs."""
    page = html.parse(path).getroot()
    assert not page.xpath("//script | //img | //link | //iframe | //*[@src or @href or @onerror]")
    assert "url(" not in page.findtext(".//style")
    return page


def headings(page):
    return page.xpath("//h2/text()")


@pytest.fixture
def marked_up(tmp_path):
    return build(
        tmp_path / "index",
        [
            Document(id=f"a{MARKUP}", text=f"wheat {MARKUP}", labels=[f"one{MARKUP}"]),
            Document(id="b", text="tanker", labels=[f"two{MARKUP}"]),
        ],
    )


def test_text_stays_text_in_a_classification_report(marked_up, tmp_path):
    test = Document(id=f"c{MARKUP}", text=f"barley {MARKUP}", labels=[f"three{MARKUP}"])
    marked_up.evaluate(queries=[test], report=tmp_path / "report.html")
    page = parsed(tmp_path / "report.html")
    for start in ("a", "c", "wheat ", "barley ", "one", "three"):
        assert start + MARKUP in page.text_content()
    assert headings(page) == [
        "Weights (α)", "Coverage against accuracy", "Calibration", "Confusion matrix",
        "Commonest confusions", "Worst mistakes", "Labels",
    ]  # fmt: skip


def test_text_stays_text_in_a_retrieval_report(marked_up, tmp_path):
    query = Document(id=f"q{MARKUP}", text=f"barley {MARKUP}")
    marked_up.evaluate(queries=[query], qrels={query.id: {"b": 1}}, report=tmp_path / "report.html")
    text = parsed(tmp_path / "report.html").text_content()
    assert all(start + MARKUP in text for start in ("a", "q", "wheat ", "barley "))


def test_a_report_without_any_answer(marked_up, tmp_path):
    marked_up.evaluate(queries=[Document(text="", labels=["x"])], report=tmp_path / "report.html")
    assert "Calibration" not in headings(parsed(tmp_path / "report.html"))


def test_the_matrix_gathers_rare_labels(tmp_path):
    documents = [Document(text=f"word{n}", labels=[f"label{n}"]) for n in range(130)]
    build(tmp_path / "index", documents).evaluate(queries=documents, report=tmp_path / "r.html")
    cells = parsed(tmp_path / "r.html").xpath("//svg[@class='matrix']//rect/title/text()")
    assert len(cells) == 101
    assert "(30 rarer labels) → (30 rarer labels): 30 (100.0% of the row)" in cells


@pytest.mark.parametrize(
    ("name", "message"), [("test.jsonl", "ending in .html"), ("no/r.html", "no folder")]
)
def test_a_bad_report_path_is_refused(marked_up, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        marked_up.evaluate(report=tmp_path / name)

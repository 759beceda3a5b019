import csv
import io
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hvsm.corpus import read_documents, spreadsheet_safe, write_documents
from hvsm.document import Document

keys = st.sampled_from(["id", "title", "text", "label", "labels", "metadata", ""]) | st.text()
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(['{"a": 1}', ""])
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(keys, inner),
    max_leaves=4,
)
documents = st.builds(
    Document,
    id=st.text(max_size=20),
    text=st.text(),
    labels=st.lists(st.just('["a"]') | st.text(min_size=1), max_size=3),
    metadata=st.dictionaries(keys, values, max_size=4),
)


def exported(documents, output_format):
    stream = io.StringIO()
    assert write_documents(documents, stream, output_format=output_format) == len(documents)
    return stream.getvalue()


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(documents, max_size=3))
def test_jsonl_reads_back_exactly(tmp_path_factory, documents):
    path = tmp_path_factory.getbasetemp() / "export.jsonl"
    path.write_bytes(exported(documents, "jsonl").encode())
    assert [doc.to_bytes() for doc in read_documents(path)] == [doc.to_bytes() for doc in documents]


def test_csv_reads_back(write):
    documents = [
        Document(id="007", text='a, "b"\nc', labels=["oil, gas"], metadata={"title": "t", "n": 1}),
        Document(id="2", text="", labels=["é😀", "b"]),
        Document(id="3", text="d", labels=['["a"]']),
    ]
    assert list(read_documents(write("a.csv", exported(documents, "csv")))) == documents


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", "\t=1", " =1", "\n=1", "＝1"])
def test_formulas_stay_text(cell):
    content = exported([Document(id=cell, text=cell, labels=[cell])], "csv")
    assert list(csv.reader(io.StringIO(content)))[1] == [f"'{cell}"] * 3 + [""]


@pytest.mark.parametrize("cell", ["", "a=b", "-1.5", "007"])
def test_harmless_cells_are_unchanged(cell):
    assert spreadsheet_safe(cell) == cell


def test_reading_does_not_depend_on_the_locale(write, tmp_path):
    write("é/日本.txt", "café")
    script = (
        "import sys; from hvsm.corpus import read_documents\n"
        "print(ascii([(d.id, d.text) for d in read_documents(sys.argv[1])]))"
    )
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], env=os.environ | ascii_locale, text=True
    )
    assert output.strip() == ascii([("é/日本.txt", "café")])

import gzip
import json

import pytest

from hvsm.corpus import read_documents
from hvsm.document import Document
from hvsm.errors import InputError

ROWS = [{"id": "1", "text": "café", "n": 1.5}, {"id": "2", "text": "oil", "label": ["a", "b"]}]
DOCUMENTS = [
    Document(id="1", text="café", metadata={"n": 1.5}),
    Document(id="2", text="oil", labels=["a", "b"]),
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", LINES),
        ("a.ndjson", "\n" + LINES.replace("\n", "\r\n \r\n")),
        ("a.jsonl", LINES.encode("utf-8-sig")),
        ("a.jsonl", LINES.encode("utf-16")),
        ("a.jsonl", LINES.encode("cp1252")),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.jsonl", json.dumps(ROWS)),
        ("a.json", LINES),
        ("a.json", json.dumps(ROWS, indent=2)),
        ("a.json", "".join(json.dumps(row, indent=2) for row in ROWS)),
        ("a.json", json.dumps({"description": "two rows", "data": ROWS})),
        ("a.json", json.dumps({"count": 2, "posts": ROWS}, indent=1)),
    ],
    ids=lambda _: "",
)
def test_the_same_rows_in_every_shape(write, stdin, name, content):
    for source in (write(name, content), stdin(content)):
        documents = list(read_documents(source))
        assert [document.to_bytes() for document in documents] == [d.to_bytes() for d in DOCUMENTS]


@pytest.mark.parametrize("number", ["7", "1.10", "1e3", "7.0", "123456789012345678901234567890"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_numbers_become_ids_and_labels_as_written(write, name, number):
    content = f'{{"id": {number}, "text": "a"}}\n{{"id": "x", "label": [{number}], "text": "a"}}'
    first, second = read_documents(write(name, content))
    assert (first.id, second.labels) == (number, (number,))


def test_nan_is_a_missing_value(write):
    path = write("a.jsonl", '{"id": "1", "text": "a", "label": NaN, "price": NaN}')
    assert list(read_documents(path)) == [Document(id="1", text="a")]


def test_a_long_array_is_read_across_buffers(write):
    rows = [{"id": str(n), "text": "é\n" * (n * 997 % 5000), "ok": True} for n in range(400)]
    path = write("a.json", json.dumps(rows, indent=0))
    documents = list(read_documents(path))
    assert [{"id": doc.id, "text": doc.text, **doc.metadata} for doc in documents] == rows
    assert documents[-1].origin == f"{path}, line {2 + 399 * 5}, item 400"


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b'{"text": "cut', "not valid JSON"),
        (b"12", "expected an object"),
        (b'{"txet": "a"}', "no column is named"),
        (b'{"text": "\\ud83d"}', "half of a surrogate pair"),
        (b'{"text": "a", "id": [1]}', "expected text or a number"),
    ],
)
def test_a_bad_line_is_named_or_counted(write, line, problem):
    path = write("a.jsonl", LINES.encode().replace(b"\n", b"\n" + line + b"\n", 1))
    with pytest.raises(InputError, match=rf"a\.jsonl, line 2: .*{problem}"):
        list(read_documents(path))
    skipped = []
    assert list(read_documents(path, skip_bad_rows=True, on_skip=skipped.append)) == DOCUMENTS
    assert [item.name for item in skipped] == [f"{path}, line 2"]


@pytest.mark.parametrize("end", ["", ",", ',{"text": "b', '{"text": "b"}]'])
def test_a_cut_array_is_refused(write, end):
    with pytest.raises(InputError, match="line 2: not valid JSON"):
        list(read_documents(write("a.json", '[\n{"text": "a"}' + end)))

import datetime
import gzip
import sys
from decimal import Decimal

import pytest

from hvsm.corpus import read_documents
from hvsm.document import Document
from hvsm.errors import InputError, MissingDependencyError
from tests.corpus import samples

TABLE = 'id,text,label,year\n007,"Café, ""au lait""",food,2020\n8,The owner’s €5,,\n'
DOCUMENTS = [
    Document(id="007", text='Café, "au lait"', labels=["food"], metadata={"year": "2020"}),
    Document(id="8", text="The owner’s €5"),
]


def separated_by(separator):
    return TABLE.replace(",", separator).replace(f"Café{separator}", "Café,")


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        *map(separated_by, [";", "\t", "|", ", "]),
        *map(TABLE.encode, ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
        gzip.compress(TABLE.encode("utf-16")),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace("\n", ",\n"),
        TABLE.replace("\n8", "\n\n  \n,,,\n8"),
        TABLE.replace("id,text,label", "ID ,Text , LABEL"),
        TABLE.rstrip(),
    ],
    ids=lambda _: "",
)
def test_the_same_table_as_people_save_it(write, stdin, content):
    assert list(read_documents(write("a.CSV", content))) == DOCUMENTS
    assert list(read_documents(stdin(content))) == DOCUMENTS


@pytest.mark.parametrize(
    "above", ["Sales\n\n", "Summary\n\n", "sep=,\n", "Title,Sales\n", "Description,Export\n\n"]
)
def test_rows_above_the_header_are_reported(write, above):
    skipped = []
    path = write("a.csv", above + TABLE)
    assert list(read_documents(path, on_skip=skipped.append)) == DOCUMENTS
    assert [str(item) for item in skipped] == [f"{path}, line 1: stands above the header"]


def test_prose_is_not_taken_for_the_header(write):
    text = "Dear all\n\nHello, message, for you"
    (document,) = read_documents(write("a.csv", f'text,year\n"{text}",1\n'))
    assert document.text == text


def test_a_single_column_keeps_its_commas(write):
    path = write("a.csv", 'text\nwheat, review; rye\n"oil, gas"\n')
    assert [document.text for document in read_documents(path)] == [
        "wheat, review; rye",
        "oil, gas",
    ]


def test_origin_is_the_line_where_a_row_starts(write):
    path = write("a.csv", 'id,text\n1,"a\nb"\n2,c\n')
    assert [doc.origin for doc in read_documents(path)] == [f"{path}, line 2", f"{path}, line 4"]


def test_a_huge_cell_and_a_nul_are_read(write):
    texts = ["a\0b", "word " * 100_000 + "end"]
    path = write("a.csv", "id,text\n" + "".join(f"1,{text}\n" for text in texts))
    assert [document.text for document in read_documents(path)] == texts


def test_tsv_written_without_quoting(write):
    texts = ['"Open quote', '"Great" film', 'a 5" disk']
    path = write("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))
    assert [document.text for document in read_documents(path)] == texts


@pytest.mark.parametrize("separator", ["\t", "|"])
def test_bare_quotes_that_pair_up_swallow_nothing(write, separator):
    rows = [["1", '"Open', "a"], ["2", "plain", "b"], ["3", 'a disk of 5"', "c"], ["4", '"x', 'y"']]
    lines = (separator.join(row) + "\n" for row in [["id", "text", "label"], *rows])
    documents = read_documents(write("a.tsv", "".join(lines)))
    assert [[d.id, d.text, *d.labels] for d in documents] == rows


def test_a_quoted_cell_in_tsv_may_still_span_lines(write):
    path = write("a.tsv", 'id\ttext\tlabel\n1\t"a\n""b""\tc"\tx\n')
    assert [document.text for document in read_documents(path)] == ['a\n"b"\tc']


def test_an_issue_tracker_repeats_columns_for_a_list(write):
    content = (
        "Summary,Issue key,Issue id,Labels,Labels,Description,Comment,Comment,Watcher,Watcher\n"
        "Pump leaks,OPS-1,101,water,urgent,At night.,Seal worn,Replaced,ann,\n"
        "Door sticks,OPS-2,102,,,,,,,\n"
    )
    assert list(read_documents(write("a.csv", content))) == [
        Document(
            id="OPS-1",
            text="Pump leaks\n\nAt night.\n\nSeal worn\n\nReplaced",
            labels=["water", "urgent"],
            metadata={"Issue id": "101", "Watcher": ["ann"]},
        ),
        Document(id="OPS-2", text="Door sticks", metadata={"Issue id": "102"}),
    ]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"2,a,b", "has 3 cells and the header 2"),
        (b"2", "has 1 cells and the header 2"),
        (b'2,"a"b', "quoted cell is not closed"),
        (b"2,\xff", "0xFF is not valid utf-8"),
        (b"x" * 600 + b",a", "id is longer"),
    ],
    ids=["surplus", "short", "quote", "byte", "id"],
)
def test_a_bad_row_is_named_or_counted(write, row, problem):
    path = write("a.csv", "id,text\n1,café\n".encode() + row + b"\n3,c\n")
    with pytest.raises(InputError, match=rf"a\.csv, line 3: .*{problem}.*--skip-bad-rows"):
        list(read_documents(path, encoding="utf-8"))
    skipped = []
    documents = read_documents(path, encoding="utf-8", skip_bad_rows=True, on_skip=skipped.append)
    assert [(doc.id, doc.text) for doc in documents] == [("1", "café"), ("3", "c")]
    assert [(item.kind, item.name) for item in skipped] == [("row", f"{path}, line 3")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            'id,text\n1,"never closed\n2,b\n',
            "line 2: a quoted cell is not closed properly by line 3",
        ),
        ("text,id,id\n1,2,3\n", "2 columns are named 'id'"),
        ("name;notes\na;b\n", "found 'name', 'notes'"),
        ("\n" * 40 + "text\na\n", "no column is named"),
    ],
)
def test_refused_tables(write, content, message):
    with pytest.raises(InputError, match=message):
        list(read_documents(write("a.csv", content)))


def test_excel_unicode_text_is_a_table_when_a_column_is_named(write):
    path = write("a.txt", separated_by("\t").encode("utf-16"))
    assert list(read_documents(path, text_columns=["text"])) == DOCUMENTS


def test_xlsx_cells_are_read_as_shown(write, stdin):
    header = [None, "id", "text", "label", "day", "price"]
    book = samples.workbook(
        Notes=[["made by hand"]],
        Data=[["Sales"], [], header, [None, 7, "wheat", 1.0, datetime.datetime(2020, 3, 1), 2.5]],
        More=[["id", "text", "year"], [8, "oil"]],
        Old=[["text"], ["secret"]],
    )
    book["Data"]["B4"].number_format = "000"
    book["Old"].sheet_state = "hidden"
    content = samples.saved(book.save)
    for source in (write("a.xlsx", content), stdin(content)):
        skipped = []
        assert list(read_documents(source, on_skip=skipped.append)) == [
            Document(
                id="007", text="wheat", labels=["1"], metadata={"day": "2020-03-01", "price": 2.5}
            ),
            Document(id="8", text="oil"),
        ]
        assert [item.name.partition(", ")[2] for item in skipped] == [
            "sheet 'Data', row 1",
            "sheet 'Old'",
            "sheet 'Notes'",
        ]


def test_parquet(write):
    content = samples.parquet(
        id=[2**62], text=["wheat"], label=[["a", "b"]], price=[Decimal("2.50")], image=[b"\xff"]
    )
    skipped = []
    assert list(read_documents(write("a.parquet", content), on_skip=skipped.append)) == [
        Document(id=str(2**62), text="wheat", labels=["a", "b"], metadata={"price": 2.5})
    ]
    assert [item.reason for item in skipped] == ["holds binary data"]


def test_a_missing_extra_prints_its_install_line(write, monkeypatch):
    path = write("a.parquet", samples.parquet(text=["a"]))
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(MissingDependencyError, match=r"pip install 'hvsm\[parquet\]'"):
        list(read_documents(path))

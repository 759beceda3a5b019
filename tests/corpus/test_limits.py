import gzip
import subprocess
import sys
import zipfile

import pyarrow
import pytest
from pyarrow.parquet import write_table

from hvsm.corpus import read_documents
from hvsm.errors import InputError
from tests.corpus import samples

MEGABYTE = 1 << 20
READ_UNDER_A_CAP = """
import resource, sys
from hvsm.corpus import read_documents
from hvsm.errors import InputError
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (600 << 20),) * 2)
try:
    sum(1 for _ in read_documents(sys.argv[1]))
except InputError as error:
    print(error)
"""


def refusal(path):
    if sys.platform != "linux":
        pytest.skip("the memory cap needs Linux")
    return subprocess.check_output([sys.executable, "-c", READ_UNDER_A_CAP, path], text=True)


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "txt", "pdf"])
def test_a_gzip_bomb_of_four_gigabytes(write, suffix):
    bomb = gzip.compress(b" " * 4 * MEGABYTE) * 1024
    assert "decompression bomb" in refusal(write(f"a.{suffix}.gz", bomb))


def test_a_gzip_bomb_of_rows_is_refused_before_its_first_row(write):
    bomb = gzip.compress(b'{"text": "a"}\n' * 300_000) * 1024
    with pytest.raises(InputError, match="decompression bomb"):
        next(read_documents(write("a.jsonl.gz", bomb)))


def test_a_gzip_bomb_behind_honest_data(write):
    honest = b"".join(b'{"text": "%d"}\n' % hash((n, n)) for n in range(40_000))
    bomb = gzip.compress(honest) + gzip.compress((b" " * 4095 + b"\n") * 1024) * 1024
    assert "decompression bomb" in refusal(write("a.jsonl.gz", bomb))


@pytest.mark.parametrize("suffix", ["xlsx", "docx"])
def test_a_zip_bomb(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b" " * 40 * MEGABYTE)
    assert "decompression bomb" in refusal(path)


@pytest.mark.parametrize(
    ("suffix", "start"),
    [("jsonl", '{"text": "'), ("csv", "id,text\n1,"), ("txt", "word " * 20_000)],
    ids=["jsonl", "csv", "txt"],
)
def test_an_endless_document(write, suffix, start):
    path = write(f"a.{suffix}", start)
    with path.open("ab") as file:
        file.truncate(4096 * MEGABYTE)  # Sparse: it takes no room on disk.
    assert "more than 100,000,000 characters" in refusal(path)


def test_an_endless_json_string(write):
    path = write("a.json", b'[{"text": "' + b"a" * 101_000_000)
    message = refusal(path)
    path.unlink()
    assert "more than 100,000,000 characters" in message


def test_a_workbook_with_one_far_cell_is_read_under_the_cap(write):
    book = samples.workbook(Data=[["text"], ["wheat"]])
    book["Data"]["XFD100000"] = "far"
    assert "row 100000: the row has 16384 cells" in refusal(
        write("a.xlsx", samples.saved(book.save))
    )


@pytest.mark.parametrize("depth", [102, 2_000, 200_000])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_deep_nesting(write, name, depth):
    path = write(name, '{"text": "a", "deep": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match="line 1: values are nested more than 100 levels"):
        list(read_documents(path))


def test_deep_html(write):
    with pytest.raises(InputError, match="nested more than 10,000 levels"):
        list(read_documents(write("a.html", "<div>" * 100_000 + "</x>" * 100_000)))


def test_a_pdf_bomb(write):
    assert "cannot be read as PDF" in refusal(write("a.pdf", samples.pdf(" " * 80 * MEGABYTE)))


def test_json_lines_need_no_heavy_library(write):
    script = (
        "import sys; from hvsm.corpus import read_documents; list(read_documents(sys.argv[1]))\n"
        "print(*sys.modules)"
    )
    path = write("a.jsonl", '{"text": "wheat"}')
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    assert not {"chardet", "clevercsv", "docx", "lxml", "openpyxl", "pyarrow", "pypdf"} & set(
        loaded
    )


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_parquet_bomb(tmp_path, use_dictionary):
    """With a dictionary, one stored value stands for every row, and the file's sizes look small."""
    rows = pyarrow.array([0] * (2000 if use_dictionary else 4), "int32")
    texts = pyarrow.DictionaryArray.from_arrays(rows, ["a " * 10 * MEGABYTE])
    path = tmp_path / "a.parquet"
    options = {"compression": "zstd", "use_dictionary": use_dictionary, "store_schema": False}
    write_table(pyarrow.table({"text": texts}), path, write_statistics=False, **options)
    assert "decompression bomb" in refusal(path)

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hvsm.corpus import read_documents, read_queries
from hvsm.errors import InputError


def text_of(source, **options):
    (document,) = read_documents(source, **options)
    return document.text


@pytest.mark.parametrize(
    "text",
    [
        "café",
        "à",
        "a naïve buyer paid £5 for the wheat",
        "€5",
        "it’s",
        "ÉCOLE",
        "Größe – “gut” ½ ±2° São João Ærø ¿",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_files(write, text, encoding):
    assert text_of(write("a.txt", text.encode(encoding))) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Цены на нефть и хлеб", "cp1251"),
        ("今日は良い天気ですね", "cp932"),
        ("Zażółć gęślą jaźń w Łodzi", "cp1250"),
        ("Příliš žluťoučký kůň úpěl", "cp1250"),
        ("İstanbul'da buğday fiyatı yükseldi", "cp1254"),
        ("Η τιμή του σιταριού", "cp1253"),
        ("小麦价格上涨了很多", "gb18030"),
    ],
)
def test_a_legacy_encoding_is_detected_and_the_guess_is_shown(write, caplog, text, encoding):
    assert text_of(write("a.txt", text.encode(encoding))) == text
    (message,) = caplog.messages
    assert all(part in message for part in ("a.txt is not UTF-8", text.split()[0], "--encoding"))


@pytest.mark.parametrize("ascii_bytes", [(1 << 20) - 1, 3 << 20])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_that_comes_late(write, stdin, ascii_bytes, encoding):
    text = ("the wheat " * ascii_bytes)[:ascii_bytes] + "été, for the owner’s £5"
    content = text.encode(encoding)
    assert text_of(write("a.txt", content)) == text
    assert (
        text_of(
            stdin(gzip.compress(content[:ascii_bytes], 0) + gzip.compress(content[ascii_bytes:])),
            input_format="text",
        )
        == text
    )


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\n")))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_bytes(f"ab{text}c".encode())
    assert [query.text for query in read_queries(path)] == [f"ab{text}c"]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_one_bad_byte_in_utf8_spoils_only_its_row(write, position):
    rows = ['{"text": "Málaga"}'.encode()] * 2
    rows.insert(position, b'{"text": "it\x92s"}')
    skipped = []
    path = write("a.jsonl", b"\n".join(rows))
    documents = read_documents(path, skip_bad_rows=True, on_skip=skipped.append)
    assert [document.text for document in documents] == ["Málaga"] * 2
    assert [one.name for one in skipped] == [f"{path}, line {position + 1}"]


def test_a_stated_encoding_is_used(write, caplog):
    assert text_of(write("a.txt", "Łódź".encode("cp852")), encoding="cp852") == "Łódź"
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "café ".encode() * 5000 + b"\xff", {}, "0xFF is not valid utf-8.*--encoding"),
        ("a.txt", "wheat".encode("utf-16")[:-1], {"encoding": "utf-16"}, "--encoding"),
        ("a.txt", b"a", {"encoding": "rot13"}, "Unknown encoding"),
        ("a.txt", b"a", {"input_format": "yaml"}, "Unknown input format"),
        ("a.txt.gz", gzip.compress(b"wheat")[:-6], {}, "gzip data is damaged"),
        ("a.bin", b"wheat", {}, "cannot tell the format"),
    ],
    ids=lambda _: "",
)
def test_refusals(write, name, content, options, message):
    with pytest.raises(InputError, match=message):
        text_of(write(name, content), **options)


@pytest.mark.parametrize("source", ["missing.csv", ""])
def test_a_missing_source_is_refused_before_iterating(source):
    with pytest.raises(InputError, match="no such file or folder"):
        read_documents(source)


def test_plain_lines_on_stdin_are_queries(stdin):
    queries = read_queries(stdin("wheat, review\noil\n"))
    assert [query.text for query in queries] == ["wheat, review", "oil"]

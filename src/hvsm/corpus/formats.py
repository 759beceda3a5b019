"""The formats that can be read, and which of them a stream is in."""

import re
from collections.abc import Callable, Iterator

from hvsm.corpus import mail, markup, prose
from hvsm.corpus.columns import Columns
from hvsm.corpus.delimited import delimited_rows, split_header
from hvsm.corpus.json_rows import json_rows, jsonl_rows
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.parquet import parquet_rows
from hvsm.corpus.spreadsheets import xlsx_rows
from hvsm.corpus.streams import Stream
from hvsm.corpus.tables import HEADER_SEARCH_ROWS, SURE_HEADER_SCORE, header_position
from hvsm.errors import InputError

ROW_READERS: dict[str, Callable[[Stream, ReadOptions], Iterator[Record]]] = {
    "jsonl": jsonl_rows,
    "json": json_rows,
    "csv": delimited_rows,
    "tsv": delimited_rows,
    "xlsx": xlsx_rows,
    "parquet": parquet_rows,
}
TEXT_READERS: dict[str, Callable[[Stream], prose.Prose]] = {
    "text": prose.plain_text,
    "markdown": markup.markdown_text,
    "html": markup.html_text,
    "pdf": prose.pdf_text,
    "docx": prose.docx_text,
    "mail": mail.message_text,
}
INPUT_FORMATS = (*ROW_READERS, *TEXT_READERS, "mbox")

_BY_SUFFIX = {name: name for name in INPUT_FORMATS} | {
    "ndjson": "jsonl",
    "tab": "tsv",
    "xlsm": "xlsx",
    "txt": "text",
    "rst": "text",
    "md": "markdown",
    "eml": "mail",
    "htm": "html",
    "xhtml": "html",
}
_BY_SIGNATURE = {b"PK\x03\x04": "xlsx", b"PAR1": "parquet", b"%PDF": "pdf"}


def suffix_of(name: str) -> str:
    """The suffix beneath any `.gz`; empty if there is none, or only a number as in `post.0042`."""
    stem, _, suffix = name.lower().removesuffix(".gz").rpartition(".")
    return suffix if stem and not suffix.isdigit() else ""


def format_by_name(name: str) -> str | None:
    return _BY_SUFFIX.get(suffix_of(name))


def format_by_content(stream: Stream, columns: Columns) -> str:
    """The format of stdin, or of a file whose name does not tell."""
    if found := _BY_SIGNATURE.get(stream.head[:4]) or mail.format_of(stream.head):
        return found
    preview = re.sub("\r\n?", "\n", stream.preview()).strip()
    if re.match(r'\[\s*[{"\]]|\{\s*\n', preview):
        return "json"
    if not preview or re.match(r'\{\s*"', preview):
        return "jsonl" if "\n" in preview else "json"
    # Queries may be plain lines, so only their first line can be a header, and only a sure one.
    lines = preview.split("\n", HEADER_SEARCH_ROWS)[
        : 1 if columns.for_queries else HEADER_SEARCH_ROWS
    ]
    top = [split_header(line)[1] for line in lines]
    if columns.for_queries and not columns.chosen:
        is_sure = columns.header_score(top[0]) >= SURE_HEADER_SCORE
        names_the_text = not {"text", "query"}.isdisjoint(top[0]) and ", " not in lines[0]
        return "csv" if is_sure or names_the_text else "text"
    if columns.chosen or header_position(top, columns) is not None:
        return "csv"
    raise InputError(
        f"{stream.name}: cannot tell the format. Give --input-format ({', '.join(INPUT_FORMATS)}), "
        "and for a table name its text column with --text-column."
    )

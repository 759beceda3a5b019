"""A user's own rows: read beside their documents, and written back with more columns."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, Unpack

import orjson

from hvsm.corpus.export import spreadsheet_safe
from hvsm.corpus.files import file_documents, format_of, query_lines
from hvsm.corpus.folders import File, file_name
from hvsm.corpus.formats import ROW_READERS
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.reading import FileOptions, read_documents, read_options
from hvsm.corpus.records import plain, to_documents
from hvsm.corpus.review import Review, take_review
from hvsm.corpus.streams import open_stream
from hvsm.corpus.tables import Repeated
from hvsm.document import Document
from hvsm.errors import InputError


@dataclass(frozen=True, slots=True)
class SourceRow:
    """A row's own columns, and the document that indexing them gives.

    `review` is what the row says of an earlier `classify --keep-columns`.
    """

    columns: Mapping[str, Any]
    document: Document
    has_id: bool
    review: Review | None = None


def read_rows(source: str | Path, **options: Unpack[FileOptions]) -> Iterator[SourceRow]:
    """The rows of a table or a JSON file. A text file has one a line, and a folder one a file."""
    documents = read_documents(source, **options)  # This checks the source and the options.
    if str(source) != "-" and Path(source).is_dir():
        return map(_as_row, documents)
    return _file_rows(None if str(source) == "-" else Path(source), options)


def _as_row(document: Document) -> SourceRow:
    columns = {"id": document.id, "text": document.text, "metadata": document.metadata or None}
    return SourceRow(columns, document, has_id=True)


def _file_rows(path: Path | None, given: FileOptions) -> Iterator[SourceRow]:
    options = read_options(False, **given)
    with open_stream(path, encoding=options.encoding) as stream:
        try:
            found = format_of(stream, path, options)
        except InputError:  # No header was found, so these are plain lines.
            found = "text"
        if found in ROW_READERS:
            yield from _table_rows(ROW_READERS[found](stream, options), options)
        elif found == "text":
            for line in query_lines(stream, options):
                yield SourceRow({"text": line.text}, Document(text=line.text), has_id=False)
        else:
            file = File(stream.name, file_name(path.name) if path else "", found)
            yield from map(_as_row, file_documents(stream, file, None, options))


def _table_rows(records: Iterable[Record], options: ReadOptions) -> Iterator[SourceRow]:
    row: Mapping[str, Any] = {}
    review = None

    def own_columns() -> Iterator[Record]:
        nonlocal row, review
        for origin, row in records:
            review = None
            if options.columns.layout(row).is_reviewed:
                row, review = take_review(row, accept_guesses=options.accept_guesses)
            yield origin, row

    # Each document is made before the next row is read.
    for document in to_documents(own_columns(), options):
        id_column = options.columns.layout(row).id
        has_id = row[id_column] not in (None, "") if id_column else bool(options.columns.id)
        yield SourceRow(row, document, has_id, review)


def write_rows(rows: Sequence[Mapping[str, Any]], stream: TextIO) -> None:
    """Writes CSV for a spreadsheet. Columns that shared a name are written so again."""
    widths: dict[str, int] = {}
    for row in rows:
        for name, value in row.items():
            widths[name] = max(widths.get(name, 1), len(value) if type(value) is Repeated else 1)
    # Quotes on every text keep it whole in a spreadsheet that splits at semicolons.
    table = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if rows:
        table.writerow(spreadsheet_safe(name) for name in widths for _ in range(widths[name]))
    for row in rows:
        cells: list[Any] = []
        for name, width in widths.items():
            values = value if type(value := row.get(name)) is Repeated else [value]
            cells += [*map(_cell, values), *[""] * (width - len(values))]
        table.writerow(cells)


def _cell(value: Any) -> Any:
    simple = plain(value)
    if isinstance(simple, dict | list | bool):
        return orjson.dumps(simple).decode()
    if isinstance(simple, float):
        return value if type(value) is float else str(value)  # JSON's 1.10 stays so.
    return spreadsheet_safe(simple) if isinstance(simple, str) else "" if simple is None else simple

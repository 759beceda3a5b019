"""The entry points: a source in, documents or queries out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hvsm.corpus.columns import Columns, NoTextColumnError
from hvsm.corpus.folders import beir_file, readable_files
from hvsm.corpus.formats import (
    INPUT_FORMATS,
    ROW_READERS,
    TEXT_READERS,
    format_by_content,
    format_by_name,
)
from hvsm.corpus.reading import Reading, Record, Skipped
from hvsm.corpus.records import to_documents
from hvsm.corpus.streams import Stream, open_stream
from hvsm.document import Document
from hvsm.errors import InputError, MissingDependencyError


class RowOptions(TypedDict, total=False):
    id_column: str | None
    text_columns: Sequence[str]
    label_column: str | None
    label_separator: str | None
    skip_bad_rows: bool
    on_skip: Callable[[Skipped], None] | None


class FileOptions(RowOptions, total=False):
    input_format: str | None
    encoding: str | None


def read_documents(source: str | Path, **options: Unpack[FileOptions]) -> Iterator[Document]:
    """Streams the documents of a file, a folder, or stdin (`-`).

    Columns that are not named here are found by their usual names; the rest become metadata. A
    broken row raises InputError unless `skip_bad_rows` is set. Whatever is passed over goes to
    `on_skip`, or without it is warned of.
    """
    return _read(source, _reading(False, **options))


def read_queries(source: str | Path, **options: Unpack[FileOptions]) -> Iterator[Document]:
    """Like `read_documents`, but a row without an id gets its number, counted from 1.

    Rows with an empty text are kept, and a text file holds one query a line.
    """
    return _read(source, _reading(True, **options))


def documents_from_records(
    records: Iterable[Record], **options: Unpack[RowOptions]
) -> Iterator[Document]:
    """Turns (origin, row) pairs into documents by the rules of `read_documents`."""
    return to_documents(records, _reading(False, **options))


def _reading(
    for_queries: bool,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    **others: Any,
) -> Reading:
    texts = (text_columns,) if isinstance(text_columns, str) else tuple(text_columns)
    columns = Columns(id=id_column, texts=texts, label=label_column, for_queries=for_queries)
    return Reading(columns=columns, **others)


def _read(source: str | Path, reading: Reading) -> Iterator[Document]:
    """Checks what can be checked at once; the reading itself is lazy."""
    if reading.input_format not in (None, *INPUT_FORMATS):
        raise InputError(
            f"Unknown input format {reading.input_format!r}; use {', '.join(INPUT_FORMATS)}."
        )
    try:
        "a".encode(reading.encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {reading.encoding!r}; use a name such as utf-8, utf-16 or cp1252."
        ) from None
    if str(source) == "-":
        return _file_documents(None, reading)
    try:
        os.stat(source)  # noqa: PTH116 - Path("") would be the current folder.
    except PermissionError:
        raise InputError(f"{source}: cannot be reached; check the rights of its folders.") from None
    except (OSError, ValueError):
        raise InputError(f"{source}: no such file or folder; check the path.") from None
    path = Path(source)
    return _folder_documents(path, reading) if path.is_dir() else _file_documents(path, reading)


def _file_documents(path: Path | None, reading: Reading) -> Iterator[Document]:
    with open_stream(path, encoding=reading.encoding) as stream:
        named = format_by_name(path) if path else None
        if named == "text" and reading.columns.chosen:
            named = None  # Excel saves tab-separated tables as .txt.
        found = reading.input_format or named or format_by_content(stream, reading.columns)
        if found in ROW_READERS:
            yield from to_documents(ROW_READERS[found](stream, reading), reading)
        elif found == "text" and reading.columns.for_queries:
            yield from _query_lines(stream, reading)
        else:
            id_ = _id_of(path.name) if path else "1" if reading.columns.for_queries else ""
            yield Document(id=id_, text=TEXT_READERS[found](stream), origin=stream.name)


def _query_lines(stream: Stream, reading: Reading) -> Iterator[Document]:
    """A query's id is its line number. Empty lines count, except those that end the file."""

    def query(number: int, text: str) -> Document:
        return Document(id=str(number), text=text, origin=f"{stream.name}, line {number}")

    last = 0
    for number, line in enumerate(stream.lines(), 1):
        if line.isspace():
            continue
        yield from (query(empty, "") for empty in range(last + 1, number))
        last = number
        if problem := stream.decoding_problem(line):
            reading.bad_row(f"{stream.name}, line {number}", problem)
        else:
            yield query(number, line.strip())


def _folder_documents(folder: Path, reading: Reading) -> Iterator[Document]:
    if path := beir_file(folder, reading):
        yield from _file_documents(path, reading)
        return
    for path in readable_files(folder, reading):
        id_ = _id_of(path.relative_to(folder).as_posix())
        labels = id_.split("/")[:-1][:1]
        found = reading.input_format or format_by_name(path) or "text"
        started = False
        try:
            with open_stream(path, encoding=reading.encoding) as stream:
                if found in TEXT_READERS:
                    text = TEXT_READERS[found](stream)
                    yield Document(id=id_, text=text, labels=labels, origin=stream.name)
                    continue
                rows = ROW_READERS[found](stream, reading)
                for document in to_documents(rows, reading, folder_labels=labels):
                    started = True
                    yield document
        except (InputError, MissingDependencyError) as error:
            # A file is passed over whole or not at all, and a broken table is the user's to mend.
            is_unusable = isinstance(error, NoTextColumnError) or (
                found in TEXT_READERS and isinstance(error, InputError)
            )
            if started or not (is_unusable or reading.skip_bad_rows):
                raise
            reading.skip("file", str(path), str(error))


def _id_of(name: str) -> str:
    """A file's name as the same valid Unicode under every locale."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")

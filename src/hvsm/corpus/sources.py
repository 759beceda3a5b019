"""The entry points: a source in, documents or queries out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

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


def read_documents(
    source: str | Path,
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_separator: str | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    on_skip: Callable[[Skipped], None] | None = None,
) -> Iterator[Document]:
    """Streams the documents of a file, a folder, or stdin (`-`).

    Columns that are not named here are found by their usual names; the rest become metadata. A
    broken row raises InputError unless `skip_bad_rows` is set. Whatever is passed over goes to
    `on_skip`, or without it is warned of.
    """
    reading = Reading(
        columns=_columns(id_column, text_columns, label_column),
        label_separator=label_separator,
        input_format=input_format,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        on_skip=on_skip,
    )
    return _read(source, reading)


def read_queries(
    source: str | Path,
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_separator: str | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    skip_bad_rows: bool = False,
    on_skip: Callable[[Skipped], None] | None = None,
) -> Iterator[Document]:
    """Like `read_documents`, but a row without an id gets its number, counted from 1.

    Rows with an empty text are kept, and a text file holds one query a line.
    """
    reading = Reading(
        columns=_columns(id_column, text_columns, label_column, for_queries=True),
        label_separator=label_separator,
        input_format=input_format,
        encoding=encoding,
        skip_bad_rows=skip_bad_rows,
        on_skip=on_skip,
    )
    return _read(source, reading)


def documents_from_records(
    records: Iterable[Record],
    *,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_separator: str | None = None,
    skip_bad_rows: bool = False,
    on_skip: Callable[[Skipped], None] | None = None,
) -> Iterator[Document]:
    """Turns (origin, row) pairs into documents by the rules of `read_documents`."""
    reading = Reading(
        columns=_columns(id_column, text_columns, label_column),
        label_separator=label_separator,
        skip_bad_rows=skip_bad_rows,
        on_skip=on_skip,
    )
    return to_documents(records, reading)


def _columns(
    id_: str | None, texts: Sequence[str], label: str | None, *, for_queries: bool = False
) -> Columns:
    texts = (texts,) if isinstance(texts, str) else tuple(texts)
    return Columns(id=id_, texts=texts, label=label, for_queries=for_queries)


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

"""The entry points: a source in, documents or queries out."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hvsm.corpus.columns import Columns
from hvsm.corpus.files import found_file, named_file
from hvsm.corpus.folders import file_name, readable_files
from hvsm.corpus.formats import INPUT_FORMATS
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.records import to_documents
from hvsm.corpus.skipping import Skipped, warn_of
from hvsm.corpus.source import Source, SourcePart
from hvsm.corpus.tables import ABOVE_HEADER
from hvsm.document import Document
from hvsm.errors import InputError

# Raise it when a reader comes to give other documents, so that unchanged files are read again.
_READERS_VERSION = 1


class RowOptions(TypedDict, total=False):
    id_column: str | None
    text_columns: Sequence[str]
    label_column: str | None
    label_separator: str | None
    accept_guesses: bool
    skip_bad_rows: bool
    on_skip: Callable[[Skipped], None] | None


class FileOptions(RowOptions, total=False):
    input_format: str | None
    encoding: str | None
    include: Sequence[str]
    exclude: Sequence[str]


def read_documents(source: str | Path, **options: Unpack[FileOptions]) -> Source:
    """Streams the documents of a file, a folder, or stdin (`-`).

    Columns that are not named here are found by their usual names; the rest become metadata. A
    broken row raises InputError unless `skip_bad_rows` is set. Whatever is passed over goes to
    `on_skip`, or without it is warned of.
    """
    return _FileSource(source, read_options(False, **options))


def read_queries(source: str | Path, **options: Unpack[FileOptions]) -> Iterator[Document]:
    """Like `read_documents`, but a row without an id gets its number, counted from 1.

    Rows with an empty text are kept, and a text file holds one query a line.
    """
    return _FileSource(source, read_options(True, **options))


def documents_from_records(
    records: Iterable[Record], **options: Unpack[RowOptions]
) -> Iterator[Document]:
    """Turns (origin, row) pairs into documents by the rules of `read_documents`."""
    return to_documents(records, read_options(False, **options))


def source_from_records(
    name: str, records: Iterable[Record], **options: Unpack[RowOptions]
) -> Source:
    """The same as a named source, which is not pruned if a row was passed over."""
    own = read_options(False, **options)

    def on_skip(skipped: Skipped) -> None:
        source.left_out.add("")
        own.skip(skipped.kind, skipped.name, skipped.reason)

    source = Source(name, to_documents(records, replace(own, on_skip=on_skip)))
    return source


def read_options(
    for_queries: bool,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    **others: Any,
) -> ReadOptions:
    if unknown := others.keys() - FileOptions.__annotations__.keys():
        raise TypeError(f"{min(unknown)!r} is not among {', '.join(FileOptions.__annotations__)}")
    texts = (text_columns,) if isinstance(text_columns, str) else tuple(text_columns)
    columns = Columns(id=id_column, texts=texts, label=label_column, for_queries=for_queries)
    options = ReadOptions(columns=columns, **others)
    if options.input_format not in (None, *INPUT_FORMATS):
        raise InputError(
            f"Unknown input format {options.input_format!r}; use {', '.join(INPUT_FORMATS)}."
        )
    try:
        "a".encode(options.encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {options.encoding!r}; use a name such as utf-8, utf-16 or cp1252."
        ) from None
    return options


class _FileSource(Source):
    """Checks what can be checked at once; the reading itself is lazy."""

    def __init__(self, source: str | Path, options: ReadOptions) -> None:
        self._options = options
        self._path = None if str(source) == "-" else Path(source)
        try:
            mode = os.stat(source).st_mode if self._path else 0  # noqa: PTH116 - Path("") is "."
        except PermissionError:
            raise InputError(
                f"{source}: cannot be reached; check the rights of its folders."
            ) from None
        except (OSError, ValueError):
            raise InputError(f"{source}: no such file or folder; check the path.") from None
        self._is_folder = stat.S_ISDIR(mode)
        # A pipe is no place that could be read again.
        is_place = self._is_folder or stat.S_ISREG(mode)
        super().__init__(file_name(os.path.realpath(source)) if is_place else "", ())
        columns = options.columns
        self._settings = repr([
            _READERS_VERSION, columns.id, columns.texts, columns.label, options.label_separator,
            options.input_format, options.encoding, options.accept_guesses,
        ])  # fmt: skip

    def parts(self) -> Iterator[SourcePart]:
        name, current = self.name or None, ""
        files: list[Skipped] = []  # To be summed up at the end, where there is no `on_skip`.

        def report(skipped: Skipped) -> None:
            if skipped.kind == "file" and not self._options.on_skip:
                files.append(skipped)
            else:
                self._options.skip(skipped.kind, skipped.name, skipped.reason)

        def note_and_report(skipped: Skipped) -> None:
            if skipped.kind != "part" and skipped.reason != ABOVE_HEADER:
                self.left_out.add(current)
            report(skipped)

        options = replace(self._options, on_skip=note_and_report)
        if self._path and self._is_folder:
            for file in readable_files(self._path, replace(options, on_skip=report), self.left_out):
                current = file.name
                yield SourcePart(current, self._state(file.path), found_file(file, name, options))
        else:
            state = self._state(self.name) if name else None
            yield SourcePart("", state, named_file(self._path, name, options))
        warn_of(files)

    def _state(self, path: str) -> str | None:
        try:
            status = os.stat(path)  # noqa: PTH116 - It runs for every file.
        except (OSError, ValueError):
            return None
        # The time of the last change of status shows a copy that kept the other time.
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {self._settings}"

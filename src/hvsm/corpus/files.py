"""The documents of one file, whatever its format."""

from collections.abc import Iterator
from pathlib import Path

from hvsm.corpus import mail
from hvsm.corpus.columns import NoTextColumnError
from hvsm.corpus.folders import File, file_name
from hvsm.corpus.formats import ROW_READERS, TEXT_READERS, format_by_content, format_by_name
from hvsm.corpus.options import ReadOptions
from hvsm.corpus.prose import Prose
from hvsm.corpus.records import to_documents
from hvsm.corpus.streams import Stream, open_stream
from hvsm.document import Document, Provenance
from hvsm.errors import InputError, MissingDependencyError


def format_of(stream: Stream, path: Path | None, options: ReadOptions) -> str:
    """The format of a file that the user named, or of stdin."""
    named = format_by_name(path.name) if path else None
    if named == "text" and options.columns.chosen:
        named = None  # Excel saves tab-separated tables as .txt.
    return options.input_format or named or format_by_content(stream, options.columns)


def named_file(path: Path | None, source: str | None, options: ReadOptions) -> Iterator[Document]:
    """The documents of a file that the user named, or of stdin."""
    for_queries = options.columns.for_queries
    with open_stream(path, encoding=options.encoding) as stream:
        found = format_of(stream, path, options)
        if found == "text" and for_queries:
            yield from query_lines(stream, options)
        else:
            name = file_name(path.name) if path else "1" if for_queries else ""
            yield from file_documents(stream, File(stream.name, name, found), source, options)


def found_file(file: File, source: str | None, options: ReadOptions) -> Iterator[Document]:
    """The documents of a file in a folder. It is passed over, whole, if it is of no use."""
    started, path = False, Path(file.path)
    try:
        with open_stream(path, encoding=options.encoding) as stream:
            file.format = file.format or mail.format_of(stream.head)
            for document in file_documents(stream, file, source, options):
                started = True
                yield document
    except (InputError, MissingDependencyError) as error:
        # A broken table is the user's to mend.
        is_unusable = isinstance(error, NoTextColumnError) or (
            file.format not in ROW_READERS and isinstance(error, InputError)
        )
        if started or not (is_unusable or options.skip_bad_rows):
            raise
        options.skip("file", str(path), str(error))


def file_documents(
    stream: Stream, file: File, source: str | None, options: ReadOptions
) -> Iterator[Document]:
    labels = [file.label] if file.label else []
    provenance = (
        Provenance(source, is_file=file.format in (None, *TEXT_READERS)) if source else None
    )

    def document(id_: str, origin: str, prose: Prose) -> Document:
        return Document(
            id=id_,
            text=prose.text,
            labels=prose.labels or labels,
            metadata=prose.metadata,
            origin=origin,
            provenance=provenance,
            outline=prose.outline,
        )

    if file.format in ROW_READERS:
        rows = ROW_READERS[file.format](stream, options)
        yield from to_documents(rows, options, provenance=provenance, folder_labels=labels)
    elif file.format == "mbox":
        for origin, prose in mail.mbox_messages(stream, options):
            # A hash, since a message's position changes when an earlier one is deleted.
            content = Document(text=prose.text, metadata=prose.metadata, origin=origin)
            yield document(f"{file.name}#{content.id[:16]}", origin, prose)
    else:
        yield document(file.name, stream.name, TEXT_READERS[file.format or "text"](stream))


def query_lines(stream: Stream, options: ReadOptions) -> Iterator[Document]:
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
            options.bad_row(f"{stream.name}, line {number}", problem)
        else:
            yield query(number, line.strip())

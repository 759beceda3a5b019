"""Which files of a folder are read."""

import os
from collections.abc import Iterator
from pathlib import Path

from hvsm.corpus.formats import format_by_name, suffix_of
from hvsm.corpus.reading import Reading
from hvsm.errors import InputError

_INDEX_MARKER = "hvsm.lock"


def beir_file(folder: Path, reading: Reading) -> Path | None:
    """In a folder laid out as BEIR's are, the one file to read. The rest is reported."""
    corpus, queries = (
        next(
            (path for end in ("", ".gz") if (path := folder / f"{name}.jsonl{end}").exists()), None
        )
        for name in ("corpus", "queries")
    )
    if not (corpus and queries):
        return None
    wanted = queries if reading.columns.for_queries else corpus
    for path in _entries(folder):
        if path != wanted:
            reading.skip("file", str(path), f"only {wanted.name} is read from a BEIR folder")
    return wanted


def readable_files(folder: Path, reading: Reading) -> Iterator[Path]:
    """The files at any depth, in order of name. Whatever is left out is reported."""
    if (folder / _INDEX_MARKER).exists():
        raise InputError(f"{folder}: is an index, not a source; `hvsm export` writes it as one.")
    root = folder.resolve()
    pending = _entries(folder)[::-1]
    while pending:
        path = pending.pop()
        try:
            if reason := _reason_to_pass(path, root, reading):
                reading.skip("file", str(path), reason)
                continue
            if path.is_dir():
                pending += _entries(path)[::-1]
                continue
        except (PermissionError, InputError) as error:
            reading.skip("file", str(path), str(error))
            continue
        yield path


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}).") from None


def _reason_to_pass(path: Path, root: Path, reading: Reading) -> str | None:
    if path.name.startswith((".", "~$")) or path.name == "__MACOSX":
        return "hidden"
    if path.is_symlink():
        # A link in an unpacked download must not pull a private file into the index.
        if not Path(os.path.realpath(path)).is_relative_to(root):
            return "a link that leads out of the folder; name its target as a source"
        if path.is_dir():
            return "a link to a folder"
    if path.is_dir():
        return "an hvsm index" if (path / _INDEX_MARKER).exists() else None
    if not path.is_file():
        return "not a regular file"
    if suffix_of(path) and not (reading.input_format or format_by_name(path)):
        return "unknown file type; if it is plain text, give --input-format text"
    return None

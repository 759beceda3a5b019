"""Which files of a folder are read."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hvsm.corpus.formats import format_by_name, suffix_of
from hvsm.corpus.options import ReadOptions
from hvsm.corpus.skipping import UNKNOWN_TYPE
from hvsm.errors import InputError

_INDEX_MARKERS = {"hvsm.json", "hvsm.lock"}
_MAILDIR = {"cur", "new", "tmp"}


@dataclass(slots=True)
class File:
    """A file to read. `name` is its path below the folder; `format` is None if nothing tells it."""

    path: str
    name: str
    format: str | None
    label: str = ""


def file_name(name: str) -> str:
    """A file's name as the same valid Unicode under every locale."""
    return name if name.isascii() else os.fsencode(name).decode("utf-8", "backslashreplace")


def readable_files(folder: Path, options: ReadOptions, left_out: set[str]) -> Iterator[File]:
    """The files at any depth, in order of name.

    The other files and folders are named in `left_out`, and reported unless a pattern chose so.
    """
    top = _entries(str(folder))
    if any(entry.name in _INDEX_MARKERS for entry in top):
        raise InputError(f"{folder}: is an index, not a source; `hvsm export` writes it as one.")
    is_included, is_excluded = _matcher(options.include), _matcher(options.exclude)
    root, only = folder.resolve(), _beir_file(top, options)
    # Each entry with the name of its folder, and whether that is a Maildir or lies in one.
    pending = [(entry, "", _is_maildir(top)) for entry in reversed(top)]
    while pending:
        entry, parent, is_mail = pending.pop()
        name = parent + file_name(entry.name)
        try:
            is_folder = entry.is_dir()
            if is_folder and is_mail and entry.name == "tmp":
                continue  # These messages are still being delivered.
            if (is_excluded and is_excluded(name + "/" * is_folder)) or (
                is_included and not is_folder and not is_included(name)
            ):
                left_out.add(name)
                continue
            if only and name != only:
                raise InputError(f"only {only} is read from a BEIR folder")
            _check(entry, root, in_maildir=is_mail)
            if is_folder:
                entries = _entries(entry.path)
                if any(inner.name in _INDEX_MARKERS for inner in entries):
                    raise InputError("an hvsm index")
                holds_mail = (is_mail and entry.name in _MAILDIR) or _is_maildir(entries)
                pending += [(inner, name + "/", holds_mail) for inner in reversed(entries)]
                continue
            file = _file(entry, name, is_mail, options)
        except (OSError, InputError) as error:
            left_out.add(name)
            reason = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else error
            options.skip("file", str(Path(entry.path)), str(reason))
        else:
            yield file


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{Path(folder)}: cannot be listed ({error.strerror}).") from None


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool] | None:
    """Patterns are those of .gitignore, in any case."""
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec

    listed = [patterns] if isinstance(patterns, str) else patterns
    try:
        spec = GitIgnoreSpec.from_lines(line.lower().removeprefix("./") for line in listed)
    except ValueError as error:
        raise InputError(f"{error}; write a pattern such as '*.md' or 'drafts/'.") from None
    return lambda name: spec.match_file(name.lower())


def _beir_file(entries: list[os.DirEntry[str]], options: ReadOptions) -> str | None:
    """In a folder laid out as BEIR's are, the one file to read."""
    names = {entry.name.removesuffix(".gz"): entry.name for entry in reversed(entries)}
    if not {"corpus.jsonl", "queries.jsonl"} <= names.keys():
        return None
    return names["queries.jsonl" if options.columns.for_queries else "corpus.jsonl"]


def _is_maildir(entries: list[os.DirEntry[str]]) -> bool:
    return {"cur", "new"} <= {entry.name for entry in entries if entry.name in _MAILDIR}


def _check(entry: os.DirEntry[str], root: Path, *, in_maildir: bool) -> None:
    # A Maildir keeps its other mail folders under names such as `.Sent`.
    is_mail_folder = in_maildir and Path(entry.path, "cur").is_dir()
    if (entry.name.startswith((".", "~$")) and not is_mail_folder) or entry.name == "__MACOSX":
        raise InputError("hidden")
    if entry.is_symlink():
        # A link in an unpacked download must not pull a private file into the index.
        if not Path(os.path.realpath(entry.path)).is_relative_to(root):
            raise InputError("a link that leads out of the folder; name its target as a source")
        if entry.is_dir():
            raise InputError("a link to a folder")
    if not (entry.is_file() or entry.is_dir()):
        raise InputError("not a regular file")


def _file(entry: os.DirEntry[str], name: str, in_maildir: bool, options: ReadOptions) -> File:
    folders = name.split("/")[:-1]
    if in_maildir:
        if not folders or folders[-1] not in _MAILDIR:
            raise InputError("a mail program's own file")
        return File(entry.path, name, "mail", folders[0].lstrip(".") if folders[1:] else "")
    found = options.input_format or format_by_name(entry.name)
    if not found and suffix_of(entry.name):
        raise InputError(UNKNOWN_TYPE)
    return File(entry.path, name, found, folders[0] if folders else "")

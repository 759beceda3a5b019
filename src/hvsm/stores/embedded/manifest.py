"""The one file that changes: it names the files that make up the index now."""

import os
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import orjson
from xxhash import xxh3_64_hexdigest

from hvsm.bundle import damaged
from hvsm.errors import NewerIndexError
from hvsm.stores.protocol import FORMAT_VERSION

MANIFEST = "hvsm.json"
LOCK = "hvsm.lock"
# While this file is there, those beside it are of an index that is being created or dropped.
UNFINISHED = "hvsm.unfinished"
_OWN_FILE = re.compile(r"[0-9a-f]{16}\.(segment|norms|dense|deleted|words|model|manifest)")
_PAUSES = (0.001, 0.01, 0.05, 0.2, 0.5, 1.0)


@dataclass(frozen=True, slots=True)
class SegmentFiles:
    segment: str
    norms: str | None = None
    dense: str | None = None
    deleted: str | None = None


@dataclass(frozen=True, slots=True)
class Manifest:
    model: str
    segments: list[SegmentFiles]
    documents: int
    churn: int
    words: list[str] = field(default_factory=list)
    has_deleted_words: bool = False  # The word lists may hold some that no document does.
    format: int = FORMAT_VERSION

    @property
    def derived(self) -> set[str]:
        """The files that can be made again from the others."""
        names = (name for files in self.segments for name in (files.norms, files.dense))
        return {*self.words, *filter(None, names)}

    @property
    def files(self) -> set[str]:
        names = (name for files in self.segments for name in (files.segment, files.deleted))
        return {self.model, *self.derived, *filter(None, names)}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            content = orjson.loads(path.read_bytes())
            if content["format"] > FORMAT_VERSION:
                raise NewerIndexError(
                    f"The index {folder} has format {content['format']}, and this hvsm reads up to "
                    f"format {FORMAT_VERSION}. Upgrade hvsm."
                )
            if content.pop("checksum") != xxh3_64_hexdigest(orjson.dumps(content)):
                raise damaged(str(path))
            segments = [SegmentFiles(**files) for files in content["segments"]]
            manifest = cls(**content | {"segments": segments})
            if not all(map(_OWN_FILE.fullmatch, manifest.files)):
                raise damaged(str(path), "names a file that is not its own")
        except (ValueError, KeyError, TypeError):
            raise damaged(str(path), "is not a manifest") from None
        return manifest

    def write(self, folder: Path) -> None:
        """The commit point: every file that it names is on the disk before it replaces the last."""
        content = asdict(self)
        content["checksum"] = xxh3_64_hexdigest(orjson.dumps(content))
        draft = folder / new_name("manifest")
        with draft.open("wb") as stream:
            stream.write(orjson.dumps(content, option=orjson.OPT_INDENT_2))
            stream.flush()
            os.fsync(stream.fileno())
        # Readers notice a commit by this time, which file systems would round to milliseconds.
        os.utime(draft, ns=(time.time_ns(),) * 2)
        _flush_folder(folder)
        _patiently(lambda: draft.replace(folder / MANIFEST))
        _flush_folder(folder)


def retire(folder: Path) -> None:
    """The point at which an index is dropped."""
    (folder / UNFINISHED).touch()
    _patiently(lambda: (folder / MANIFEST).unlink(missing_ok=True))


def _patiently(change: Callable[[], object]) -> None:
    """Windows refuses to change a file for the moment that a reader has it open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    change()


def new_name(kind: str) -> str:
    return f"{secrets.token_hex(8)}.{kind}"


def is_own(name: str) -> bool:
    return name in (MANIFEST, LOCK, UNFINISHED) or bool(_OWN_FILE.fullmatch(name))


def remove_unused(folder: Path, used: set[str]) -> None:
    """Readers keep what they have mapped. Where that forbids removal, a later write does it."""
    for path in folder.iterdir():
        if _OWN_FILE.fullmatch(path.name) and path.name not in used:
            with suppress(PermissionError):
                path.unlink()


def _flush_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

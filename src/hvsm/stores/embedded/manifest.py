"""The one file that changes: it names the files that make up the index now."""

import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson
from xxhash import xxh3_64_hexdigest

from hvsm.bundle import damaged
from hvsm.errors import DamagedIndexError
from hvsm.stores.protocol import FORMAT_VERSION

MANIFEST = "hvsm.json"
LOCK = "hvsm.lock"
_OWN_FILE = re.compile(r"[0-9a-f]{16}\.(segment|norms|dense|deleted|model|manifest)")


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

    @property
    def files(self) -> set[str]:
        names = (name for files in self.segments for name in asdict(files).values())
        return {self.model, *filter(None, names)}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            content = orjson.loads(path.read_bytes())
            if content["format"] > FORMAT_VERSION:
                raise DamagedIndexError(
                    f"The index {folder} has format {content['format']}, and this hvsm reads up to "
                    f"format {FORMAT_VERSION}. Upgrade hvsm."
                )
            if content.pop("checksum") != xxh3_64_hexdigest(orjson.dumps(content)):
                raise damaged(str(path))
            segments = [SegmentFiles(**files) for files in content["segments"]]
            manifest = cls(content["model"], segments, content["documents"], content["churn"])
            if not all(map(_OWN_FILE.fullmatch, manifest.files)):
                raise damaged(str(path), "names a file that is not its own")
        except (ValueError, KeyError, TypeError):
            raise damaged(str(path), "is not a manifest") from None
        return manifest

    def write(self, folder: Path) -> None:
        """The commit point: every file that it names is on the disk before it replaces the last."""
        content = {"format": FORMAT_VERSION, **asdict(self)}
        content["checksum"] = xxh3_64_hexdigest(orjson.dumps(content))
        draft = folder / new_name("manifest")
        with draft.open("wb") as stream:
            stream.write(orjson.dumps(content, option=orjson.OPT_INDENT_2))
            stream.flush()
            os.fsync(stream.fileno())
        # Readers notice a commit by this time, which file systems would round to milliseconds.
        os.utime(draft, ns=(time.time_ns(),) * 2)
        _flush_folder(folder)
        draft.replace(folder / MANIFEST)
        _flush_folder(folder)


def new_name(kind: str) -> str:
    return f"{secrets.token_hex(8)}.{kind}"


def is_own(name: str) -> bool:
    return name in (MANIFEST, LOCK) or bool(_OWN_FILE.fullmatch(name))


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

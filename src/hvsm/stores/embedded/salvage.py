"""Reads the documents and settings of an index that does not open: of format 1, or damaged."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from hvsm.bundle import Bundle, damaged
from hvsm.document import Document
from hvsm.errors import DamagedIndexError, NewerIndexError
from hvsm.stores.embedded.manifest import MANIFEST, Manifest, is_own
from hvsm.stores.embedded.records import Records
from hvsm.stores.protocol import Remains


def salvage(folder: Path) -> Remains:
    """Without a manifest, every file counts, and of two documents with one id the newer."""
    try:
        manifest = Manifest.read(folder)
        models, segments = [manifest.model], [files.segment for files in manifest.segments]
        deletions = {files.deleted for files in manifest.segments if files.deleted}
    except NewerIndexError:
        raise
    except (FileNotFoundError, DamagedIndexError):
        models, segments = _files(folder, ".model"), _files(folder, ".segment")
        deletions = set(_files(folder, ".deleted"))
    bundles = {name: _open(folder / name) for name in segments}
    deleted = {name: set[int]() for name in segments}
    for lists in map(_open, map(folder.joinpath, deletions)):
        for name in deleted.keys() & lists:
            deleted[name].update(lists[name].tolist())

    def documents() -> Iterator[Document]:
        seen = set[str]()
        for name, bundle in bundles.items():
            for row, record in enumerate(_records(bundle)):
                if row not in deleted[name]:
                    document = Document.from_bytes(record)
                    if document.id not in seen:
                        seen.add(document.id)
                        yield document
            bundle.release()

    meta: Mapping[str, Any] = next((b.meta.get("choices", {}) for b in bundles.values()), {})
    for name in reversed(models):
        with suppress(FileNotFoundError, DamagedIndexError):
            meta = Bundle.open(folder / name).meta
    return Remains(meta, documents)


def _files(folder: Path, suffix: str) -> list[str]:
    """Newest first."""
    paths = [path for path in folder.glob(f"*{suffix}") if is_own(path.name)]
    return [path.name for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns)]


def _open(path: Path) -> Bundle:
    try:
        return Bundle.open(path)
    except (FileNotFoundError, DamagedIndexError):
        raise damaged(
            str(path),
            "is missing or cannot be read",
            f"Restore it from a backup. To go on without it, move it and {MANIFEST} out of the "
            "folder, and run hvsm rebuild",
        ) from None


def _records(segment: Bundle) -> Iterator[bytes]:
    if "record_bounds" not in segment:
        return map(Records(segment, "records").get, range(segment.meta["size"]["rows"]))
    bounds = segment["record_bounds"].tolist()  # Format 1 did not compress them.
    return (segment.part("records", start, stop).tobytes() for start, stop in pairwise(bounds))

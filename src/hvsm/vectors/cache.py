"""Tables that are prepared once from installed files, then memory-mapped from the user's cache."""

import logging
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

from hvsm.arrays import Array
from hvsm.bundle import Bundle, bundle_bytes, write_bundle
from hvsm.errors import DamagedIndexError

Meta = Mapping[str, Any]
Arrays = Mapping[str, Array]


def cached(
    identity: list[Any], files: Iterable[Path], prepare: Callable[[], tuple[Meta, Arrays]]
) -> Bundle:
    """What `prepare` makes of the files. It runs again when one of them changes."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("HVSM_CACHE") or user_cache_path("hvsm"))
    path = folder / f"{xxh3_64_hexdigest(orjson.dumps(identity))}.vectors"
    facts = [file.stat() for file in files if os.path.isfile(file)]  # noqa: PTH113 - never raises
    stamp = [f"{fact.st_size} {fact.st_mtime_ns} {fact.st_ctime_ns}" for fact in facts]
    with suppress(OSError, DamagedIndexError):
        found = Bundle.open(path)
        if stamp and found.meta["stamp"] == stamp:
            found.verify()
            found.release()
            return found

    meta, arrays = prepare()
    meta = {**meta, "stamp": stamp}
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_bundle(draft, meta, arrays)
        return Bundle.open(draft.replace(path))
    except OSError as error:
        logging.getLogger("hvsm").warning(
            "Word vectors cannot be cached (%s), so every run reads them again; set HVSM_CACHE "
            "to a writable folder.",
            error,
        )
        return Bundle(bytearray(bundle_bytes(meta, arrays)), str(path))
    finally:
        with suppress(OSError):
            draft.unlink()

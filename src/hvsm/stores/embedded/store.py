"""The folder itself: finding the current snapshot, and letting one writer in at a time."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hvsm.bundle import damaged
from hvsm.errors import (
    DamagedIndexError,
    IndexBusyError,
    IndexExistsError,
    IndexNotFoundError,
    OutdatedIndexError,
    StorageError,
)
from hvsm.model import Model
from hvsm.stores.embedded.manifest import (
    LOCK,
    MANIFEST,
    UNFINISHED,
    Manifest,
    is_own,
    remove_unused,
    retire,
)
from hvsm.stores.embedded.salvage import salvage
from hvsm.stores.embedded.snapshot import EmbeddedSnapshot
from hvsm.stores.embedded.writer import EmbeddedWriter
from hvsm.stores.protocol import FORMAT_VERSION, Answer, Remains, Snapshot, Writer

PATIENCE_SECONDS = 600.0
# Looking at the manifest costs a fifth of a short query, so a reader trusts one look for this long.
# A writer waits as long before it returns, and so no query that starts after a write misses it.
_LEASE_SECONDS = 0.001


class EmbeddedStore:
    def __init__(self, folder: Path) -> None:
        self.location = str(folder)
        self._folder = folder.absolute()
        self._manifest = str(self._folder / MANIFEST)
        self._current: tuple[tuple[int, int], EmbeddedSnapshot] | None = None
        self._lease_end = 0.0
        self._stands_in = False
        self._replacer: int | None = None  # the thread that is within `replacing`

    def exists(self) -> bool:
        """Whether there is an index, even a damaged one."""
        if os.path.isfile(self._manifest):  # noqa: PTH113  Path.is_file raises on some errors.
            return True
        with suppress(OSError):
            names = [path.name for path in self._folder.iterdir()]
            return UNFINISHED not in names and any(is_own(n) and n != LOCK for n in names)
        return False

    def read(self, job: Callable[[Snapshot], Answer]) -> Answer:
        now, lease_end, current = time.perf_counter(), self._lease_end, self._current
        if current and now < lease_end:
            return job(current[1])
        snapshot = self._snapshot()
        self._lease_end = now + _LEASE_SECONDS
        return job(snapshot)

    def _snapshot(self) -> EmbeddedSnapshot:
        # A writer may have removed a file since the manifest was read, so only a second failure
        # under the same manifest is damage.
        failed: object = False
        while True:
            stamp = None
            try:
                status = os.stat(self._manifest)  # noqa: PTH116  It runs for most queries.
                stamp, current = (status.st_ino, status.st_mtime_ns), self._current
                if not current or current[0] != stamp:
                    last = current[1] if current else None
                    current = self._current = stamp, self._open(last, lenient=stamp == failed)
                return current[1]
            except (FileNotFoundError, NotADirectoryError) as error:
                if stamp is None and not self.exists():
                    raise self._not_found() from None
                if stamp == failed:
                    raise damaged(error.filename, "is missing") from None
            except DamagedIndexError:
                if stamp == failed:
                    raise
            except OSError as error:  # Windows refuses a read during the rename.
                if stamp == failed:
                    raise StorageError(f"Cannot read the index {self.location}: {error}.") from None
            failed = stamp

    def _open(self, last: EmbeddedSnapshot | None, *, lenient: bool) -> EmbeddedSnapshot:
        manifest = Manifest.read(self._folder)
        if manifest.format < FORMAT_VERSION:
            raise OutdatedIndexError(
                f"The index {self.location} has format {manifest.format}. Upgrade it with: hvsm "
                f"upgrade -i {self.location}"
            )
        return EmbeddedSnapshot(self._folder, manifest, last, lenient=lenient)

    @property
    def is_writable(self) -> bool:
        return os.access(self._folder, os.W_OK)

    def stand_in(self, copy: "EmbeddedStore") -> None:
        """Answer from another folder, for as long as this one's manifest stays as it is."""
        status = Path(self._manifest).stat()
        self._current = (status.st_ino, status.st_mtime_ns), copy._snapshot()
        self._stands_in = True

    @contextmanager
    def write(self, start: Model | None = None, *, appends: bool = False) -> Iterator[Writer]:
        if start and self._replacer == threading.get_ident():
            with self._writer(start, None) as writer:
                yield writer
            return
        if not start and self._stands_in:
            raise OutdatedIndexError(
                f"{self.location} has an older format and is read-only; write to a copy of it."
            )
        is_new_folder = not os.path.lexists(self._folder)
        if start:
            self._refuse_if_taken()
        elif not self.exists():
            raise self._not_found()
        with self._locked():
            if start:
                self._refuse_if_taken()
                (self._folder / UNFINISHED).touch()
            before = None if start else self._snapshot()
            model = before.model if before else start
            assert model is not None
            try:
                with self._writer(model, before) as writer:
                    yield writer
            finally:
                if not self.exists():
                    self._clear(and_folder=is_new_folder)

    @contextmanager
    def _writer(self, model: Model, before: EmbeddedSnapshot | None) -> Iterator[Writer]:
        kept = {path.name for path in self._folder.iterdir()}
        try:
            with closing(EmbeddedWriter(self._folder, model, before)) as writer:
                yield writer
        finally:
            # Where no manifest says what is in use, only this write's own files may go.
            with suppress(FileNotFoundError, DamagedIndexError):
                kept = Manifest.read(self._folder).files
                (self._folder / UNFINISHED).unlink(missing_ok=True)
            remove_unused(self._folder, kept)

    def salvage(self) -> Remains:
        if not self.exists():
            raise self._not_found()
        self._refuse_foreign_manifest()
        return salvage(self._folder)

    @contextmanager
    def replacing(self) -> Iterator[None]:
        self._refuse_foreign_manifest()
        with self._locked():
            self._replacer = threading.get_ident()
            try:
                yield
            finally:
                self._replacer = None

    def drop(self) -> None:
        if not self.exists():
            raise self._not_found()
        self._refuse_foreign_manifest()
        with self._locked():
            self.close()  # Windows does not remove a file that is mapped.
            retire(self._folder)
            self._clear(and_folder=True)

    def close(self) -> None:
        self._current = None

    def _refuse_foreign_manifest(self) -> None:
        """Someone else's file may have the manifest's name."""
        names = {path.name for path in self._folder.iterdir()} - {MANIFEST, LOCK}
        if not any(map(is_own, names)):
            Manifest.read(self._folder)

    def _clear(self, *, and_folder: bool) -> None:
        remove_unused(self._folder, set())
        if not any(
            is_own(path.name) and "hvsm" not in path.name for path in self._folder.iterdir()
        ):
            (self._folder / UNFINISHED).unlink(missing_ok=True)
        with suppress(OSError):  # The folder stays if the user has put files in it.
            (self._folder / LOCK).unlink(missing_ok=True)
            if and_folder:
                self._folder.rmdir()

    def _refuse_if_taken(self) -> None:
        if self.exists():
            raise IndexExistsError(
                f"There is already an index at {self.location}; open it, or drop it first."
            )
        if os.path.lexists(self._folder) and not (
            self._folder.is_dir() and all(is_own(path.name) for path in self._folder.iterdir())
        ):
            raise IndexExistsError(
                f"{self.location} holds something that is not an hvsm index; give a new or an "
                "empty folder."
            )

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._folder / LOCK)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                logging.getLogger("hvsm").info("Waiting for another writer of %s.", self.location)
                lock.acquire(timeout=PATIENCE_SECONDS)
            try:
                yield
            finally:
                lock.release()
                time.sleep(_LEASE_SECONDS)
        except Timeout:
            raise IndexBusyError(
                f"Another writer has held {self.location} for {PATIENCE_SECONDS:g} seconds; run "
                "the command again when it has finished."
            ) from None
        except OSError as error:
            if error.filename and not str(error.filename).startswith(str(self._folder)):
                raise
            raise StorageError(
                f"Cannot write to the index {self.location}: {error.strerror}. Mend that and run "
                "the command again; the index holds what it held."
            ) from None

    def _not_found(self) -> IndexNotFoundError:
        return IndexNotFoundError(
            f"There is no index at {self.location}. Create one with: hvsm index SOURCE -i "
            f"{self.location}"
        )

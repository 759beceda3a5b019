"""The folder itself: finding the current snapshot, and letting one writer in at a time."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hvsm.bundle import damaged
from hvsm.errors import IndexBusyError, IndexExistsError, IndexNotFoundError, StorageError
from hvsm.model import Model
from hvsm.stores.embedded.manifest import LOCK, MANIFEST, Manifest, is_own, remove_unused
from hvsm.stores.embedded.snapshot import EmbeddedSnapshot
from hvsm.stores.embedded.writer import EmbeddedWriter
from hvsm.stores.protocol import Answer, Snapshot, Writer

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

    def exists(self) -> bool:
        return os.path.isfile(self._manifest)  # noqa: PTH113  Path.is_file raises on some errors.

    def read(self, job: Callable[[Snapshot], Answer]) -> Answer:
        now, lease_end, current = time.perf_counter(), self._lease_end, self._current
        if current and now < lease_end:
            return job(current[1])
        snapshot = self._snapshot()
        self._lease_end = now + _LEASE_SECONDS
        return job(snapshot)

    def _snapshot(self) -> EmbeddedSnapshot:
        failed = None
        while True:
            stamp = None
            try:
                status = os.stat(self._manifest)  # noqa: PTH116  It runs for most queries.
                stamp, current = (status.st_ino, status.st_mtime_ns), self._current
                if not current or current[0] != stamp:
                    last = current[1] if current else None
                    snapshot = EmbeddedSnapshot(self._folder, Manifest.read(self._folder), last)
                    current = self._current = (stamp, snapshot)
                return current[1]
            except (FileNotFoundError, NotADirectoryError) as error:
                if stamp is None:
                    raise self._not_found() from None
                # A writer may have removed the file since; only the same manifest twice is damage.
                if stamp == failed:
                    raise damaged(error.filename, "is missing") from None
                failed = stamp
            except OSError as error:
                raise StorageError(f"Cannot read the index {self.location}: {error}.") from None

    @contextmanager
    def write(self, start: Model | None = None) -> Iterator[Writer]:
        is_new_folder = not os.path.lexists(self._folder)
        if start:
            self._refuse_if_taken()
        elif not self.exists():
            raise self._not_found()
        with self._locked():
            if start:
                self._refuse_if_taken()
            before = None if start else self._snapshot()
            try:
                model = before.model if before else start
                assert model is not None
                with closing(EmbeddedWriter(self._folder, model, before)) as writer:
                    yield writer
            finally:
                if self.exists():
                    remove_unused(self._folder, Manifest.read(self._folder).files)
                else:
                    self._clear(and_folder=is_new_folder)

    def drop(self) -> None:
        if not self.exists():
            raise self._not_found()
        if not any(is_own(path.name) for path in self._folder.iterdir() if path.name != MANIFEST):
            Manifest.read(self._folder)  # Someone else's file may have this name.
        with self._locked():
            (self._folder / MANIFEST).unlink()
            self._clear(and_folder=True)
        self.close()

    def close(self) -> None:
        self._current = None

    def _clear(self, *, and_folder: bool) -> None:
        remove_unused(self._folder, set())
        with suppress(OSError):  # The folder stays if the user has put files in it.
            (self._folder / LOCK).unlink()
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

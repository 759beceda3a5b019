"""The name on the server: following its current generation, and letting one writer in at a time."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from hvsm.errors import DamagedIndexError, HvsmError, IndexBusyError
from hvsm.model import Model
from hvsm.stores.connection import Connection
from hvsm.stores.protocol import Answer, Snapshot, Writer
from hvsm.stores.server.catalog import Catalog
from hvsm.stores.server.client import Client, UnreachableError
from hvsm.stores.server.lock import Lock
from hvsm.stores.server.models import Models
from hvsm.stores.server.snapshot import ServerSnapshot
from hvsm.stores.server.writer import ServerWriter

_MOST_RESTARTS = 20


class ServerStore:
    def __init__(
        self,
        location: str,
        connection: Connection,
        *,
        shards: int | None = None,
        replicas: int | None = None,
    ) -> None:
        self._client = Client.to(location, connection)
        self._catalog = Catalog(self._client, shards=shards, replicas=replicas)
        self.location = str(self._client.address)
        self._last: ServerSnapshot | None = None

    def exists(self) -> bool:
        return self._catalog.find() is not None

    def read(self, job: Callable[[Snapshot], Answer]) -> Answer:
        """A replaced generation is gone, so a query that gets hits needs no other request."""
        for _ in range(_MOST_RESTARTS):
            started = time.monotonic()
            snapshot = self._last or self._snapshot()
            try:
                answer = job(snapshot)
            except HvsmError as error:
                if isinstance(error, UnreachableError) or snapshot.is_current():
                    raise
            else:
                if snapshot.confirmed_at >= started or snapshot.is_current():
                    return answer
            self._last = None
        raise IndexBusyError(
            f"{self.location} was rebuilt {_MOST_RESTARTS} times during one query; send smaller "
            "batches, or write less often."
        )

    @contextmanager
    def write(self, start: Model | None = None) -> Iterator[Writer]:
        check = self._catalog.refuse_if_taken if start else self._catalog.current
        check()
        with self._locked() as lock:
            check()
            self._sweep(lock)
            before = None if start else self._snapshot()
            model = before.model if before else start
            assert model is not None
            with closing(ServerWriter(self._catalog, lock, model, before)) as writer:
                yield writer

    def drop(self) -> None:
        existed = self.exists()
        # A creation that was killed leaves a companion, and no index.
        if existed or self._catalog.has_companion():
            with self._locked() as lock:
                if current := self._catalog.find():
                    lock.confirm()
                    self._catalog.remove(current.name)
        self._last = None
        if not existed:
            raise self._catalog.not_found()

    def close(self) -> None:
        self._last = None
        self._client.close()

    def _snapshot(self) -> ServerSnapshot:
        generation = self._catalog.current()
        if (last := self._last) and last.generation.name == generation.name:
            return last
        while True:
            try:
                snapshot = self._last = ServerSnapshot(self._catalog, generation)
                return snapshot
            except DamagedIndexError:
                # A writer may have removed the model since; only the same one twice is damage.
                failed, generation = generation, self._catalog.current()
                if generation.name == failed.name:
                    raise

    @contextmanager
    def _locked(self) -> Iterator[Lock]:
        lock = Lock(self._catalog)
        self._catalog.ensure_companion()
        with lock.held():
            is_reachable = True
            try:
                yield lock
            except UnreachableError:
                is_reachable = False
                raise
            finally:
                if is_reachable:
                    self._tidy(lock)

    def _tidy(self, lock: Lock) -> None:
        """What cannot be cleared now is cleared by the next write."""
        try:
            if not self._sweep(lock):
                lock.confirm()
                self._catalog.remove(self._catalog.companion)
        except HvsmError as error:
            logging.getLogger("hvsm").info("Could not clear up after the write: %s", error)

    def _sweep(self, lock: Lock) -> bool:
        """Remove all that is not the current generation's, and say whether there is one."""
        catalog, models = self._catalog, Models(self._catalog)
        current = catalog.find()
        kept = current.name if current else None
        drafts, pieces = [n for n in catalog.generations() if n != kept], models.others(kept)
        if drafts or pieces:
            # Only a listing made under the lock is free of a later writer's work.
            lock.confirm()
            if drafts:
                catalog.remove_drafts(drafts, current)
            models.remove(pieces)
        return current is not None

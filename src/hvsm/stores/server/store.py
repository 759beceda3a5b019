"""An index that hvsm created on a server: which generation to read, and how to write."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from hvsm.document import Document
from hvsm.errors import DamagedIndexError, HvsmError, OutdatedIndexError
from hvsm.model import Model
from hvsm.stores.protocol import FORMAT_VERSION, Answer, Remains, Snapshot, Writer
from hvsm.stores.server.appending import Appender
from hvsm.stores.server.catalog import Catalog, Generation, read_alias
from hvsm.stores.server.client import Client, UnreachableError
from hvsm.stores.server.following import Follower
from hvsm.stores.server.layout import OwnLayout
from hvsm.stores.server.lock import LOCK_ID, Lock
from hvsm.stores.server.revisions import Revisions
from hvsm.stores.server.rewriting import Rewriter
from hvsm.stores.server.searching import pages, search
from hvsm.stores.server.snapshot import ServerSnapshot


class OwnSnapshot(ServerSnapshot):
    def describe(self) -> dict[str, Any]:
        generation = self.revisions.owner
        facts = super().describe() | {"generation": generation}
        # The size takes the monitor privilege, and Serverless does not tell it.
        path = f"/{generation},{self.revisions.companion.name}/_stats/store"
        if statistics := self.client.request("GET", path, none_on=[403, 410]):
            facts["bytes"] = statistics["_all"]["primaries"]["store"]["size_in_bytes"]
        return facts


class ServerStore:
    def __init__(
        self, client: Client, *, shards: int | None = None, replicas: int | None = None
    ) -> None:
        self._client, self.location = client, str(client.address)
        self._catalog = Catalog(client, shards=shards, replicas=replicas)
        self._follower = Follower(self._open)
        self._revisions: Revisions | None = None
        # It has `lock` within `replacing`, and `target` within an append.
        self._thread = threading.local()

    def exists(self) -> bool:
        return self._catalog.newest() is not None

    def read(self, job: Callable[[Snapshot], Answer]) -> Answer:
        # An append has just checked its snapshot, which spares its own reads a request each.
        return self._follower.read(job, getattr(self._thread, "target", None))

    @contextmanager
    def write(self, start: Model | None = None, *, appends: bool = False) -> Iterator[Writer]:
        with ExitStack() as stack:
            lock: Lock | None = getattr(self._thread, "lock", None)
            target = None if lock else self._append_target(start, appends)
            if not lock and not target:
                lock = stack.enter_context(self._locked())
                # Another writer may have been the first to create or to fill the index.
                if target := self._append_target(start, appends):
                    stack.close()
            if target:
                self._thread.target = target
                stack.callback(setattr, self._thread, "target", None)
                appender = Appender(self._catalog, self._follower, target, self._wait)
                yield stack.enter_context(closing(appender))
            else:
                assert lock
                yield stack.enter_context(closing(self._rewriter(lock, start)))

    def salvage(self) -> Remains:
        generation = self._catalog.newest()
        if generation is None:
            raise self._catalog.not_found()
        self._refuse_newer(generation)

        def documents() -> Iterator[Document]:
            # Both formats keep the same fields in _source.
            layout = OwnLayout(self._client, generation.name)
            found = pages(self._client, layout.index, {"_source": layout.source}, primaries=True)
            return (layout.document(hit) for hits in found for hit in hits)

        return Remains(self._salvaged_meta(generation), documents)

    @contextmanager
    def replacing(self) -> Iterator[None]:
        with self._locked() as lock:
            self._close_writes()
            self._thread.lock = lock
            try:
                yield
            finally:
                del self._thread.lock

    def drop(self) -> None:
        existed = self.exists()
        # A creation that was killed leaves a companion, and no index.
        if existed or self._catalog.companion.exists():
            with self._locked() as lock:
                lock.confirm()
                for generation in sorted(self._catalog.generations(), key=lambda own: own.number):
                    self._catalog.remove(generation)
        self._follower.forget()
        if not existed:
            raise self._catalog.not_found()

    def close(self) -> None:
        self._follower.forget()
        self._revisions = None
        self._client.close()

    def _open(self) -> ServerSnapshot:
        generation = self._catalog.find()
        if generation is None:
            raise self._catalog.not_found()
        self._refuse_newer(generation)
        if generation.mark["format"] < FORMAT_VERSION:
            raise OutdatedIndexError(
                f"The index {self.location} has the format of hvsm 0.1. Upgrade it with: hvsm "
                f"upgrade -i {self.location}"
            )
        revisions = self._revisions
        if revisions is None or revisions.owner != generation.name:
            revisions = self._revisions = Revisions(self._catalog.companion, generation.name)
        layout = OwnLayout(self._client, read_alias(generation.name))
        return OwnSnapshot(self._client, layout, revisions)

    def _refuse_newer(self, generation: Generation) -> None:
        if (version := generation.mark["format"]) > FORMAT_VERSION:
            raise DamagedIndexError(
                f"The index {self.location} has format {version}, and this hvsm reads up to format "
                f"{FORMAT_VERSION}. Upgrade hvsm."
            )

    def _salvaged_meta(self, generation: Generation) -> Mapping[str, Any]:
        revisions = Revisions(self._catalog.companion, generation.name)
        try:
            if generation.mark["format"] < FORMAT_VERSION:
                return revisions.fetch(f"{generation.name}:head").meta
            return revisions.meta()
        except DamagedIndexError:
            return {}

    def _append_target(self, start: Model | None, appends: bool) -> ServerSnapshot | None:
        """None where the write needs a new generation. Raises if it cannot be made at all."""
        if start:
            self._catalog.refuse_if_taken()
            return None
        now = self._follower.current()
        # The first documents choose the language and the vectors, and so the mapping.
        is_ready = appends and now.model.summary.documents
        return now if is_ready and not self._catalog.changes_sharding(now.layout.name) else None

    def _rewriter(self, lock: Lock, start: Model | None) -> Rewriter:
        last = self._close_writes()
        self._follower.forget()
        before = None if start else self._follower.current()
        model = before.model if before else start
        assert model
        return Rewriter(self._catalog, lock, last, self._follower, before, model)

    def _close_writes(self) -> Generation | None:
        if last := self._catalog.newest():
            self._catalog.close_writes(last)
            search(self._client, f"/{last.name}/_refresh", None)
        return last

    def _wait(self) -> None:
        with self._locked():
            pass

    @contextmanager
    def _locked(self) -> Iterator[Lock]:
        lock = Lock(self._catalog.companion)
        self._catalog.ensure_companion()
        with lock.held():
            is_reachable = True
            try:
                self._sweep(lock)
                yield lock
            except UnreachableError:
                is_reachable = False
                raise
            finally:
                if is_reachable:
                    self._tidy(lock)

    def _tidy(self, lock: Lock) -> None:
        """What cannot be cleared now is cleared by the next writer that takes the lock."""
        try:
            kept = self._sweep(lock)
            lock.confirm()
            if kept:
                self._catalog.open_writes(kept)
            else:
                self._catalog.companion.remove()
        except HvsmError as error:
            logging.getLogger("hvsm").info("Could not clear up after the write: %s", error)

    def _sweep(self, lock: Lock) -> Generation | None:
        """Remove all that is not the current generation's, and return that."""
        catalog = self._catalog
        current, kept = catalog.find(), catalog.newest()
        if kept and not current:
            return kept  # Of a damaged index, nothing is removed.
        name, number = (kept.name, kept.number) if kept else ("", 0)
        others = [own for own in catalog.generations() if own.name != name]
        pieces = [i for i in catalog.companion.ids() if i.partition(":")[0] not in (name, LOCK_ID)]
        if others or pieces:
            # Only a listing made under the lock is free of a later writer's work.
            lock.confirm()
            if drafts := [own for own in others if own.number >= number]:
                catalog.remove_drafts(drafts, current)
            catalog.companion.delete(pieces)
            if current:
                catalog.remove_replaced(current)
        return kept

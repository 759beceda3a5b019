"""Adds and deletes in the current generation. They take no lock and touch no other document.

A rewrite first removes the alias that appends go through. So an append whose closing refresh still
passes that alias will be in the new copy, and any other is sent again once the rewrite has ended.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice

from hvsm.errors import DamagedIndexError, IncompleteWriteError, StorageError
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.stores.protocol import Redo
from hvsm.stores.server import bulk
from hvsm.stores.server.catalog import Catalog
from hvsm.stores.server.client import RefusedError
from hvsm.stores.server.companion import write_alias
from hvsm.stores.server.following import Follower
from hvsm.stores.server.revisions import Revision
from hvsm.stores.server.searching import search
from hvsm.stores.server.snapshot import ServerSnapshot
from hvsm.stores.server.writer import SpoolingWriter, puts

_MOST_RESTARTS = 20


class _ClosedError(Exception):
    """The generation takes no more writes."""


class Appender(SpoolingWriter):
    """`wait` returns when no rewrite is under way, and the current generation takes writes."""

    can_rewrite = False

    def __init__(
        self, catalog: Catalog, follower: Follower, before: ServerSnapshot, wait: Callable[[], None]
    ) -> None:
        super().__init__(follower, before, before.model)
        self._catalog, self._client, self._snapshot, self._wait = (
            catalog,
            catalog.client,
            before,
            wait,
        )
        self._claim: str | None = None
        self._answered = 0
        self._rejected: dict[str, str] = {}  # the reason for each id

    def close(self) -> None:
        super().close()
        if self._claim:
            with suppress(StorageError):
                self._catalog.companion.delete([self._claim])

    def claim_recount(self) -> bool:
        churn = self.churn + len(self._deleted) + sum(map(len, self._hashes))
        self._claim = self._snapshot.revisions.claim(self._snapshot.revision, churn)
        return bool(self._claim)

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        snapshot = self._snapshot
        revision, is_counted = snapshot.revision, False
        if redo is not Redo.NOTHING:
            following = revision.followed_by(model, self._words())
            if is_counted := snapshot.revisions.publish(following):
                revision, self._claim = following, None
        try:
            self._store(snapshot, revision, is_counted)
        except StorageError as error:
            raise self._incomplete(str(error)) from None
        except KeyboardInterrupt:
            logging.getLogger("hvsm").warning("%s", self._incomplete("The write was stopped."))
            raise
        if self._rejected:
            id_, reason = next(iter(self._rejected.items()))
            raise self._incomplete(f"{self._client.address} rejected {id_!r}: {reason}.")
        if is_counted:
            with suppress(StorageError):
                if current := self._catalog.find():
                    self._catalog.remove_replaced(current)

    def _store(self, snapshot: ServerSnapshot, revision: Revision, is_counted: bool) -> None:
        for _ in range(_MOST_RESTARTS):
            self._answered, self._rejected = 0, {}
            try:
                return self._send(snapshot, revision, is_counted)
            except _ClosedError:
                self._answered = 0
                self._wait()
            except DamagedIndexError:
                if snapshot.is_current():  # Otherwise a recount has removed its model.
                    raise
            self._follower.forget()
            snapshot = self._follower.current()
            revision, is_counted = snapshot.revision, False
            if _choices(revision.model) != _choices(self.model):
                raise StorageError(f"{self._client.address} was created anew during this write.")
        raise StorageError(f"{self._client.address} was rebuilt again and again during this write.")

    def _send(self, snapshot: ServerSnapshot, revision: Revision, is_counted: bool) -> None:
        alias = write_alias(snapshot.revisions.owner)
        try:
            knn = bool(revision.model.dense_dimensions) and snapshot.has_knn
            actions = chain(
                map(bulk.Action.delete, self._deleted),
                puts(revision, self._new, knn=knn, is_counted=is_counted),
            )
            for action, result in bulk.results(self._client, alias, actions):
                if "error" in result and result["status"] in (403, 404):
                    raise self._client.refusal(result["status"], result["error"])
                if "error" in result:
                    self._rejected[action.id] = self._client.reason(result["error"])
                self._answered += 1
            search(self._client, f"/{alias}/_refresh", None)
        except RefusedError as error:
            if "index_not_found" in error.detail:
                raise _ClosedError from None
            raise

    def _incomplete(self, cause: str) -> IncompleteWriteError:
        sent: Iterator[str] = chain(self._deleted, (i for batch in self._new for i in batch.ids))
        ids = [*self._rejected, *islice(sent, self._answered, None)]
        what = f"These {len(ids):,} changes were not stored, or not confirmed: {bulk.named(ids)}."
        return IncompleteWriteError(
            f"{cause} {what if ids else 'Every change was sent.'} Run the same command again, "
            "which completes it.",
            ids,
        )


def _choices(model: Model) -> tuple[object, ...]:
    vectors = model.parts[VECTORS].meta["source"] if model.dense_dimensions else None
    return model.analysis, vectors

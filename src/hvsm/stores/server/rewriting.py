"""Fills a new generation and swaps it in: how an index is created, rebuilt, fitted and upgraded."""

from contextlib import suppress
from itertools import islice

from hvsm.errors import StorageError
from hvsm.mappings.schema import has_knn
from hvsm.model import Model
from hvsm.stores.protocol import Redo
from hvsm.stores.server import bulk
from hvsm.stores.server.catalog import Catalog, Generation
from hvsm.stores.server.companion import write_alias
from hvsm.stores.server.following import Follower
from hvsm.stores.server.lock import Lock
from hvsm.stores.server.revisions import Revision, Revisions
from hvsm.stores.server.searching import replies, search
from hvsm.stores.server.snapshot import ServerSnapshot
from hvsm.stores.server.writer import SpoolingWriter, puts

# Fewer documents make one segment anyway; more would make a segment too large to merge again.
_WORTH_MERGING = range(1000, 500_000)


class Rewriter(SpoolingWriter):
    """It replaces `last`, which must be closed to writes."""

    def __init__(
        self,
        catalog: Catalog,
        lock: Lock,
        last: Generation | None,
        follower: Follower,
        before: ServerSnapshot | None,
        model: Model,
    ) -> None:
        super().__init__(follower, before, model)
        self._catalog, self._client, self._lock, self._last = catalog, catalog.client, lock, last

    def claim_recount(self) -> bool:
        return True

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        revision = Revision.first(model, self._words())
        self._lock.confirm()
        new = self._catalog.create_draft(model, self._last)
        actions = puts(revision, self._everything(), knn=has_knn(new.mapping), is_counted=True)
        # The server keeps a copy of each request for a while. It takes a later merge to drop
        # those, and a merge takes two segments, so one document is written after ours.
        last = list(islice(actions, 1))
        bulk.send(self._client, write_alias(new.name), actions)
        self._merge(new)
        bulk.send(self._client, write_alias(new.name), last)
        search(self._client, f"/{new.name}/_refresh", None)
        self._check_count(new)
        if not Revisions(self._catalog.companion, new.name).publish(revision):
            raise StorageError(f"Could not store the model of {self._client.address}; try again.")
        self._lock.confirm()
        self._catalog.promote(new, self._last)
        self._follower.forget()

    def _merge(self, generation: Generation) -> None:
        """A query looks each term up in every segment. The index is right without this."""
        if self._documents in _WORTH_MERGING:
            with suppress(StorageError):
                for step in ("_flush", "_forcemerge?max_num_segments=1"):
                    self._client.request("POST", f"/{generation.name}/{step}", once=True)

    def _check_count(self, new: Generation) -> None:
        body = {"size": 0, "track_total_hits": True}
        (reply,) = replies(self._client, new.name, [body], primaries=True)
        if (stored := reply["hits"]["total"]["value"]) != self._documents:
            raise StorageError(
                f"The new copy of {self._client.address} has {stored:,} documents, not "
                f"{self._documents:,}, so the old one stays. Stop any other program that writes "
                "there, and run the command again."
            )

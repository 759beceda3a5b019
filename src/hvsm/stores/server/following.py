"""Keeps the newest snapshot of an index, whichever process wrote it."""

from collections.abc import Callable

from hvsm.errors import DamagedIndexError, HvsmError, IndexBusyError
from hvsm.stores.protocol import Answer
from hvsm.stores.server.client import UnreachableError
from hvsm.stores.server.snapshot import ServerSnapshot

_MOST_RESTARTS = 20


class Follower:
    def __init__(self, open_snapshot: Callable[[], ServerSnapshot]) -> None:
        self._open_snapshot = open_snapshot
        self._last: ServerSnapshot | None = None

    def current(self) -> ServerSnapshot:
        """It takes one small request while the model stays the same."""
        last = self._last
        return last if last and last.is_current() else self._reopen()

    def forget(self) -> None:
        self._last = None

    def read(
        self, job: Callable[[ServerSnapshot], Answer], first: ServerSnapshot | None = None
    ) -> Answer:
        """Run `job`; again, if it failed because a writer removed what it was reading."""
        snapshot = first or self.current()
        for _ in range(_MOST_RESTARTS):
            try:
                return job(snapshot)
            except HvsmError as error:
                failed = snapshot
                if isinstance(error, UnreachableError) or (snapshot := self._reopen()) is failed:
                    raise
        raise IndexBusyError(
            f"{snapshot.client.address} was rebuilt {_MOST_RESTARTS} times during one query; send "
            "smaller batches, or rebuild less often."
        )

    def _reopen(self) -> ServerSnapshot:
        try:
            fresh = self._open_snapshot()
        except DamagedIndexError:
            fresh = self._open_snapshot()  # A writer may have removed the model as we read it.
        last = self._last
        self._last = newest = last if last and last.identity == fresh.identity else fresh
        return newest

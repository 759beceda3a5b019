"""One rewrite at a time: a document in the companion, which its holder keeps rewriting.

A waiter takes over a lock that it has watched stand still, so no two clocks are compared.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hvsm.errors import IndexBusyError, StorageError
from hvsm.stores.server.companion import Companion, version_of

LOCK_ID = "lock"
LEASE_SECONDS = 15.0
PATIENCE_SECONDS = 600.0
_RENEWALS_PER_LEASE = 6
_POLL_SECONDS = 0.1


class Lock:
    def __init__(self, companion: Companion) -> None:
        self._companion, self._client = companion, companion.client
        self._holder = {"holder": secrets.token_hex(16)}
        self._version = ""
        self._changing = threading.Lock()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._acquire()
        done = threading.Event()
        renewer = threading.Thread(target=self._keep, args=[done], daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()
            with suppress(StorageError):  # Then the lease runs out.
                if (found := self._companion.get(LOCK_ID)) and found["_source"] == self._holder:
                    path = f"/{self._companion.alias}/_doc/{LOCK_ID}?{version_of(found)}"
                    self._client.request("DELETE", path)

    def confirm(self) -> None:
        """Raise unless the lock has been ours all along."""
        with self._changing:
            if not self._claim(self._version):
                raise IndexBusyError(
                    f"This write to {self._client.address} stalled, and another writer took over; "
                    "run the command again."
                )

    def _acquire(self) -> None:
        started = since = time.monotonic()
        watched = None
        while time.monotonic() - started < PATIENCE_SECONDS or watched is None:
            found = self._companion.get(LOCK_ID)
            if found is None:
                self._companion.ensure()
                if self._claim("op_type=create"):
                    return
                watched = watched or ""
            elif version_of(found) != watched:
                if not watched:
                    location = self._client.address
                    logging.getLogger("hvsm").info("Waiting for another writer of %s.", location)
                watched, since = version_of(found), time.monotonic()
            elif time.monotonic() - since > LEASE_SECONDS and self._claim(version_of(found)):
                return
            time.sleep(_POLL_SECONDS)
        raise IndexBusyError(
            f"Another writer has held {self._client.address} for {PATIENCE_SECONDS:g} seconds; "
            "run the command again when it has finished."
        )

    def _claim(self, condition: str) -> bool:
        written = self._companion.put(LOCK_ID, self._holder, condition)
        if written:
            self._version = version_of(written)
        return bool(written)

    def _keep(self, done: threading.Event) -> None:
        with suppress(IndexBusyError):
            while not done.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
                with suppress(StorageError):
                    self.confirm()

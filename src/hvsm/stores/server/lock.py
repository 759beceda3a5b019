"""One writer at a time: a document in the companion, which its holder keeps rewriting.

A waiter takes over a lock that it has watched stand still, so no two clocks are compared.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hvsm.errors import IndexBusyError, StorageError
from hvsm.mappings.schema import Json
from hvsm.stores.server.catalog import Catalog, write_alias

LOCK_ID = "lock"
LEASE_SECONDS = 15.0
PATIENCE_SECONDS = 600.0
_RENEWALS_PER_LEASE = 6
_POLL_SECONDS = 0.1


class Lock:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._client = catalog, catalog.client
        self._path = f"/{write_alias(catalog.companion)}/_doc/{LOCK_ID}"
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
                if (found := self._read()) and found["_source"] == self._holder:
                    self._client.request("DELETE", f"{self._path}?{_version(found)}")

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
            found = self._read()
            if found is None:
                self._catalog.ensure_companion()
                if self._claim("op_type=create"):
                    return
                watched = watched or ""
            elif _version(found) != watched:
                if not watched:
                    location = self._client.address
                    logging.getLogger("hvsm").info("Waiting for another writer of %s.", location)
                watched, since = _version(found), time.monotonic()
            elif time.monotonic() - since > LEASE_SECONDS and self._claim(_version(found)):
                return
            time.sleep(_POLL_SECONDS)
        raise IndexBusyError(
            f"Another writer has held {self._client.address} for {PATIENCE_SECONDS:g} seconds; "
            "run the command again when it has finished."
        )

    def _claim(self, condition: str) -> bool:
        path = f"{self._path}?require_alias=true&{condition}"
        written = self._client.request("PUT", path, self._holder, none_on=[404, 409])
        # The conflict may be with our own first attempt, whose reply was lost.
        if not written and not ((written := self._read()) and written["_source"] == self._holder):
            return False
        self._version = _version(written)
        return True

    def _read(self) -> Json | None:
        found: Json | None = self._client.request("GET", self._path, none_on=[404])
        return found

    def _keep(self, done: threading.Event) -> None:
        with suppress(IndexBusyError):
            while not done.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
                with suppress(StorageError):
                    self.confirm()


def _version(document: Json) -> str:
    return f"if_seq_no={document['_seq_no']}&if_primary_term={document['_primary_term']}"

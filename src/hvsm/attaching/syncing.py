"""sync: fill what other programs wrote, keep the statistics in step, and store labels."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from hvsm import indexer
from hvsm.attaching.predicting import Predictor
from hvsm.errors import HvsmError, IndexNotFoundError
from hvsm.indexer.writing import Written, finish
from hvsm.progress import Progress, silent
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached.filling import Filled
from hvsm.stores.attached.store import AttachedStore
from hvsm.stores.server.client import RefusedError, UnreachableError

POLL_SECONDS = 0.25
_RETRY_SECONDS = 2.0
# A follower looks this often whether a recount is due, and spends at most this share on them.
_RECOUNT_SECONDS, _RECOUNT_SHARE = 5.0, 0.05

_logger = logging.getLogger("hvsm")


@dataclass(frozen=True, slots=True, kw_only=True)
class Synced:
    """What a sync did. `documents` is the size of the index after it."""

    documents: int
    filled: int = 0  # new and changed documents that were analysed
    labelled: int = 0
    rejected: list[str] = field(default_factory=list)  # The server refused to update these.
    recounted: bool = False


def sync(
    store: AttachedStore,
    progress: Progress,
    *,
    follow: bool = False,
    write_labels: str | None = None,
    stop: threading.Event | None = None,
) -> Synced:
    work = _Work(store, write_labels)
    if not records.current(store.companion).since:
        indexer.rebuild(store, progress)
    if follow:
        _logger.info("Following %s.", store.location)
        _follow(work, stop or threading.Event())
    else:
        work.fill(progress)
        work.recount(progress)
        work.predict(progress)
        if work.filled.documents or work.labelled:
            work.fill(progress)  # Past its own updates, which a follower would have to read first.
    return Synced(
        documents=store.read(lambda snapshot: snapshot.count()),
        filled=work.filled.documents,
        labelled=work.labelled,
        rejected=work.filled.rejected,
        recounted=work.recounted,
    )


class _Work:
    def __init__(self, store: AttachedStore, write_labels: str | None) -> None:
        self._store = store
        self._predictor = None if write_labels is None else Predictor(store, write_labels)
        self.filled, self.labelled, self.recounted = Filled(), 0, False

    def fill(self, progress: Progress) -> None:
        self._store.filler.fill(progress, self.filled)

    def recount(self, progress: Progress) -> None:
        """A write of nothing, which recounts if the owner's writes have made that due."""
        with self._store.write() as writer:
            self.recounted |= finish(writer, Written(), (), progress).recounted

    def predict(self, progress: Progress) -> None:
        if self._predictor:
            self.labelled += self._predictor.run(progress)


def _follow(work: _Work, stop: threading.Event) -> None:
    """Each step has a thread, so that new documents do not wait for a recount or for labels."""
    ended, failures = threading.Event(), list[BaseException]()

    def run(step: Callable[[Progress], None], every: float, share: float) -> None:
        try:
            _repeat(step, every, share, ended)
        except BaseException as error:
            failures.append(error)
            ended.set()

    steps = [
        (work.fill, POLL_SECONDS, 1.0),
        (work.predict, POLL_SECONDS, 1.0),
        (work.recount, _RECOUNT_SECONDS, _RECOUNT_SHARE),
    ]
    threads = [threading.Thread(target=run, args=step, daemon=True) for step in steps]
    for thread in threads:
        thread.start()
    try:
        while not ended.is_set() and not stop.wait(POLL_SECONDS):
            pass
    finally:
        ended.set()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]


def _repeat(
    step: Callable[[Progress], None], every: float, share: float, ended: threading.Event
) -> None:
    """A step that has worked once is tried for as long as the attachment lasts."""
    has_worked, is_failing, pause = False, False, every - POLL_SECONDS
    while not ended.wait(pause):
        started = time.monotonic()
        try:
            step(silent)
        except HvsmError as error:
            if isinstance(error, IndexNotFoundError) or not (has_worked or _is_outage(error)):
                raise
            if not is_failing:
                _logger.warning("%s hvsm keeps trying.", error)
            is_failing, pause = True, _RETRY_SECONDS
        else:
            has_worked, is_failing = True, False
            took = time.monotonic() - started
            pause = max(every, took / share) - took


def _is_outage(error: HvsmError) -> bool:
    is_down = isinstance(error, RefusedError) and (error.status == 429 or error.status >= 500)
    return is_down or isinstance(error, UnreachableError)

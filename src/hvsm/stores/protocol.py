"""The contract that the embedded store and the server store share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.filters import Condition
from hvsm.model import Model, Queries
from hvsm.space.counts import Block, Counts
from hvsm.space.inverted import InvertedBlock

Answer = TypeVar("Answer")

FORMAT_VERSION = 2
MAX_HITS = 10_000  # The servers' result window; it holds for both stores.


class Needs(Flag):
    """What will be read from a table besides ids, so that a server sends no more."""

    IDS = 0
    LABELS = auto()
    DOCUMENTS = auto()
    COUNTS = auto()  # With the dense vectors, where the index has any.


class Table(Protocol):
    """Stored documents, addressed by row. It stays readable after the store is closed."""

    def ids(self, rows: Integers) -> list[str]: ...

    def labels(self, rows: Integers) -> list[tuple[str, ...]]: ...

    def document(self, row: int) -> Document: ...

    def counts(self, rows: Integers) -> Counts:
        """With their texts, and in order of first use."""

    def dense(self, rows: Integers) -> Array | None:
        """float32 [dense dimension, row, width] of length 1 or 0, from the stored bytes."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The documents that may be hits. `raw` is query DSL, which only a server takes."""

    conditions: tuple[Condition, ...] = ()
    raw: Mapping[str, Any] | None = None
    labelled_only: bool = False


@dataclass(slots=True)
class Ranking:
    """Query i has the hits bounds[i]:bounds[i + 1], best first.

    A table that holds files has `borrowers`. Whatever keeps the table joins them, and has its
    `detach(copies)` called when the store is done with those files. They share that dictionary.
    """

    bounds: Integers
    rows: Integers
    scores: Floats
    table: Table
    borrowers: WeakSet[Any] | None = None

    @property
    def ranks(self) -> Integers:
        """Each hit's place among those of its query, from 0."""
        return np.arange(len(self.rows)) - self.bounds[row_of_entries(self.bounds)]

    def take(self, entries: Integers) -> "Ranking":
        """The chosen hits, which must be in the order of their queries."""
        lengths = np.bincount(row_of_entries(self.bounds)[entries], None, len(self.bounds) - 1)
        columns = bounds_of(lengths), self.rows[entries], self.scores[entries]
        return Ranking(*columns, self.table, self.borrowers)


class Snapshot(Protocol):
    """One model and the documents that belong to it."""

    @property
    def model(self) -> Model: ...

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        """Each query's top k by the true measure, among the documents that overlap with it and
        meet its constraints. Dense parts are added as `queries.scoring.window_for(k)` says.

        It may be called from several threads. Distances need only be good enough to order by:
        the query layer computes them again from the counts.
        """

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        """The row of each id, or -1."""

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        """Every selected document once, in parts that fit in memory."""

    def words(self) -> Sequence[WordList]:
        """Every indexed word, and perhaps some whose documents were deleted since a rebuild."""

    def holders(self, keys: Keys, texts: Sequence[str]) -> Integers:
        """How many documents hold each term. All of them can be named from `texts`."""

    def labels(self) -> dict[str, int]:
        """How many documents have each label now, in the order of the labels."""

    def fields(self) -> set[str]:
        """The fields that conditions can name."""

    def describe(self) -> dict[str, Any]:
        """For `info`: `documents`, `churn`, `store`, and whatever else the store has to tell."""

    def check(self) -> None:
        """Raise DamagedIndexError unless all that is stored is intact."""


@dataclass(slots=True)
class Batch:
    """Analysed documents; `records` are their `to_bytes()`, and the counts have their `words`.

    `dense` holds their quantised vectors, where those are known before the commit.
    """

    documents: list[Document]
    records: list[bytes]
    counts: Counts
    dense: Array | None = None


class Redo(Enum):
    """What a commit computes again for the documents that were there before."""

    NOTHING = auto()
    NORMS = auto()
    EVERYTHING = auto()  # Also vectors that depend on the model; nothing deleted is left.


@dataclass(frozen=True, slots=True)
class Tally:
    documents: int  # in the index, once this write is committed
    replaced: int  # of those that were there before, by `put`


class Writer(Protocol):
    """The only writer of an index. Call `put` or `delete`, then `settle`, then `commit`.

    Leaving its context without a commit changes nothing.
    """

    @property
    def model(self) -> Model: ...

    @property
    def churn(self) -> int:
        """What the last commit passed as `churn`."""

    @property
    def can_rewrite(self) -> bool:
        """Whether the commit can give new vectors to the documents that were there before."""

    def claim_recount(self) -> bool:
        """Asked when a recount is due. False says that another writer is at it."""

    def put(self, batch: Batch) -> None:
        """Add or replace by id. An id may come again in one write, on an identical document."""

    def delete(self, ids: Sequence[str]) -> list[str]:
        """Delete those of the distinct ids that exist, and return them."""

    def settle(self) -> Tally:
        """End the puts and deletes. From here, `blocks` and `documents` show their result."""

    def blocks(self) -> Iterator[Block | InvertedBlock]: ...

    def documents(self) -> Iterator[Document]:
        """All that the index will hold."""

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        """Make the write visible and durable. With Redo.NOTHING, `model` is `self.model`."""


@dataclass(frozen=True, slots=True)
class Remains:
    """What can be read of an index of format 1, or of a damaged one.

    `meta` is that of its model's bundle, in either format, or empty if that is lost. `documents`
    may be called several times.
    """

    meta: Mapping[str, Any]
    documents: Callable[[], Iterator[Document]]


class Store(Protocol):
    """Making one changes nothing. `location` is safe to print."""

    @property
    def location(self) -> str: ...

    def exists(self) -> bool: ...

    def read(self, job: Callable[[Snapshot], Answer]) -> Answer:
        """Run `job` on the current state; again, if a new model replaced it meanwhile.

        Raises IndexNotFoundError, OutdatedIndexError or DamagedIndexError.
        """

    def write(
        self, start: Model | None = None, *, appends: bool = False
    ) -> AbstractContextManager[Writer]:
        """Wait for other writers, or raise IndexBusyError.

        With `start`, the commit creates the index, and IndexExistsError says that there is one.
        A write that `appends` only adds and deletes, so a server need not make it wait.
        """

    def salvage(self) -> Remains:
        """Read the documents of an index that does not open. This changes nothing."""

    def replacing(self) -> AbstractContextManager[None]:
        """Keep other writers out. Within it, this thread's `write(start)` takes the place of
        whatever the location holds, in one step, at its commit.
        """

    def drop(self) -> None: ...

    def close(self) -> None: ...

"""Documents and counts on the local disk, until a write is known to be whole."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hvsm.arrays import Array, Integers, bounds_of
from hvsm.bundle import Bundle, bundle_bytes
from hvsm.document import Document
from hvsm.errors import StorageError
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Batch

_IN_MEMORY = 1 << 20  # bytes


@dataclass(frozen=True, slots=True)
class Spooled:
    """The `rows` of one spooled batch that count."""

    bundle: Bundle
    rows: Integers

    @property
    def counts(self) -> Counts:
        """Without their texts and words."""
        bundle = self.bundle
        return Counts(bundle["bounds"], bundle["keys"], bundle["counts"]).take(self.rows)

    @property
    def ids(self) -> list[str]:
        return [self.bundle.meta["ids"][row] for row in self.rows.tolist()]

    @property
    def labels(self) -> list[tuple[str, ...]]:
        return [tuple(self.bundle.meta["labels"][row]) for row in self.rows.tolist()]

    @property
    def documents(self) -> list[Document]:
        records, spans = self.bundle["records"], list(pairwise(self.bundle["record_bounds"]))
        return [Document.from_bytes(records[slice(*spans[row])].tobytes()) for row in self.rows]

    @property
    def words(self) -> list[str]:
        words: list[str] = self.bundle.meta["words"]
        return words

    @property
    def dense(self) -> Array | None:
        return self.bundle["dense"].take(self.rows, axis=1) if "dense" in self.bundle else None


class Spool:
    """Its file has no name, so it goes with the process however that ends."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115  `close` closes it.
        self._places: list[tuple[int, int]] = []
        self.rows: list[Integers] = []  # of each batch; narrow them to leave documents out

    def close(self) -> None:
        self._file.close()

    def append(self, batch: Batch) -> None:
        meta = {
            "ids": [document.id for document in batch.documents],
            "labels": [document.labels for document in batch.documents],
            "words": list(batch.counts.words),
        }
        arrays: dict[str, Array] = {
            "records": np.frombuffer(b"".join(batch.records), np.uint8),
            "record_bounds": bounds_of(list(map(len, batch.records))),
            "bounds": batch.counts.bounds,
            "keys": batch.counts.keys,
            "counts": batch.counts.counts,
        }
        if batch.dense is not None:
            arrays["dense"] = batch.dense
        content = bundle_bytes(meta, arrays)
        try:
            self._places.append((self._file.seek(0, 2), len(content)))
            self._file.write(content)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a "
                "folder with room for the documents; the index holds what it held."
            ) from None
        self.rows.append(np.arange(len(batch.documents)))

    def __iter__(self) -> Iterator[Spooled]:
        for (start, size), rows in zip(self._places, self.rows, strict=True):
            if len(rows):
                content = bytearray(size)
                self._file.seek(start)
                self._file.readinto(content)
                yield Spooled(Bundle(content, "a temporary file"), rows)

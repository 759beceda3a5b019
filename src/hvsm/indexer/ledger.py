"""Catches one id on two different documents in a run, in a few dozen bytes for each."""

import zlib
from dataclasses import dataclass

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Keys
from hvsm.errors import InputError
from hvsm.stores.protocol import Batch


@dataclass(frozen=True, slots=True)
class Page:
    """One batch: hashes of each id and record, and the ids and origins, compressed."""

    hashes: Keys
    names: bytes

    @classmethod
    def of(cls, batch: Batch) -> "Page":
        hashes = np.empty((len(batch.records), 2), np.uint64)
        hashes[:, 0] = [xxh3_64_intdigest(document.id.encode()) for document in batch.documents]
        hashes[:, 1] = list(map(xxh3_64_intdigest, batch.records))
        names = [(d.id, d.origin.encode(errors="replace").decode()) for d in batch.documents]
        return cls(hashes, zlib.compress(orjson.dumps(names), 1))


def count_repeats(pages: list[Page]) -> int:
    """How many documents repeat an earlier one exactly. Raises where only the id repeats."""
    if not pages:
        return 0
    ids, records = np.concatenate([page.hashes for page in pages]).T
    order = np.argsort(ids, kind="stable")
    repeated = ids[order[1:]] == ids[order[:-1]]
    clashes = np.flatnonzero(repeated & (records[order[1:]] != records[order[:-1]]))
    for clash in clashes[np.argsort(order[clashes + 1])]:
        (id_, first), (other_id, second) = (_name(pages, n) for n in order[clash : clash + 2])
        if id_ == other_id:
            raise InputError(
                f"The id {id_!r} is on two different documents: {first} and {second}. Give each "
                "its own id, or choose another id column."
            )
    return int(repeated.sum()) - len(clashes)


def _name(pages: list[Page], number: int) -> tuple[str, str]:
    row = number
    for page in pages:
        if row < len(page.hashes):
            break
        row -= len(page.hashes)
    id_, origin = orjson.loads(zlib.decompress(page.names))[row]
    return id_, origin or f"document number {number + 1}"

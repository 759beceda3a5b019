"""Catches one id on two different documents in a run, in a few dozen bytes for each."""

import zlib
from dataclasses import dataclass

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Keys
from hvsm.document import RESERVED, Document
from hvsm.errors import InputError
from hvsm.passages import parent_of
from hvsm.stores.protocol import Batch

_BOOKKEEPING = f'"{RESERVED}":{{'.encode()


@dataclass(frozen=True, slots=True)
class Fingerprints:
    """One batch: hashes of each id and content, and the ids and origins, compressed."""

    hashes: Keys
    names: bytes

    @classmethod
    def of(cls, batch: Batch) -> "Fingerprints":
        documents = batch.documents
        hashes = np.empty((len(documents), 2), np.uint64)
        hashes[:, 0] = [xxh3_64_intdigest(document.id.encode()) for document in documents]
        hashes[:, 1] = [
            _content_hash(document, record)
            if RESERVED in document.metadata
            else xxh3_64_intdigest(record)
            for document, record in zip(documents, batch.records, strict=True)
        ]
        names = [(d.id, d.origin.encode(errors="replace").decode()) for d in documents]
        return cls(hashes, zlib.compress(orjson.dumps(names), 1))


def _content_hash(document: Document, record: bytes) -> int:
    """Without the bookkeeping, which ends the record's first line: a copy is one from anywhere."""
    end = record.index(b"\n")
    content = record[: record.rindex(_BOOKKEEPING, 0, end)] + record[end:]
    return xxh3_64_intdigest(content, document.metadata[RESERVED].get("passages", 1))


def repeated_ids(batches: list[Fingerprints]) -> list[str]:
    """The id of each document that repeats an earlier one exactly. Raises where only ids repeat."""
    if not batches:
        return []
    ids, contents = np.concatenate([batch.hashes for batch in batches]).T
    order = np.argsort(ids, kind="stable")
    repeats = np.flatnonzero(ids[order[1:]] == ids[order[:-1]])
    repeats = repeats[np.argsort(order[repeats + 1])]
    earlier, later = order[repeats], order[repeats + 1]
    differs = contents[earlier] != contents[later]
    for pair in zip(earlier[differs], later[differs], strict=True):
        (id_, first), (other_id, second) = _names(batches, np.array(pair))
        if id_ == other_id:
            raise InputError(
                f"The id {parent_of(id_)!r} is on two different documents: {first} and {second}. "
                "Give each its own id, or choose another id column. If they are files, index the "
                "folder that holds both."
            )
    return [id_ for id_, _ in _names(batches, later[~differs])]


def _names(batches: list[Fingerprints], numbers: Keys) -> list[tuple[str, str]]:
    """The id and origin of the documents with these numbers, which ascend."""
    names, first = [], 0
    for batch in batches:
        end = first + len(batch.hashes)
        if own := numbers[slice(*numbers.searchsorted([first, end]))].tolist():
            listed = orjson.loads(zlib.decompress(batch.names))
            for number in own:
                id_, origin = listed[number - first]
                names.append((id_, origin or f"document number {number + 1}"))
        first = end
    return names

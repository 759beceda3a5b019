"""What the two kinds of write share: it is spooled first, so that bad input changes nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array
from hvsm.document import Document
from hvsm.facets import facets
from hvsm.mappings import fields
from hvsm.model import Model
from hvsm.space.counts import Block
from hvsm.space.dense import quantised
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.protocol import Answer, Batch, Needs, Tally
from hvsm.stores.server import bulk
from hvsm.stores.server.encoding import derived
from hvsm.stores.server.following import Follower
from hvsm.stores.server.layout import OwnLayout
from hvsm.stores.server.reading import Reader, counts_of, id_queries
from hvsm.stores.server.revisions import Revision
from hvsm.stores.server.searching import search
from hvsm.stores.server.snapshot import ServerSnapshot, census
from hvsm.stores.server.spool import Spool, Spooled


class SpoolingWriter:
    """`before` is the index as the write finds it, and None for one that starts from `model`."""

    can_rewrite = True

    def __init__(self, follower: Follower, before: ServerSnapshot | None, model: Model) -> None:
        self._follower, self._before, self.model = follower, before, model
        self.churn = self._documents = 0
        self._new, self._kept = Spool(), Spool()
        self._has_kept = False
        self._fields: set[str] | None = None
        self._hashes: list[Array] = []
        self._deleted: list[str] = []

    def close(self) -> None:
        self._new.close()
        self._kept.close()

    def put(self, batch: Batch) -> None:
        for document in batch.documents:
            if document.metadata:
                self._check_fields(document)
        self._new.append(batch)
        self._hashes.append(_hashed([document.id for document in batch.documents]))

    def delete(self, ids: Sequence[str]) -> list[str]:
        def existing(reader: Reader) -> list[str]:
            # A write that was cut short may have left documents unseen.
            search(reader.client, f"/{reader.layout.index}/_refresh", None)
            found = reader.look_up(ids, Needs.IDS)
            return [id_ for id_ in ids if id_ in found]

        found = self._read(existing) if self._before and ids else []
        self._deleted += found
        return found

    def settle(self) -> Tally:
        hashes = np.concatenate([_hashed([]), *self._hashes])
        is_first = np.zeros(len(hashes), bool)
        is_first[np.unique(hashes, return_index=True)[1]] = True
        start = 0
        for number, own in enumerate(self._hashes):
            self._new.rows[number] = np.flatnonzero(is_first[start : start + len(own)])
            start += len(own)
        old, replaced = 0, [0]
        if self._before:
            old, self.churn, replaced = self._read(
                lambda reader: census(reader, (q for s in self._new for q in id_queries(s.ids)))
            )
        self._documents = old + int(is_first.sum()) - sum(replaced) - len(self._deleted)
        return Tally(self._documents, sum(replaced))

    def blocks(self) -> Iterator[Block]:
        return (Block(own.counts.matrix(), own.labels) for own in self._everything())

    def documents(self) -> Iterator[Document]:
        return (document for own in self._everything() for document in own.documents)

    def _words(self) -> WordList:
        return WordList.of(word for own in self._everything() for word in own.words)

    def _everything(self) -> Iterator[Spooled]:
        """The documents after this write. Those that stay are downloaded once."""
        if self._before and not self._has_kept:
            self._download(replace(self._before.reader, primaries=True))
            self._has_kept = True
        return chain(self._kept, self._new)

    def _download(self, reader: Reader) -> None:
        model = reader.revision.model
        outdated = np.sort(np.concatenate([_hashed(self._deleted), *self._hashes]))
        for rows, table in reader.scan({"match_all": {}}, Needs.DOCUMENTS | Needs.COUNTS):
            hashes = _hashed(table.ids(rows))
            rows = rows[outdated.searchsorted(hashes) == outdated.searchsorted(hashes, "right")]
            documents = [table.document(row) for row in rows.tolist()]
            counts = counts_of(model, [own.text for own in documents], with_words=True)
            dense = table.dense(rows) if model.encodes_texts else None
            records = [document.to_bytes() for document in documents]
            self._kept.append(
                Batch(documents, records, counts, None if dense is None else quantised(dense))
            )

    def _read(self, job: Callable[[Reader], Answer]) -> Answer:
        return self._follower.read(
            lambda now: job(replace(now.reader, primaries=True)), self._before
        )

    def _check_fields(self, document: Document) -> None:
        if self._fields is None:
            self._fields = set(self._before.fields() if self._before else ())
        self._fields.update(field for field, _, _ in facets(document.metadata))
        if len(self._fields) > fields.MAX_METADATA_FIELDS:
            raise document.error(
                f"an index on a server takes {fields.MAX_METADATA_FIELDS} metadata fields, and "
                "this document brings more; keep data in values rather than in field names"
            )


def puts(
    revision: Revision, batches: Iterable[Spooled], *, knn: bool, is_counted: bool
) -> Iterator[bulk.Action]:
    for batch in batches:
        documents = batch.documents
        counts = replace(batch.counts, texts=[own.text for own in documents], words=batch.words)
        objects = derived(revision, documents, counts, batch.dense, knn=knn, is_counted=is_counted)
        for document, own in zip(documents, objects, strict=True):
            yield bulk.Action.put(
                document.id, OwnLayout.source_of(document) | {fields.DERIVED: own}
            )


def _hashed(ids: Sequence[str]) -> Array:
    return hash_ids(ids).view("S16").ravel()

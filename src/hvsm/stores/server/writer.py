"""Spools a write, then either appends it to the current generation or fills a new one."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from hvsm.arrays import Array
from hvsm.document import Document
from hvsm.errors import StorageError
from hvsm.mappings.fields import MAX_METADATA_FIELDS
from hvsm.model import Model
from hvsm.space.counts import Block
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.protocol import Batch, Needs, Redo, Selection, Tally
from hvsm.stores.server import bulk
from hvsm.stores.server.catalog import Catalog, Generation, write_alias
from hvsm.stores.server.encoding import encode, facets_of, mapping_of
from hvsm.stores.server.lock import Lock
from hvsm.stores.server.models import Models
from hvsm.stores.server.searching import search
from hvsm.stores.server.snapshot import ServerSnapshot
from hvsm.stores.server.spool import Page, Spool

# Fewer documents make one segment anyway; more would make a segment too large to merge again.
_WORTH_MERGING = range(1000, 500_000)


class ServerWriter:
    recount_limit: int | None = 100_000

    def __init__(
        self, catalog: Catalog, lock: Lock, model: Model, before: ServerSnapshot | None
    ) -> None:
        self.model, self._before, self._lock = model, before, lock
        self._catalog, self._client, self._models = catalog, catalog.client, Models(catalog)
        if before:
            self._refresh(before.generation)  # A killed append may have left documents unseen.
        self.churn = before.churn() if before else 0
        self._old_count = before.count() if before else 0
        self._fields = before.fields() if before else set()
        self._new, self._kept = Spool(), Spool()
        self._has_kept = False
        self._hashes: list[Array] = []
        self._deleted: list[str] = []
        self._documents = 0

    def close(self) -> None:
        self._new.close()
        self._kept.close()

    def put(self, batch: Batch) -> None:
        for document in batch.documents:
            self._fields.update(field for field, _, _ in facets_of(document))
            if len(self._fields) > MAX_METADATA_FIELDS:
                raise document.error(
                    f"an index on a server takes {MAX_METADATA_FIELDS} metadata fields, and this "
                    "document brings more; keep data in values rather than in field names"
                )
        self._new.append(batch)
        self._hashes.append(_hashed([document.id for document in batch.documents]))

    def delete(self, ids: Sequence[str]) -> list[str]:
        found = self._existing(ids)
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
        replaced = sum(len(self._existing(p.ids)) for p in self._new) if self._old_count else 0
        self._documents = self._old_count + int(is_first.sum()) - replaced - len(self._deleted)
        return Tally(self._documents, replaced)

    def blocks(self) -> Iterator[Block]:
        return (Block(page.counts.matrix(), page.labels) for page in self._everything())

    def documents(self) -> Iterator[Document]:
        return (document for page in self._everything() for document in page.documents)

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        last = self._before.generation if self._before else None
        if last and redo is Redo.NOTHING and not self._catalog.changes_layout(last):
            self._append(last, churn)
        else:
            self._replace(model, churn, keeps_dense=redo is not Redo.EVERYTHING)
        # Had another writer taken over meanwhile, it might have missed this write.
        self._lock.confirm()

    def _append(self, generation: Generation, churn: int) -> None:
        self._lock.confirm()
        # The churn goes first, so that an append that is cut short still counts.
        self._models.save_churn(generation.name, churn)
        puts = (
            encode(self.model, generation.engine, page.documents, page.counts, None)
            for page in self._new
        )
        self._write(
            generation, chain(map(bulk.Action.delete, self._deleted), chain.from_iterable(puts))
        )

    def _replace(self, model: Model, churn: int, *, keeps_dense: bool) -> None:
        last, pages = self._before.generation if self._before else None, self._everything()
        self._lock.confirm()
        new = self._catalog.create_generation(partial(mapping_of, model), last)
        puts = (
            encode(model, new.engine, p.documents, p.counts, p.dense if keeps_dense else None)
            for p in pages
        )
        self._write(new, chain.from_iterable(puts))
        self._merge(new)
        self._models.save(new.name, model)
        self._models.save_churn(new.name, churn)
        stored = search(self._client, f"/{new.name}/_count", None)["count"]
        if stored != self._documents:
            raise StorageError(
                f"The new copy of {self._client.address} has {stored:,} documents, not "
                f"{self._documents:,}, so the old one stays. Stop any other program that writes "
                "there, and run the command again."
            )
        self._lock.confirm()
        self._catalog.promote(new, last)

    def _write(self, generation: Generation, actions: Iterator[bulk.Action]) -> None:
        bulk.send(self._client, write_alias(generation.name), actions)
        self._refresh(generation)

    def _merge(self, generation: Generation) -> None:
        """A query looks each term up in every segment. Serverless merges by itself alone."""
        if self._documents in _WORTH_MERGING:
            # After a flush, the merge can drop the copies of _source that were kept for recovery.
            for step in ("_flush", "_forcemerge?max_num_segments=1"):
                self._client.request("POST", f"/{generation.name}/{step}", none_on=[403, 410])
            self._refresh(generation)

    def _refresh(self, generation: Generation) -> None:
        search(self._client, f"/{generation.name}/_refresh", None)

    def _existing(self, ids: Sequence[str]) -> list[str]:
        if not self._before:
            return []
        rows, _ = self._before.fetch(ids, Needs.IDS)
        return [id_ for id_, row in zip(ids, rows.tolist(), strict=True) if row >= 0]

    def _everything(self) -> Iterator[Page]:
        """The documents after this write. Those that stay are downloaded once."""
        if self._before and self._old_count and not self._has_kept:
            outdated = np.sort(np.concatenate([_hashed(self._deleted), *self._hashes]))
            for rows, table in self._before.scan(Selection(), Needs.DOCUMENTS | Needs.COUNTS):
                hashes = _hashed(table.ids(rows))
                stays = outdated.searchsorted(hashes) == outdated.searchsorted(hashes, "right")
                documents = [table.document(row) for row in rows[stays].tolist()]
                records = [document.to_bytes() for document in documents]
                batch = Batch(documents, records, table.counts(rows[stays]))
                self._kept.append(batch, table.dense(rows[stays]))
            self._has_kept = True
        return chain(self._kept, self._new)


def _hashed(ids: Sequence[str]) -> Array:
    return hash_ids(ids).view("S16").ravel()

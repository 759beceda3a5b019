"""Writes a new model for an attached index. Its documents are for their owner to write."""

from contextlib import suppress
from dataclasses import replace

from hvsm.errors import StorageError
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached.changes import Positions, refresh, shards_of
from hvsm.stores.attached.filling import Filler
from hvsm.stores.protocol import Batch, Needs, Redo
from hvsm.stores.server.following import Follower
from hvsm.stores.server.reading import Reader
from hvsm.stores.server.writer import SpoolingWriter


class AttachedWriter(SpoolingWriter):
    def __init__(self, follower: Follower, progress: Progress) -> None:
        self._snapshot = snapshot = follower.current()
        super().__init__(follower, snapshot, snapshot.model)
        self._companion, self._progress = snapshot.revisions.companion, progress
        self._counted: Positions = {}
        self._claim: str | None = None

    def close(self) -> None:
        super().close()
        if self._claim:
            with suppress(StorageError):
                self._companion.delete([self._claim])

    def claim_recount(self) -> bool:
        self._claim = self._snapshot.revisions.claim(self._snapshot.revision, self.churn)
        return bool(self._claim)

    def commit(self, model: Model, *, churn: int, redo: Redo) -> None:
        """Only Redo.EVERYTHING touches the documents, since older derived fields stay usable."""
        if redo is Redo.NOTHING:
            return
        words, now = self._words(), self._snapshot
        while True:
            revision = now.revision.followed_by(model, words)
            if redo is Redo.EVERYTHING:
                revision = replace(revision, model=model, postings_since=revision.number)
            if now.revisions.publish(revision):
                break
            if self._claim:
                return  # A mere recount gives way to a fit or a rebuild.
            now = self._follower.current()
        if redo is Redo.EVERYTHING:
            records.change(
                self._companion,
                lambda own: replace(
                    own, since=revision.number, counted=self._counted, is_filled=False
                ),
            )
            Filler(self._companion, self._follower.current).fill(self._progress)

    def _download(self, reader: Reader) -> None:
        """Without their vectors, which filling makes."""
        client, analyzer, done = reader.client, self.model.analyzer, 0
        self._counted = {shard.history: shard.checkpoint for shard in shards_of(client)}
        refresh(client, client.address.name)
        for rows, table in reader.scan({"match_all": {}}, Needs.DOCUMENTS):
            documents = [replace(table.document(row), metadata={}) for row in rows.tolist()]
            counts = analyzer.count([own.text for own in documents], with_words=True)
            self._kept.append(Batch(documents, [own.to_bytes() for own in documents], counts))
            self._progress("Reading", done := done + len(rows))

"""Gives derived fields to the documents that lack them, or whose text or labels have changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from hvsm.document import Document
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.progress import Progress
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached import updates
from hvsm.stores.attached.attachment import Attachment
from hvsm.stores.attached.changes import Positions, Shard, changed, refresh, shards_of
from hvsm.stores.attached.columns import values_at
from hvsm.stores.attached.mapping import STAMP, add_fields, derived_fields
from hvsm.stores.attached.suitability import definitions_of
from hvsm.stores.server import bulk
from hvsm.stores.server.companion import Companion
from hvsm.stores.server.encoding import derived, digest_of
from hvsm.stores.server.snapshot import ServerSnapshot

_POSITIONS = "attached-positions"
_DIGEST, _STAMP = fields.path(fields.DIGEST), fields.path(STAMP)


@dataclass(slots=True)
class Filled:
    documents: int = 0
    rejected: list[str] = field(default_factory=list)


def paths_to_read(attachment: Attachment) -> list[str]:
    return [*attachment.columns.paths, _DIGEST, _STAMP, *attachment.prediction_fields]


def is_unchanged(hit: Json, document: Document) -> bool:
    """Whether the hit's derived fields came from this text and these labels."""
    return list(values_at(hit["_source"], _DIGEST)) == [digest_of(document)]


class Filler:
    """`snapshot` gives the newest model. Any number of fillers may run, and be killed."""

    def __init__(self, companion: Companion, snapshot: Callable[[], ServerSnapshot]) -> None:
        self._companion, self._client, self._snapshot = companion, companion.client, snapshot

    def fill(self, progress: Progress, filled: Filled | None = None) -> Filled:
        """Catch up with the writes so far, and add what was done to `filled`."""
        filled = filled or Filled()
        while not self._pass(records.current(self._companion), filled, progress):
            pass
        return filled

    def _pass(self, attachment: Attachment, filled: Filled, progress: Progress) -> bool:
        """False if a rebuild began meanwhile, so that it has to start again."""
        client, shards = self._client, shards_of(self._client)
        positions, touched = self._positions(attachment, shards), set[str]()
        for index in {shard.index for shard in shards if shard.history not in positions}:
            self._take_in(index)
        if len(positions) < len(shards):
            positions = {shard.history: positions.get(shard.history, -1) for shard in shards}
            self._save(attachment, positions)
        for shard, hits, position in changed(client, shards, positions, paths_to_read(attachment)):
            if records.current(self._companion).stamp != attachment.stamp:
                return False
            actions = self._actions(attachment, shard, hits)
            written, rejected = updates.apply(client, shard.index, actions)
            filled.documents += written
            filled.rejected += [id_ for id_ in rejected if id_ not in filled.rejected]
            touched.update([shard.index] if written else ())
            positions[shard.history] = position
            self._save(attachment, positions)
            progress("Filling", filled.documents)
        for index in touched:
            refresh(client, index)
        self._finish(attachment)
        return True

    def _positions(self, attachment: Attachment, shards: list[Shard]) -> Positions:
        found = self._companion.get(_POSITIONS)
        if found is None or found["_source"]["stamp"] != attachment.stamp:
            return {}
        saved, histories = found["_source"]["shards"], {shard.history for shard in shards}
        return {history: saved[history] for history in histories & saved.keys()}

    def _save(self, attachment: Attachment, positions: Positions) -> None:
        self._companion.put(_POSITIONS, {"stamp": attachment.stamp, "shards": positions})

    def _take_in(self, index: str) -> None:
        """An index that is new behind the alias, or was made anew, has none of hvsm's fields."""
        definitions_of(self._client, index)
        records.change(
            self._companion, lambda own: replace(own, indexes=sorted({*own.indexes, index}))
        )
        add_fields(self._client, [index], derived_fields(self._client, self._snapshot().model))

    def _actions(
        self, attachment: Attachment, shard: Shard, hits: list[Json]
    ) -> Iterator[bulk.Action]:
        groups: dict[bool, list[tuple[Json, Document, bool]]] = {}
        for hit in hits:
            document = attachment.columns.document(hit)
            is_same = is_unchanged(hit, document)
            if not is_same or list(values_at(hit["_source"], _STAMP)) != [attachment.stamp]:
                is_counted = hit["_seq_no"] <= attachment.counted.get(shard.history, -1)
                groups.setdefault(is_counted, []).append((hit, document, is_same))
        for is_counted, group in groups.items():
            snapshot, documents = self._snapshot(), [document for _, document, _ in group]
            texts = [document.text for document in documents]
            counts = snapshot.model.analyzer.count(texts, with_words=not is_counted)
            objects = derived(
                snapshot.revision, documents, counts, knn=snapshot.has_knn, is_counted=is_counted
            )
            for (hit, _, is_same), own in zip(group, objects, strict=True):
                stale = () if is_same else hit["_source"].keys() & attachment.prediction_fields
                # An object would be merged with the old one, terms and all. A list replaces it.
                values = {fields.DERIVED: [own | {STAMP: attachment.stamp}]}
                yield updates.update(hit, {"doc": values | dict.fromkeys(stale)})

    def _finish(self, attachment: Attachment) -> None:
        """Record that no document is left from before the last rebuild, which spares rescoring."""
        if attachment.is_filled:
            return
        snapshot = self._snapshot()
        revision = snapshot.revision
        if 0 < max(revision.postings_since, revision.vectors_since) <= attachment.since:
            final = replace(revision, number=revision.number + 1, postings_since=0, vectors_since=0)
            snapshot.revisions.publish(final)
        records.change(
            self._companion, lambda own: replace(own, is_filled=own.stamp == attachment.stamp)
        )

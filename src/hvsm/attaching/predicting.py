"""Stores a label and its confidence on each document that has none of its own."""

from collections.abc import Iterator
from dataclasses import replace

from hvsm.classification.classifier import Classification, classify
from hvsm.errors import InputError
from hvsm.mappings.schema import Json
from hvsm.progress import Progress, silent
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached import updates
from hvsm.stores.attached.attachment import Attachment
from hvsm.stores.attached.changes import Positions, changed, refresh, shards_of
from hvsm.stores.attached.filling import is_unchanged, paths_to_read
from hvsm.stores.attached.mapping import add_fields, label_fields
from hvsm.stores.attached.store import AttachedStore
from hvsm.stores.attached.suitability import check_free
from hvsm.stores.server import bulk
from hvsm.stores.server.companion import mappings_of

# Each update shows up as a change, and would be made again for every small shift in confidence.
TOLERANCE = 0.02


class Predictor:
    """Its first run reads every document, since the model may have changed since the last."""

    def __init__(self, store: AttachedStore, field: str) -> None:
        self._store, self._client, self._fields = store, store.client, label_fields(field)
        self._positions: Positions = {}
        attachment = records.current(store.companion)
        if not attachment.label_column:
            raise InputError(
                f"{store.location} was attached without --label-column, so there are no labels to "
                "learn from. Detach, and attach with one."
            )
        if field not in attachment.predictions:
            check_free(store.client, field, attachment.columns)
            records.change(
                store.companion,
                lambda own: replace(own, predictions=sorted({*own.predictions, field})),
            )

    def run(self, progress: Progress) -> int:
        """Returns how many documents it wrote."""
        client, shards, done = self._client, shards_of(self._client), 0
        for index in {shard.index for shard in shards if shard.history not in self._positions}:
            self._map(index)
        self._positions = {own.history: self._positions.get(own.history, -1) for own in shards}
        paths = paths_to_read(records.current(self._store.companion))
        for shard, hits, position in changed(client, shards, self._positions, paths):
            actions = self._actions(records.current(self._store.companion), hits)
            done += updates.apply(client, shard.index, actions)[0]
            self._positions[shard.history] = position
            progress("Labelling", done)
        if done:
            refresh(client, client.address.name)
        return done

    def _map(self, index: str) -> None:
        for mapping in mappings_of(self._client, index).values():
            mapped = mapping.get("properties", {})
            if lacking := {name: own for name, own in self._fields.items() if name not in mapped}:
                add_fields(self._client, [index], lacking)

    def _actions(self, attachment: Attachment, hits: list[Json]) -> Iterator[bulk.Action]:
        # One that is not filled yet comes again when it is.
        pairs = ((hit, attachment.columns.document(hit)) for hit in hits)
        unlabelled = [(h, own.text) for h, own in pairs if not own.labels and is_unchanged(h, own)]
        if not unlabelled:
            return
        texts = [text for _, text in unlabelled]
        results = self._store.read(lambda snapshot: classify(snapshot, texts, silent))
        for (hit, _), result in zip(unlabelled, results, strict=True):
            label, confidence = _values(result)
            old_label, old_confidence = map(hit["_source"].get, self._fields)
            drift = abs((confidence or 0) - old_confidence) if type(old_confidence) is float else 0
            if label != old_label or drift > TOLERANCE:
                values = dict(zip(self._fields, (label, confidence), strict=True))
                yield updates.update(hit, {"doc": values})


def _values(result: Classification) -> tuple[str | list[str] | None, float | None]:
    if result.label is None:
        return None, None
    label = result.labels if len(result.labels) > 1 else result.label
    return label, round(float(result.confidence), 4)

"""The segments of one state of the index, with the files that change around them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.bundle import Bundle, damaged
from hvsm.document import Document
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.norms import Norm
from hvsm.space.postings import MAX_ROWS, ROW_BITS, Postings
from hvsm.stores.embedded.manifest import SegmentFiles
from hvsm.stores.embedded.segment import Segment
from hvsm.stores.embedded.views import SKETCH

Part = TypeVar("Part")
_LOW = MAX_ROWS - 1


@dataclass(frozen=True)
class Stored:
    """A segment under one model. A derived file that is lost has no bundle."""

    files: SegmentFiles
    segment: Segment
    model: Model
    bundles: Mapping[str | None, Bundle]

    @cached_property
    def live(self) -> Array:
        live = np.ones(len(self.segment), bool)
        if self.files.deleted:
            live[self.bundles[self.files.deleted][self.files.segment]] = False
        return live

    @cached_property
    def labelled(self) -> Array:
        has_labels = np.array(list(map(bool, self.segment.label_sets)))
        labelled: Array = self.live & has_labels[self.segment.bundle["labels"]]
        return labelled

    @property
    def postings(self) -> Postings:
        return self.segment.postings

    @property
    def lengths(self) -> Array:
        return self.segment.bundle["lengths"]

    @property
    def ties(self) -> Array:
        return self.segment.ties

    def norms(self, norm: Norm) -> Array:
        """Those that no file keeps are worked out from the postings."""
        if norm is Norm.TAUGHT and self.model.weights.taught is self.model.weights.idf:
            norm = Norm.IDF
        kept = self.bundles.get(self.files.norms)
        return kept[norm.name] if kept and norm.name in kept else self._all_norms[norm]

    @cached_property
    def _all_norms(self) -> Array:
        return self.model.norms(self.segment.block(self.live))

    def vectors(self) -> tuple[Array, Array]:
        if not (bundle := self.bundles.get(self.files.dense)):
            raise damaged(str(self.files.dense), "is missing or cannot be read")
        return bundle["vectors"], bundle["inverse_lengths"]

    def sketch(self) -> list[Array]:
        bundle = self.bundles[self.files.dense]
        return [bundle[name] for name in SKETCH if name in bundle]


class SegmentTable:
    """A row is a segment's number, then the row within it."""

    def __init__(self, model: Model, stored: Sequence[Stored]) -> None:
        self._model, self._stored = model, stored
        self._segments = [own.segment for own in stored]

    def ids(self, rows: Integers) -> list[str]:
        segments = self._segments
        if len(segments) == 1:
            ids: list[str] = segments[0].ids.take(rows).tolist()
            return ids
        return [segments[row >> ROW_BITS].ids[row & _LOW] for row in rows.tolist()]

    def labels(self, rows: Integers) -> list[tuple[str, ...]]:
        segments = self._segments
        return [segments[row >> ROW_BITS].labels[row & _LOW] for row in rows.tolist()]

    def document(self, row: int) -> Document:
        return Document.from_bytes(self._segments[row >> ROW_BITS].records.get(row & _LOW))

    def counts(self, rows: Integers) -> Counts:
        texts = [self.document(row).text for row in rows.tolist()]
        if not texts or "counts" not in self._segments[0].bundle:
            return self._model.analyzer.count(texts)
        parts, order = self._by_segment(rows, lambda stored, own: stored.segment.stored_counts(own))
        counts = Counts.join(parts).take(order)
        counts.texts = texts
        return counts

    def dense(self, rows: Integers) -> Array | None:
        def read(stored: Stored, own: Integers) -> Array:
            vectors, inverses = stored.vectors()
            units: Array = vectors[:, own] * inverses[:, own, None]
            return units

        if not self._model.dense_dimensions or not len(rows):
            return None
        parts, order = self._by_segment(rows, read)
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)[:, order]

    def _by_segment(
        self, rows: Integers, read: Callable[[Stored, Integers], Part]
    ) -> tuple[list[Part], Integers]:
        """What each segment has for its rows, and where each row is once those are joined."""
        numbers = rows >> ROW_BITS
        used = np.unique(numbers).tolist()
        parts = [read(self._stored[number], rows[numbers == number] & _LOW) for number in used]
        return parts, np.argsort(np.argsort(numbers, kind="stable"))

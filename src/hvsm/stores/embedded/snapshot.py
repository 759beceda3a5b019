"""The index as one manifest describes it. Its files are mapped, so later writes cannot alter it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.bundle import Bundle
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.model import Model, Queries
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.embedded.facets import matching
from hvsm.stores.embedded.manifest import Manifest, SegmentFiles
from hvsm.stores.embedded.postings import MAX_ROWS, ROW_BITS
from hvsm.stores.embedded.ranking import Target, top
from hvsm.stores.embedded.segment import Segment, hash_ids
from hvsm.stores.protocol import FORMAT_VERSION, Needs, Ranking, Selection, Table

_LOW = MAX_ROWS - 1
_CACHED_TARGETS = 8


@dataclass(frozen=True)
class Stored:
    """A segment with the files that change around it."""

    files: SegmentFiles
    segment: Segment
    norms: Bundle | None
    dense: Bundle | None
    deleted: Bundle | None

    @classmethod
    def open(cls, files: SegmentFiles, bundles: dict[str, Bundle]) -> "Stored":
        others = (bundles.get(name or "") for name in (files.norms, files.dense, files.deleted))
        return cls(files, Segment(bundles[files.segment]), *others)

    @cached_property
    def live(self) -> Array:
        live = np.ones(len(self.segment), bool)
        if self.deleted is not None:
            live[self.deleted[self.files.segment]] = False
        return live

    def selected(self, selection: Selection) -> Array:
        if selection.raw is not None:
            raise InputError("A raw filter is query DSL, which needs a server; use where instead.")
        allowed = self.live.copy()
        if selection.labelled_only:
            allowed &= np.fromiter(map(bool, self.segment.labels), bool)
        bits = matching(self.segment.bundle, selection.conditions, len(allowed)).view(np.uint8)
        return allowed & np.unpackbits(bits, count=len(allowed), bitorder="little").view(bool)


class EmbeddedSnapshot:
    """It is its own table: a row is a segment's number, then the row within it."""

    def __init__(self, folder: Path, manifest: Manifest, last: "EmbeddedSnapshot | None") -> None:
        self.manifest, self._folder = manifest, folder
        known = last._bundles if last else {}
        self._bundles: dict[str, Bundle] = {
            name: known.get(name) or Bundle.open(folder / name) for name in manifest.files
        }
        unchanged = {stored.files: stored for stored in last.stored} if last else {}
        self.stored: list[Stored] = [
            unchanged.get(files) or Stored.open(files, self._bundles) for files in manifest.segments
        ]
        self._segments = [stored.segment for stored in self.stored]
        self.model: Model = (
            last.model
            if last and last.manifest.model == manifest.model
            else Model.from_bundle(self._bundles[manifest.model])
        )
        self._targets: dict[tuple[Scoring, Selection], list[Target]] = {}

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        targets = self.targets(queries.scoring, selection, is_dense=queries.dense is not None)
        return Ranking(*top(queries, targets, min(k, self.manifest.documents) or 1), self)

    def targets(self, scoring: Scoring, selection: Selection, *, is_dense: bool) -> list[Target]:
        key = (scoring, selection)
        targets = self._targets.get(key) if selection.raw is None else None
        if targets is None:
            targets = list(self._prepare(scoring, selection, is_dense))
            recent = list(self._targets.items())[1 - _CACHED_TARGETS :]
            self._targets = dict([*recent, (key, targets)]) if targets else {}
        return targets

    def _prepare(self, scoring: Scoring, selection: Selection, is_dense: bool) -> Iterator[Target]:
        for number, stored in enumerate(self.stored):
            allowed, bundle = stored.selected(selection), stored.segment.bundle
            if allowed.any():
                assert stored.norms is not None
                yield Target.of(
                    stored.segment.postings,
                    scoring,
                    self.model.frequency,
                    norms=stored.norms[scoring.norm.name],
                    allowed=allowed,
                    ties=bundle["ties"],
                    frequency_scales=bundle.get("frequency_scales", 1.0),
                    dense=stored.dense["vectors"] if is_dense and stored.dense else None,
                    first_row=number << ROW_BITS,
                )

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        hashes, rows = hash_ids(ids), np.full(len(ids), -1)
        for number, stored in enumerate(self.stored):
            found = stored.segment.find(hashes)
            here = (found >= 0) & stored.live[found]
            rows[here] = found[here] + (number << ROW_BITS)
        return rows, self

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        for number, stored in enumerate(self.stored):
            yield np.flatnonzero(stored.selected(selection)) + (number << ROW_BITS), self
            stored.segment.bundle.release()

    def fields(self) -> set[str]:
        return {field for segment in self._segments for field in segment.bundle.meta["fields"]}

    def describe(self) -> dict[str, Any]:
        return {
            "documents": self.manifest.documents,
            "churn": self.manifest.churn,
            "store": "embedded",
            "format": FORMAT_VERSION,
            "segments": len(self.stored),
            "bytes": sum(bundle.size for bundle in self._bundles.values()),
        }

    def check(self) -> None:
        for bundle in self._bundles.values():
            bundle.verify()
            bundle.release()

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
        return self._segments[row >> ROW_BITS].document(row & _LOW)

    def counts(self, rows: Integers) -> Counts:
        numbers = rows >> ROW_BITS
        used = np.unique(numbers).tolist()
        joined = Counts.join([self._segments[n].counts(rows[numbers == n] & _LOW) for n in used])
        if len(used) < 2:
            return joined
        return joined.take(np.argsort(np.argsort(numbers, kind="stable")))

    def dense(self, rows: Integers) -> Array | None:
        found, numbers = None, rows >> ROW_BITS
        for number in np.unique(numbers).tolist():
            if bundle := self.stored[number].dense:
                vectors = bundle["vectors"]
                if found is None:
                    found = np.empty((len(vectors), len(rows), vectors.shape[2]), np.float32)
                found[:, numbers == number] = vectors[:, rows[numbers == number] & _LOW]
        return found

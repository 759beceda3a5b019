"""The index as one manifest describes it. Its files are mapped, so later writes cannot alter it."""

import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Integers, Keys
from hvsm.bundle import Bundle, damaged
from hvsm.errors import DamagedIndexError, InputError
from hvsm.model import Model, Queries
from hvsm.space.postings import ROW_BITS
from hvsm.stores.embedded.manifest import Manifest
from hvsm.stores.embedded.ranking import Ranker, bitsets
from hvsm.stores.embedded.segment import Segment, hash_ids
from hvsm.stores.embedded.table import SegmentTable, Stored
from hvsm.stores.protocol import Needs, Ranking, Selection, Table


class EmbeddedSnapshot:
    def __init__(
        self, folder: Path, manifest: Manifest, last: "EmbeddedSnapshot | None", *, lenient: bool
    ) -> None:
        """Files of the `last` one are not opened again. If `lenient`, derived ones may be lost."""
        self.manifest, self._folder = manifest, folder
        self.bundles: dict[str | None, Bundle] = {}
        derived = manifest.derived if lenient else set()
        for name in manifest.files:
            with suppress(*(FileNotFoundError, DamagedIndexError) * (name in derived)):
                self.bundles[name] = (last and last.bundles.get(name)) or Bundle.open(folder / name)
        is_same = last and last.manifest.model == manifest.model
        self.model: Model = (
            last.model if last and is_same else Model.from_bundle(self.bundles[manifest.model])
        )
        segments = {own.files.segment: own.segment for own in last.stored} if last else {}
        self.stored: list[Stored] = [
            Stored(
                files,
                segments.get(files.segment) or Segment(self.bundles[files.segment]),
                self.model,
                self.bundles,
            )
            for files in manifest.segments
        ]
        self._table, self._ranker = (
            SegmentTable(self.model, self.stored),
            Ranker(self.model, self.stored),
        )
        self._words: dict[str, WordList] = {
            name: words
            for name, words in (last._words if last else {}).items()
            if name in self.bundles
        }
        self._borrowers: weakref.WeakSet[Any] = weakref.WeakSet()
        weakref.finalize(self, _detach, self._borrowers).atexit = False

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        depth = min(k, self.manifest.documents) or 1
        ranked = self._ranker.top(queries, self._allowed(selection), depth)
        return Ranking(*ranked, self._table, self._borrowers)

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        hashes, rows = hash_ids(ids), np.full(len(ids), -1)
        for number, stored in enumerate(self.stored):
            found = stored.segment.find(hashes)
            here = (found >= 0) & stored.live[found]
            rows[here] = found[here] + (number << ROW_BITS)
        return rows, self._table

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        for number, bits in enumerate(self._allowed(selection)):
            rows = np.flatnonzero(np.unpackbits(bits.view(np.uint8), bitorder="little"))
            yield rows + (number << ROW_BITS), self._table
            if needs & (Needs.DOCUMENTS | Needs.COUNTS):
                self.stored[number].segment.bundle.release()

    def words(self) -> Sequence[WordList]:
        for name in self.manifest.words:
            if name not in self.bundles:
                raise damaged(str(self._folder / name), "is missing or cannot be read")
            if name not in self._words:
                self._words[name] = WordList.from_bytes(self.bundles[name]["words"].tobytes())
        return [self._words[name] for name in self.manifest.words]

    def holders(self, keys: Keys, texts: Sequence[str]) -> Integers:
        return self._ranker.holders(keys, self._live)

    def labels(self) -> dict[str, int]:
        return dict(self._labels)

    def fields(self) -> set[str]:
        return self._fields

    def describe(self) -> dict[str, Any]:
        return {
            "documents": self.manifest.documents,
            "churn": self.manifest.churn,
            "store": "embedded",
            "format": self.manifest.format,
            "segments": len(self.stored),
            "bytes": sum(bundle.size for bundle in self.bundles.values()),
        }

    def check(self) -> None:
        for name in sorted(self.manifest.files):
            if name not in self.bundles:
                raise damaged(str(self._folder / name), "is missing or cannot be read")
            self.bundles[name].verify()
            self.bundles[name].release()

    def _allowed(self, selection: Selection) -> Array:
        if selection.raw is not None:
            raise InputError("A raw filter is query DSL, which needs a server; use where instead.")
        allowed = self._labelled if selection.labelled_only else self._live
        if selection.conditions:
            allowed = allowed.copy()
            for bits, stored in zip(allowed, self.stored, strict=True):
                matching = stored.segment.facets.matching(selection.conditions)
                bits[: len(matching)] &= matching
        return allowed

    @cached_property
    def _live(self) -> Array:
        return bitsets([stored.live for stored in self.stored])

    @cached_property
    def _labelled(self) -> Array:
        return bitsets([stored.labelled for stored in self.stored])

    @cached_property
    def _labels(self) -> list[tuple[str, int]]:
        sizes: Counter[str] = Counter()
        for stored in self.stored:
            counts = np.bincount(stored.segment.bundle["labels"][stored.live]).tolist()
            for labels, count in zip(stored.segment.label_sets, counts, strict=False):
                sizes.update(dict.fromkeys(labels, count))
        return sorted((+sizes).items())

    @cached_property
    def _fields(self) -> set[str]:
        return {field for stored in self.stored for field in stored.segment.meta["fields"]}


def _detach(borrowers: "weakref.WeakSet[Any]") -> None:
    copies: dict[int, Any] = {}  # Many results may hold the same document.
    for borrower in list(borrowers):
        with suppress(DamagedIndexError):  # Then it is raised when the document is read.
            borrower.detach(copies)

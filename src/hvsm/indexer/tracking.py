"""Keeps an index in step with its sources: which files are unchanged, and what has vanished.

Each document records its `source`, and a `stamp` that changes whenever its file does. The last one
of a file also records their `count`. A file is unchanged while that many still have its stamp, so
deleting or replacing any of them has the file read again.
"""

from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from xxhash import xxh3_64_hexdigest

from hvsm import passages
from hvsm.document import RESERVED, Document
from hvsm.errors import InputError
from hvsm.facets import NUMBER
from hvsm.filters import Condition, any_of, having
from hvsm.stores.protocol import Needs, Selection, Snapshot, Store

if TYPE_CHECKING:
    from hvsm.corpus.source import Source, SourcePart

_SOURCE, _STAMP, _COUNT = (f"{RESERVED}.{key}" for key in ("source", "stamp", "count"))


class Tracker:
    """One run over some sources. `store` is None where the index is yet to be made."""

    def __init__(
        self, store: Store | None, sources: "Sequence[Source]", *, is_split: bool, prune: bool
    ) -> None:
        if prune and not all(source.name for source in sources):
            raise InputError("--prune cannot tell what came from stdin or a pipe; name a file.")
        self._store, self._sources, self._is_split, self._prune = store, sources, is_split, prune
        self.indexed: dict[str, set[str]] = {}  # For each source, the ids that came from it.
        self._rewritten: set[str] = set()
        self._unchanged: list[tuple[Source, SourcePart, list[str]]] = []

    @property
    def unchanged(self) -> int:
        return sum(len(ids) for _, _, ids in self._unchanged)

    def documents(self, *, reads_all: bool) -> Iterator[Document]:
        """The documents of the new and changed files, with their bookkeeping."""
        for source in self._sources:
            self.indexed[source.name] = set(self._ids(any_of(_SOURCE, [source.name])))
        for source in self._sources:
            files = {}
            if self._store and self.indexed[source.name] and not reads_all:
                files = self._store.read(partial(_files, source.name))
            is_empty = True
            for part in source.parts():
                if ids := self._intact(self._stamp(source, part), files):
                    self._unchanged.append((source, part, ids))
                    is_empty = False
                    continue
                for document in self._read(source, part):
                    is_empty = False
                    yield document
            if is_empty and self._prune:
                raise InputError(
                    f"{source.name}: holds no documents that can be read, so nothing was pruned or "
                    "added. Check the source, or remove its documents with hvsm delete."
                )
        # A changed file may bring an id that an unchanged one has, which must not pass unseen.
        if self._rewritten:
            unchanged, self._unchanged = self._unchanged, []
            for source, part, ids in unchanged:
                if self._rewritten.isdisjoint(ids):
                    self._unchanged.append((source, part, ids))
                else:
                    yield from self._read(source, part)

    def vanished(self) -> list[str]:
        """After `documents`: the ids that the sources once gave, and no longer do."""
        present = self._rewritten.union(*(ids for _, _, ids in self._unchanged))
        vanished: list[str] = []
        for source in self._sources:
            unseen = sorted(self.indexed[source.name] - present)
            if self._store and unseen and source.left_out:
                unseen = self._store.read(partial(_outside, source.left_out, unseen))
            vanished += unseen
        return list(dict.fromkeys(vanished))

    def _ids(self, condition: Condition) -> list[str]:
        def find(snapshot: Snapshot) -> list[str]:
            is_used = any(condition.values) and condition.field in snapshot.fields()
            return passages.ids(snapshot, Selection((condition,))) if is_used else []

        return self._store.read(find) if self._store else []

    def _stamp(self, source: "Source", part: "SourcePart") -> str | None:
        if part.state is None:
            return None
        state = f"{source.name}\0{part.file}\0{part.state}\0{self._is_split}"
        return "s" + xxh3_64_hexdigest(state.encode(errors="replace"))  # No number, to a filter.

    def _intact(self, stamp: str | None, files: dict[str, tuple[str, int]]) -> list[str]:
        """The ids of a file's documents, if the index holds them all as the file is now."""
        if stamp not in files:
            return []
        last, count = files[stamp]
        ids = [last] if count == 1 else self._ids(any_of(_STAMP, [stamp]))
        return ids if len(ids) == count else []

    def _read(self, source: "Source", part: "SourcePart") -> Iterator[Document]:
        if not source.name:
            yield from part.documents
            return
        facts: dict[str, Any] = {"source": source.name}
        if stamp := self._stamp(source, part):
            facts["stamp"] = stamp
        with_file = {**facts, "file": part.file} if part.file else facts
        known = [ids for ids in self.indexed.values() if ids]
        hashes, held = array("q"), None
        for document in part.documents:
            if held:
                yield held
            held, id_ = document, document.id
            metadata = cast(dict[str, Any], document.metadata)
            if RESERVED in metadata:
                raise reserved_key_error(document)
            metadata[RESERVED] = facts if id_ == part.file else with_file
            hashes.append(hash(id_))
            if known and any(id_ in ids for ids in known):
                self._rewritten.add(id_)
        if held:
            if stamp and part.file not in source.left_out:
                count = len(np.unique(hashes)) if len(hashes) > 1 else 1
                metadata[RESERVED] = {**metadata[RESERVED], "count": count}
            yield held


def reserved_key_error(document: Document) -> InputError:
    return document.error(f"the metadata key {RESERVED!r} is hvsm's own; use another")


def _files(source: str, snapshot: Snapshot) -> dict[str, tuple[str, int]]:
    """For the stamp of each file that was read whole: its last id, and its number of documents."""
    selection = Selection((any_of(_SOURCE, [source]), having(_COUNT, [NUMBER])))
    files = {}
    for rows, table in snapshot.scan(selection, Needs.DOCUMENTS):
        for document in map(table.document, rows.tolist()):
            facts = document.metadata[RESERVED]
            files[facts["stamp"]] = document.id, facts["count"]
    return files


def _outside(left_out: set[str], ids: list[str], snapshot: Snapshot) -> list[str]:
    """Those of the ids whose file is neither left out nor in a folder that is."""
    if "" in left_out:
        return []
    return [
        document.id
        for document in passages.stored(snapshot, ids)
        for file in [PurePosixPath(document.metadata[RESERVED].get("file", document.id))]
        if left_out.isdisjoint(map(str, (file, *file.parents)))
    ]

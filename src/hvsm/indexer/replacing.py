"""Looks at the documents that a run is about to replace."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import PurePath

from hvsm import passages
from hvsm.document import Document
from hvsm.stores.protocol import Snapshot, Store

_NAMED = 5
_CHECKED_DOCUMENTS = 2048
_CHECKED_CHARACTERS = 4_000_000


class Replacements:
    """Keeps a file from replacing another's document, and notes the passages that are replaced.

    `indexed` gives the ids that are known to have come from each source.
    """

    def __init__(self, store: Store, indexed: Mapping[str, set[str]], *, is_free: bool) -> None:
        self._store, self._indexed, self._is_free = store, indexed, is_free
        self.has_passages = store.read(passages.has_passages)
        self.later_passages: set[str] = set()
        self._rewritten: list[str] = []
        self._relabelled: list[str] = []

    def checked(self, documents: Iterable[Document]) -> Iterator[Document]:
        waiting: list[Document] = []
        characters = 0
        for document in documents:
            if not (waiting or self._needs_a_look(document)):
                yield document
                continue
            waiting.append(document)
            characters += len(document.text)
            if len(waiting) >= _CHECKED_DOCUMENTS or characters >= _CHECKED_CHARACTERS:
                self._store.read(partial(self._look, waiting))
                yield from waiting
                waiting, characters = [], 0
        if waiting:
            self._store.read(partial(self._look, waiting))
            yield from waiting

    def report(self) -> None:
        """Say what became of the documents that had not come from this run's sources."""
        logger = logging.getLogger("hvsm")
        if self._rewritten:
            logger.warning(
                "Replaced by another text with the same id, though not known to be from this "
                "source: %s.",
                _listed(self._rewritten),
            )
        if self._relabelled:
            logger.info("Labelled anew, over another source: %s.", _listed(self._relabelled))

    def _may_be_foreign(self, document: Document) -> bool:
        place = document.provenance
        if place is None or self._is_free:
            return False
        return document.id not in self._indexed.get(place.source, ())

    def _needs_a_look(self, document: Document) -> bool:
        return self.has_passages or self._may_be_foreign(document)

    def _look(self, documents: list[Document], snapshot: Snapshot) -> None:
        new = {document.id: document for document in filter(self._needs_a_look, documents)}
        for old in passages.stored(snapshot, list(new)):
            self.later_passages.update(passages.later_ids(old))
            if self._may_be_foreign(new[old.id]):
                self._compare(snapshot, old, new[old.id])

    def _compare(self, snapshot: Snapshot, old: Document, new: Document) -> None:
        assert new.provenance
        source = old.bookkeeping.get("source")
        # A file may be named by itself on one day, and by its folder on another.
        places = [{PurePath(s), PurePath(s, old.id)} for s in (source or "", new.provenance.source)]
        if source and places[0] & places[1]:
            return
        whole = (self.has_passages and passages.get(snapshot, old.id)) or old.without_bookkeeping()
        if whole == new.without_bookkeeping():
            return
        if source and new.provenance.is_file:
            raise new.error(
                f"its id {new.id!r} belongs to another document, from {source}. To keep both, "
                "index the folder that holds both places, whose ids then differ. If this is a "
                "new version of that document, give --replace"
            )
        if whole.text.strip() != new.text.strip():  # A cell of a table has lost those spaces.
            self._rewritten.append(old.id)
        elif whole.labels and whole.labels != new.labels:
            self._relabelled.append(old.id)


def _listed(ids: list[str]) -> str:
    shown = ", ".join(f"{id_!r:.80}" for id_ in ids[:_NAMED])
    return shown + (f" and {len(ids) - _NAMED:,} more" if ids[_NAMED:] else "")

"""A user's `add` and `delete`, which go by whole documents and know their sources."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from hvsm import passages
from hvsm.document import RESERVED, Document
from hvsm.errors import IndexExistsError, InputError
from hvsm.indexer import writing
from hvsm.indexer.creation import PASSAGES, check_same_choices, in_language_of, starting_model
from hvsm.indexer.notices import warn_of_odd_labels
from hvsm.indexer.replacing import Replacements
from hvsm.indexer.tracking import Tracker, reserved_key_error
from hvsm.indexer.writing import Changes, Written
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.stores.protocol import Selection, Snapshot, Store, Writer

if TYPE_CHECKING:
    from hvsm.corpus.source import Source

# The language is told from the first documents, up to either of these.
_SAMPLE_DOCUMENTS, _SAMPLE_CHARACTERS = 200, 1_000_000


def add(
    store: Store,
    given: "Iterable[Document] | Sequence[Source]",
    progress: Progress,
    choices: Mapping[str, Any] | None = None,
    *,
    split: bool | None = None,
    prune: bool = False,
    overwrite: bool = False,
) -> Changes:
    """Add or replace in one commit. With `choices`, that commit creates a missing index."""
    sources = _sources(given)
    if prune and sources is None:
        raise InputError(
            "Pruning must know where documents came from: pass what read_documents returns, or "
            "Source(name, documents) from hvsm.corpus, before taking anything from it."
        )
    is_new = choices is not None and not store.exists()
    if choices is not None and is_new:
        model, is_empty, has_passages = starting_model(**choices), True, False
    else:
        model, is_empty, has_passages = store.read(_state)
        check_same_choices(model, choices or {})
    if split is None:
        split = has_passages or PASSAGES in model.parts or bool((choices or {}).get(PASSAGES))
    tracker = Tracker(None if is_new else store, sources or (), is_split=split, prune=prune)
    documents = _checked(given) if sources is None else tracker.documents(reads_all=overwrite)

    with ExitStack() as stack:
        writer = None
        if is_empty:
            sample = _sample(documents)
            start = in_language_of(model, [document.text for document in sample])
            documents = chain(sample, documents)
            if is_new or start is not model:
                writer = _start(stack, store, start, is_new=is_new)
        replacements = None
        if writer is None:
            writer = stack.enter_context(store.write(appends=True))
            check_same_choices(writer.model, (is_new and choices) or {})
            replacements = Replacements(store, tracker.indexed, is_free=overwrite)
            has_passages = replacements.has_passages
            documents = replacements.checked(documents)
        outdated = replacements.later_passages if replacements else set[str]()
        splitter = _Splitter(outdated, is_on=split)
        if split or has_passages:
            documents = splitter.passages(documents)
        known_labels = set(writer.model.summary.labels)
        written = writing.put(writer, documents, progress)
        vanished = tracker.vanished()
        removed = store.read(partial(_with_passages, vanished)) if prune and vanished else []
        removed += outdated - splitter.rewritten
        changes = writing.finish(writer, written, removed, progress)

    if replacements:
        replacements.report()
    warn_of_odd_labels(written.labels - known_labels, known_labels)
    if not split:
        _suggest_passages(written)
    if split or has_passages:
        changes = splitter.by_documents(changes, written, store.read(passages.count))
    return replace(
        changes,
        unchanged=tracker.unchanged,
        deleted=len(vanished) * prune,
        vanished=[] if prune else vanished,
    )


def delete(
    store: Store, chosen: Sequence[str] | Callable[[Snapshot], Selection], progress: Progress
) -> Changes:
    """Delete the documents with these ids, or those that a selection holds."""
    with store.write(appends=True) as writer:
        if callable(chosen):
            ids = store.read(lambda snapshot: passages.ids(snapshot, chosen(snapshot)))
        else:
            ids = list(dict.fromkeys(chosen))
        has_passages = store.read(passages.has_passages)
        stored = store.read(partial(_with_passages, ids)) if has_passages else ids
        changes = writing.finish(writer, Written(), stored, progress)
    if not has_passages:
        return changes
    found = {*map(passages.parent_of, stored)}
    missing = [id_ for id_ in ids if id_ not in found]
    documents = store.read(passages.count)
    return replace(changes, documents=documents, deleted=len(found), missing=missing)


def _state(snapshot: Snapshot) -> tuple[Model, bool, bool]:
    model = snapshot.model
    is_empty = not model.summary.documents and not snapshot.describe()["documents"]
    return model, is_empty, passages.has_passages(snapshot)


def _sources(given: object) -> "Sequence[Source] | None":
    """The input as sources that can be tracked, if it is such."""
    listed: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not listed or not hasattr(listed[0], "left_out"):  # Spares others the import.
        return None
    from hvsm.corpus.source import Source

    is_whole = all(isinstance(source, Source) and not source.is_started for source in listed)
    return listed if is_whole else None


def _checked(documents: Iterable[object]) -> Iterator[Document]:
    facts: dict[str, str] = {}
    for document in documents:
        if not isinstance(document, Document):
            raise InputError(
                f"Expected a Document, not {type(document).__name__}; wrap each text as "
                "Document(id=..., text=...)."
            )
        if RESERVED in document.metadata:
            raise reserved_key_error(document)
        if place := document.provenance:
            if place.source != facts.get("source"):
                facts = {"source": place.source}
            document = document.with_metadata({**document.metadata, RESERVED: facts})
        yield document


def _sample(documents: Iterator[Document]) -> list[Document]:
    sample, characters = [], 0
    for document in documents:
        sample.append(document)
        characters += len(document.text)
        if len(sample) == _SAMPLE_DOCUMENTS or characters >= _SAMPLE_CHARACTERS:
            break
    return sample


def _start(stack: ExitStack, store: Store, start: Model, *, is_new: bool) -> Writer | None:
    """The writer of an index's first documents; None if another run has brought some meanwhile."""
    with ExitStack() as attempt:
        if not is_new:
            attempt.enter_context(store.replacing())
            if not store.read(_state)[1]:
                return None
        try:
            writer = attempt.enter_context(store.write(start))
        except IndexExistsError:
            if not store.exists():
                raise
            return None
        stack.push(attempt.pop_all())
        return writer


def _with_passages(ids: list[str], snapshot: Snapshot) -> list[str]:
    """The stored ids that make up these documents."""
    if not passages.has_passages(snapshot):
        return ids
    firsts = passages.stored(snapshot, [id_ for id_ in ids if passages.parent_of(id_) == id_])
    return [id_ for first in firsts for id_ in (first.id, *passages.later_ids(first))]


class _Splitter:
    """Turns documents into passages, and counts those after each document's first."""

    def __init__(self, existing: set[str], *, is_on: bool) -> None:
        self._existing, self._is_on = existing, is_on
        self.rewritten: set[str] = set()
        self._later = 0

    def passages(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            if passages.parent_of(document.id) != document.id:
                raise document.error("an id that ends so would be taken for a passage's; change it")
            pieces = passages.split(document) if self._is_on else [document]
            self._later += len(pieces) - 1
            self.rewritten.update(piece.id for piece in pieces if piece.id in self._existing)
            yield from pieces

    def by_documents(self, changes: Changes, written: Written, documents: int) -> Changes:
        repeated = sum(passages.parent_of(id_) == id_ for id_ in written.repeated)
        replaced = changes.replaced - len(self.rewritten)
        return replace(
            changes,
            documents=documents,
            added=written.documents - self._later - repeated - replaced,
            replaced=replaced,
            repeated=repeated,
        )


def _suggest_passages(written: Written) -> None:
    if 2 * written.long_characters > written.characters:
        logging.getLogger("hvsm").info(
            "Most of this text is in long documents. Index it with --passages, and a search "
            "finds the paragraph instead of the whole document."
        )

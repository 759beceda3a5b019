"""The three writes: add, delete and rebuild."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.indexer.ledger import Page, count_repeats
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Batch, Redo, Store, Writer

BATCH_DOCUMENTS = 2048
# A recount reads every document, so waiting for this share to change makes its cost constant.
CHURN_SHARE = 0.05
# A new label is worth this many changed documents: enough for a recount up to 200,000 of them.
NEW_LABEL_CHURN = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Changes:
    """What a write did. `documents` is the size of the index after it."""

    documents: int
    added: int = 0
    replaced: int = 0
    deleted: int = 0
    repeated: int = 0  # exact copies of a document earlier in the same run
    without_terms: list[str] = field(default_factory=list)  # kept, though no query can find them
    missing: list[str] = field(default_factory=list)  # ids to delete that were not there
    recounted: bool = False


def add(
    store: Store, documents: Iterable[Document], progress: Progress, start: Model | None = None
) -> Changes:
    """Add or replace documents in one commit, which with `start` creates the index."""
    with store.write(start) as writer:
        model, seen = writer.model, 0
        pages, without_terms, labels = list[Page](), list[str](), set[str]()
        for batch, page in model.analyzer.map_counts(
            _prepare, _checked(documents), attrgetter("text"), batch_size=BATCH_DOCUMENTS, with_words=True
        ):
            writer.put(batch)
            pages.append(page)
            labels.update(*{document.labels for document in batch.documents})
            empty = np.flatnonzero(np.diff(batch.counts.bounds) == 0).tolist()
            without_terms += [batch.documents[row].id for row in empty]
            seen += len(batch.documents)
            progress("Indexing", seen)
        repeated = count_repeats(pages)
        tally = writer.settle()
        churn = seen - repeated + NEW_LABEL_CHURN * len(labels - model.summary.labels.keys())
        recounted = _commit(writer, tally.documents, churn, progress)
    return Changes(
        documents=tally.documents,
        added=seen - repeated - tally.replaced,
        replaced=tally.replaced,
        repeated=repeated,
        without_terms=list(dict.fromkeys(without_terms)),
        recounted=recounted,
    )


def delete(store: Store, ids: Sequence[str], progress: Progress) -> Changes:
    ids = list(dict.fromkeys(ids))
    with store.write() as writer:
        deleted = set(writer.delete(ids))
        documents = writer.settle().documents
        recounted = bool(deleted) and _commit(writer, documents, len(deleted), progress)
    missing = [id_ for id_ in ids if id_ not in deleted]
    return Changes(documents=documents, deleted=len(deleted), missing=missing, recounted=recounted)


def rebuild(store: Store, progress: Progress) -> Changes:
    with store.write() as writer:
        documents = writer.settle().documents
        _recount(writer, Redo.EVERYTHING, documents, progress)
    return Changes(documents=documents, recounted=True)


def is_recount_due(model: Model, churn: int) -> bool:
    return churn > CHURN_SHARE * model.summary.documents


def _checked(documents: Iterable[Document]) -> Iterator[Document]:
    for document in documents:
        if not isinstance(document, Document):
            raise InputError(
                f"Expected a Document, not {type(document).__name__}; wrap each text as "
                "Document(id=..., text=...)."
            )
        yield document


def _prepare(documents: list[Document], counts: Counts) -> tuple[Batch, Page]:
    batch = Batch(documents, [document.to_bytes() for document in documents], counts)
    return batch, Page.of(batch)


def _commit(writer: Writer, documents: int, changed: int, progress: Progress) -> bool:
    """Commit, with a recount if one is due; say whether there was one."""
    model, churn = writer.model, writer.churn + changed
    if not model.summary.documents and documents:
        _recount(writer, Redo.EVERYTHING if model.dense_dimensions else Redo.NORMS, documents, progress)
        return True
    if is_recount_due(model, churn):
        if writer.claim_recount():
            _recount(writer, Redo.NORMS, documents, progress)
            return True
        logging.getLogger("hvsm").warning(
            "A recount is due, since much has changed. Run hvsm rebuild at a quiet moment."
        )
    writer.commit(model, churn=churn, redo=Redo.NOTHING)
    return False


def _recount(writer: Writer, redo: Redo, documents: int, progress: Progress) -> None:
    progress("Counting terms", documents)
    model = writer.model.recount(writer.blocks)
    if redo is Redo.EVERYTHING and model.dense_dimensions:
        from hvsm.vectors import refresh

        progress("Preparing word vectors", documents)
        texts = (document.text for document in writer.documents())
        part = model.parts[VECTORS]
        model = model.with_part(
            VECTORS, Part(*refresh(part.meta, part.arrays, model.analyzer, texts))
        )
    progress("Writing", documents)
    writer.commit(model, churn=0, redo=redo)

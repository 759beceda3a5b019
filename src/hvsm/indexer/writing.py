"""Writes stored documents: analyse in batches, put, recount when it is due, commit."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import numpy as np

from hvsm import passages
from hvsm.document import RESERVED, Document
from hvsm.indexer.repeats import Fingerprints, repeated_ids
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.dense import quantised
from hvsm.stores.protocol import Batch, Redo, Store, Writer
from hvsm.vectors import refresh

BATCH_DOCUMENTS = 2048
# A recount reads every document, so waiting for this share to change makes its cost constant.
CHURN_SHARE = 0.05
# A new label is worth this many changed documents, since the term weights are taught by labels.
NEW_LABEL_CHURN = 100
_LONG_CHARACTERS = 4 * passages.LONGEST


@dataclass(frozen=True, slots=True, kw_only=True)
class Changes:
    """What a write did. `documents` is the size of the index after it."""

    documents: int
    added: int = 0
    replaced: int = 0
    deleted: int = 0
    repeated: int = 0  # exact copies of a document earlier in the same run
    unchanged: int = 0  # in files that were not read again
    without_terms: list[str] = field(default_factory=list)  # kept, though no query can find them
    missing: list[str] = field(default_factory=list)  # ids to delete that were not there
    vanished: list[str] = field(default_factory=list)  # kept, though their source has lost them
    recounted: bool = False


@dataclass(slots=True)
class Written:
    """What was put into a writer."""

    documents: int = 0
    characters: int = 0
    long_characters: int = 0  # in documents long enough for passages
    labels: set[str] = field(default_factory=set)
    repeated: list[str] = field(default_factory=list)
    without_terms: list[str] = field(default_factory=list)


def create(
    store: Store, documents: Iterable[Document], progress: Progress, start: Model
) -> Changes:
    """Make an index of documents as they are stored, with any bookkeeping that they have."""
    with store.write(start) as writer:
        return finish(writer, put(writer, documents, progress), (), progress)


def put(writer: Writer, documents: Iterable[Document], progress: Progress) -> Written:
    model, written, fingerprints = writer.model, Written(), []
    for batch, own in model.analyzer.map_counts(
        partial(_prepare, model),
        documents,
        attrgetter("text"),
        batch_size=BATCH_DOCUMENTS,
        with_words=True,
    ):
        writer.put(batch)
        fingerprints.append(own)
        written.labels.update(*{document.labels for document in batch.documents})
        for row in np.flatnonzero(np.diff(batch.counts.bounds) == 0).tolist():
            facts = batch.documents[row].metadata.get(RESERVED)
            if not facts or "parent" not in facts or facts.get("passages") == 1:
                written.without_terms.append(batch.documents[row].id)
        sizes = np.fromiter(map(len, batch.counts.texts), np.int64)
        written.characters += int(sizes.sum())
        written.long_characters += int(sizes[sizes > _LONG_CHARACTERS].sum())
        written.documents += len(batch.documents)
        progress("Indexing", written.documents)
    written.repeated = repeated_ids(fingerprints)
    return written


def finish(writer: Writer, written: Written, ids: Sequence[str], progress: Progress) -> Changes:
    """Delete the distinct `ids`, none of which was put, and commit."""
    deleted = set(writer.delete(ids) if ids else ())
    tally, distinct = writer.settle(), written.documents - len(written.repeated)
    new_labels = written.labels - writer.model.summary.labels.keys()
    churn = distinct + len(deleted) + NEW_LABEL_CHURN * len(new_labels)
    # Even a write of nothing may create the index, or change its shards.
    is_idle = bool(ids) and not churn
    recounted = not is_idle and _commit(writer, tally.documents, churn, progress)
    return Changes(
        documents=tally.documents,
        added=distinct - tally.replaced,
        replaced=tally.replaced,
        deleted=len(deleted),
        repeated=len(written.repeated),
        without_terms=list(dict.fromkeys(written.without_terms)),
        missing=[id_ for id_ in ids if id_ not in deleted],
        recounted=recounted,
    )


def rebuild(store: Store, progress: Progress) -> Changes:
    with store.write() as writer:
        documents = writer.settle().documents
        _recount(writer, Redo.EVERYTHING, documents, progress)
    return Changes(documents=store.read(passages.count), recounted=True)


def is_recount_due(model: Model, churn: int) -> bool:
    return churn > CHURN_SHARE * model.summary.documents


def _prepare(model: Model, documents: list[Document], counts: Counts) -> tuple[Batch, Fingerprints]:
    records = [document.to_bytes() for document in documents]
    dense = quantised(model.embed(counts)) if model.encodes_texts else None
    batch = Batch(documents, records, counts, dense)
    return batch, Fingerprints.of(batch)


def _commit(writer: Writer, documents: int, changed: int, progress: Progress) -> bool:
    """Commit, with a recount if one is due; say whether there was one."""
    model, churn = writer.model, writer.churn + changed
    if not model.summary.documents and documents:
        redo = Redo.EVERYTHING if model.dense_dimensions else Redo.NORMS
        _recount(writer, redo, documents, progress)
        return True
    if model.outgrows_vectors(documents) and writer.can_rewrite:
        _recount(writer, Redo.EVERYTHING, documents, progress)
        return True
    if is_recount_due(model, churn) and writer.claim_recount():
        if model.outgrows_vectors(documents):
            logging.getLogger("hvsm").warning(
                "The index has outgrown its corpus vectors, so scores leave them out. Run hvsm "
                "rebuild to learn them again."
            )
        _recount(writer, Redo.NORMS, documents, progress)
        return True
    writer.commit(model, churn=churn, redo=Redo.NOTHING)
    return False


def _recount(writer: Writer, redo: Redo, documents: int, progress: Progress) -> None:
    progress("Counting terms", documents)
    model = writer.model.recount(writer.blocks)
    if redo is Redo.EVERYTHING and model.dense_dimensions:
        progress("Preparing word vectors", documents)
        texts = (document.text for document in writer.documents())
        part = model.parts[VECTORS]
        model = model.with_part(
            VECTORS, Part(*refresh(part.meta, part.arrays, model.analyzer, texts))
        )
    progress("Writing", documents)
    writer.commit(model, churn=0, redo=redo)

"""The flat vector space model: the same stems in one dimension, under TF-IDF and the cosine."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from hvsm.analysis.settings import WORD
from hvsm.evaluation.scratch import PART_DOCUMENTS, Counted, scratch_index
from hvsm.model import Model, Settings
from hvsm.space.scoring import JOBS
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.terms import STEM_MASK, dimension_of
from hvsm.stores.protocol import Needs, Selection, Snapshot, Store


def flatten(model: Model, counts: Counts) -> Counts:
    """Each stem's count over all parts of speech, in dimension 0."""
    if model.dimensions[0] == WORD:
        kept = np.flatnonzero(dimension_of(counts.keys) == 0)
        return Counts(np.searchsorted(kept, counts.bounds), counts.keys[kept], counts.counts[kept])
    stems = replace(counts, keys=counts.keys & STEM_MASK).matrix()
    summed = stems.sparse(stems.counts.copy())
    summed.sum_duplicates()
    return Counts(summed.indptr.astype(np.int64), stems.terms.keys[summed.indices], summed.data)


def flattened(model: Model, documents: Counted) -> Counted:
    return replace(documents, counts=flatten(model, documents.counts))


def flat_parts(snapshot: Snapshot, progress: Progress) -> Iterator[Counted]:
    """Every stored document, flattened."""
    done = 0
    for rows, table in snapshot.scan(Selection(), Needs.LABELS | Needs.COUNTS):
        for start in range(0, len(rows), PART_DOCUMENTS):
            part = Counted.of(table, rows[start : start + PART_DOCUMENTS])
            done += len(part)
            progress("Building the baseline", done)
            yield flattened(snapshot.model, part)


def flat_index(model: Model, parts: Iterable[Counted]) -> AbstractContextManager[Store]:
    """Fill and ask it with flattened counts. Its `similar` and `classify` use the TF-IDF cosine."""
    alpha = {job: {model.dimensions[0]: 1.0} for job in JOBS}
    settings = Settings(alpha=alpha, weighting="idf", max_terms=0)
    return scratch_index(replace(model, settings=settings, parts={}), parts)

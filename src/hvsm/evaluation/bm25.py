"""The baseline of search: BM25 on stems without stop words, in one pass over the documents."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack

from hvsm import passages
from hvsm.analysis.settings import WORD
from hvsm.arrays import bounds_of, row_of_entries
from hvsm.evaluation.terms import count_terms, plain_analyzer
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.space.scoring import K1, Saturation
from hvsm.stores.protocol import Selection, Snapshot

_SLOPE = 0.75
DESCRIPTION = f"Stems without stop words, with k1 {K1} and b {_SLOPE}."


def bm25_hits(
    snapshot: Snapshot, texts: list[str], depth: int, progress: Progress
) -> Iterator[list[str]]:
    """The ids of each query's best documents. Only the queries' terms are kept in memory."""
    analyzer = plain_analyzer(snapshot.model.analysis, texts)
    asked = Counts.join([own for _, own in count_terms(analyzer, texts, str, WORD)]).matrix()
    ids, lengths, parts = list[str](), [], []
    documents = passages.documents(snapshot, Selection())
    for batch, counts in count_terms(analyzer, documents, lambda document: document.text, WORD):
        columns = asked.terms.find(counts.keys)
        at = np.flatnonzero(columns < len(asked.terms))
        layout = counts.counts[at], columns[at], np.searchsorted(at, counts.bounds)
        parts.append(csr_array(layout, (len(batch), len(asked.terms))))
        lengths.append(np.diff(bounds_of(counts.counts)[counts.bounds]))
        ids += [document.id for document in batch]
        progress("BM25. Reading", len(ids))
    postings, sizes = vstack(parts).T.tocsr(), np.concatenate(lengths)
    holders = np.diff(postings.indptr)
    idf = np.log1p((len(ids) - holders + 0.5) / (holders + 0.5))
    halves = Saturation(_SLOPE, float(sizes.mean())).halves(sizes)[postings.indices]
    postings.data = Saturation.coordinates(postings.data, halves)
    postings.data *= idf[row_of_entries(postings.indptr)]
    ties = np.argsort(np.argsort(np.array(ids, object)))
    for done, (first, end) in enumerate(pairwise(asked.bounds.tolist()), 1):
        scores = asked.counts[first:end] @ postings[asked.columns[first:end]]
        rows = np.flatnonzero(scores)
        if len(rows) > depth:
            rows = rows[scores[rows] >= np.partition(scores[rows], -depth)[-depth]]
        yield [ids[row] for row in rows[np.lexsort((ties[rows], -scores[rows]))[:depth]].tolist()]
        progress("BM25. Searching", done)

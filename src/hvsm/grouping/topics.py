"""Topics: clusters of documents, each named by the words that set it apart."""

import heapq
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from xxhash import xxh3_64_intdigest

from hvsm import passages
from hvsm.arrays import Array, Integers, row_of_entries
from hvsm.errors import InputError
from hvsm.grouping.clustering import cluster, nearest
from hvsm.progress import Progress
from hvsm.query.options import check_count
from hvsm.query.stored import Stored, map_stored
from hvsm.space.counts import Counts
from hvsm.space.dense import unit_vectors
from hvsm.space.terms import STEM_MASK, TermSet, dimension_of
from hvsm.stores.protocol import Selection, Snapshot

SAMPLE_DOCUMENTS = 20_000
MAX_TOPICS = 500
KEYWORDS = 10
_MOST_WORDS = 30_000
_WORDS_IN_A_NAME = 3


@dataclass(frozen=True, slots=True)
class Topic:
    """`topic` counts from 1, largest first. `ids` has all its documents, most typical first."""

    topic: int
    keywords: list[str]
    ids: list[str]

    @property
    def name(self) -> str:
        """One word that can serve as a label, such as "topic-3-wheat-harvest-rain"."""
        return "-".join(["topic", str(self.topic), *self.keywords[:_WORDS_IN_A_NAME]])


@dataclass(frozen=True)
class _Documents:
    """The stems of documents, whatever their parts of speech, and their meaning vectors."""

    ids: list[str]
    stems: Counts
    vectors: Array

    @classmethod
    def of(cls, stored: Stored, groups: Sequence[int]) -> "_Documents":
        counts = stored.counts
        kept = np.flatnonzero(np.isin(dimension_of(counts.keys), groups))
        bounds = np.searchsorted(kept, counts.bounds)
        vectors = np.empty((len(counts), 0), "f4") if stored.dense is None else stored.dense[0]
        stems = Counts(bounds, counts.keys[kept] & STEM_MASK, counts.counts[kept])
        return cls(stored.ids, stems, vectors)

    @classmethod
    def shuffled(cls, parts: list["_Documents"]) -> "_Documents":
        """All of them, in an order that their ids alone decide."""
        ids = [id_ for part in parts for id_ in part.ids]
        order = np.argsort(np.array(list(map(_hash, ids)), np.uint64))
        stems = Counts.join([part.stems for part in parts]).take(order)
        vectors = np.concatenate([part.vectors for part in parts])[order]
        return cls([ids[row] for row in order.tolist()], stems, vectors)


class _Space:
    """TF-IDF over the sample's commonest stems, and vectors as seen from the sample's middle."""

    def __init__(self, sample: _Documents) -> None:
        stems, columns = TermSet.numbering(sample.stems.keys)
        uses = np.bincount(columns, minlength=len(stems))
        kept = np.sort(np.argsort(-uses, kind="stable")[:_MOST_WORDS])
        self.stems = TermSet.of_sorted(stems.keys[kept])
        self._idf = np.log1p(len(sample.ids) / uses[kept]).astype(np.float32)
        self._middle = sample.vectors.mean(axis=0)

    def place(self, documents: _Documents) -> tuple[Any, Array]:
        stems, vectors = documents.stems, documents.vectors
        columns = self.stems.find(stems.keys)
        known = np.flatnonzero(columns < len(self.stems))
        layout = columns[known].astype(np.int32), np.searchsorted(known, stems.bounds).astype("i4")
        words = csr_array(
            (stems.counts[known].astype("f4"), *layout), (len(stems), len(self.stems))
        )
        words.sum_duplicates()
        words.data = (1 + np.log(words.data)) * self._idf[words.indices]
        centred = unit_vectors(vectors - self._middle) * vectors.any(axis=1, keepdims=True)
        return normalize(words), centred


def topics(
    snapshot: Snapshot, selection: Selection, k: int | None, progress: Progress
) -> list[Topic]:
    """At most k topics, learned from a sample. Every document then goes to the nearest."""
    if k is not None and check_count("k", k) > MAX_TOPICS:
        raise InputError(f"There may be at most {MAX_TOPICS} topics, not {k:,}; lower k.")
    ids, analysis = passages.ids(snapshot, selection), snapshot.model.analysis
    groups = list(map(analysis.dimensions.index, analysis.groups))
    sampled, parts = set(heapq.nsmallest(SAMPLE_DOCUMENTS, ids, _hash)), []
    chosen, rest = [i for i in ids if i in sampled], [i for i in ids if i not in sampled]
    for part in map_stored(lambda stored: _Documents.of(stored, groups), snapshot, chosen):
        parts.append(part)
        progress("Reading a sample", sum(len(own.ids) for own in parts))
    if not any(len(part.stems.keys) for part in parts):
        return []
    sample = _Documents.shuffled(parts)
    space = _Space(sample)
    words, meaning = space.place(sample)
    centres = cluster(words, meaning, k)

    def assigned(stored: Stored) -> tuple[list[str], Integers, Array]:
        return stored.ids, *nearest(*space.place(_Documents.of(stored, groups)), centres)

    clusters, nearness = nearest(words, meaning, centres)
    members: dict[int, list[tuple[float, str]]] = {}
    done = 0
    for own_ids, own_clusters, scores in chain(
        [(sample.ids, clusters, nearness)], map_stored(assigned, snapshot, rest)
    ):
        for id_, number, score in zip(own_ids, own_clusters.tolist(), scores.tolist(), strict=True):
            if score:
                members.setdefault(number, []).append((-round(score, 5), id_))
        progress("Assigning", done := done + len(own_ids))
    if left := done - sum(map(len, members.values())):
        logging.getLogger("hvsm").warning(
            "Documents that share no word with any topic, left out: %s.", f"{left:,}"
        )
    found, usage = [], np.bincount(words.indices) / (len(sample.ids) + 1)
    for place, number in enumerate(sorted(members, key=lambda n: (-len(members[n]), n)), 1):
        rows = np.flatnonzero(clusters == number)
        rows = rows[np.argsort(-nearness[rows], kind="stable")]
        columns, holders = _distinctive(words[rows], usage)
        examples = [sample.ids[row] for row in rows[holders].tolist()]
        keywords = _spelled(snapshot, space.stems.keys[columns].tolist(), examples)
        found.append(Topic(place, keywords, [id_ for _, id_ in sorted(members[number])]))
    return found


def _hash(id_: str) -> int:
    return xxh3_64_intdigest(id_.encode())


def _distinctive(words: Any, usage: Array) -> tuple[Integers, Integers]:
    """The columns that most rows use and few other documents do, and the first rows with them."""
    used, firsts, counts = np.unique(words.indices, return_index=True, return_counts=True)
    shares = counts / words.shape[0]
    divergences = shares * np.log(shares / usage[used])
    best = np.argsort(-divergences, kind="stable")[: 2 * KEYWORDS]
    best = best[divergences[best] > 0]
    return used[best], np.unique(row_of_entries(words.indptr)[firsts[best]])


def _spelled(snapshot: Snapshot, stems: list[int], examples: list[str]) -> list[str]:
    """The stems as those documents write them, without the numbers."""
    documents = (passages.get(snapshot, id_) for id_ in examples)
    text = "\n\n".join(document.text for document in documents if document)
    spellings = snapshot.model.analyzer.spellings(text, stems)
    words = (spellings.get(stem, "") for stem in stems)
    return [word for word in words if any(map(str.isalpha, word))][:KEYWORDS]

"""Vectors learned from the indexed text, by latent semantic analysis of a sample of passages."""

import heapq
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm.analysis import Analyzer
from hvsm.arrays import Array, Keys, row_of_entries
from hvsm.space.terms import TermSet
from hvsm.space.weights import idf
from hvsm.vectors.vocabulary import pack, quantised

WIDTH = 300
MAX_STEMS = 50_000
SAMPLE_CHARACTERS = 30_000_000
SAMPLE_PASSAGES = 100_000
_PASSAGES = re.compile(r"\S.{0,3000}\S{0,100}", re.DOTALL)
_BATCH_PASSAGES = 256
_SPELLINGS_READ = 7
_COMMON_PASSAGES = 20


@dataclass(frozen=True, slots=True)
class Passages:
    """A sample of the passages of this many `texts`. It `is_full` if some were left out."""

    passages: list[str]
    texts: int
    is_full: bool


def sample(texts: Iterable[str]) -> Passages:
    """The distinct passages with the highest hashes, so the order of the texts does not matter."""
    heap: list[tuple[int, str]] = []
    kept, characters, dropped, read = set[int](), 0, -1, 0
    for text in texts:
        read += 1
        for passage in _PASSAGES.findall(text):
            rank = xxh3_64_intdigest(passage.encode(errors="replace"))
            if rank > dropped and rank not in kept:
                heapq.heappush(heap, (rank, passage))
                kept.add(rank)
                characters += len(passage)
            while characters > SAMPLE_CHARACTERS or len(heap) > SAMPLE_PASSAGES:
                dropped, passage = heapq.heappop(heap)
                kept.remove(dropped)
                characters -= len(passage)
    return Passages([passage for _, passage in sorted(heap)], read, dropped >= 0)


def learn(passages: list[str], analyzer: Analyzer) -> dict[str, Array]:
    """The arrays of a Vocabulary."""
    stems, places = _words(passages, analyzer)
    if not len(stems):
        return pack([], stems, np.empty((0, WIDTH), np.int16))

    from scipy.sparse import csr_array

    terms, columns = TermSet.numbering(stems)
    counts = csr_array((np.ones(len(stems), np.float32), (places[0], columns)))
    frequencies = np.bincount(counts.indices)
    kept = np.argsort(-frequencies, kind="stable")[:MAX_STEMS]
    weights = idf(len(passages), frequencies)
    counts.data = ((1 + np.log(counts.data)) * weights[counts.indices]).astype(np.float32)
    words = _spellings(passages, places, columns, kept)
    common = int(np.count_nonzero(frequencies >= least_common(len(passages))))
    return pack(words, terms.keys[kept], quantised(_latent_vectors(counts[:, kept])), common)


def least_common(texts: int) -> int:
    """How many of the texts must have a word for it to be offered as another's neighbour."""
    return min(max(texts // 300, 2), _COMMON_PASSAGES)


def _words(passages: list[str], analyzer: Analyzer) -> tuple[Keys, Array]:
    """Every indexed word's stem, and its place as the rows (passage, start, end)."""
    firsts = range(0, len(passages), _BATCH_PASSAGES)
    batches = (passages[first : first + _BATCH_PASSAGES] for first in firsts)
    stems, places = [np.empty(0, np.uint64)], [np.empty((3, 0), np.int32)]
    for first, tagged in zip(firsts, analyzer.tagger.tag_batches(batches), strict=True):
        at = np.flatnonzero(tagged.stems)
        columns = (first + row_of_entries(tagged.bounds)[at], tagged.starts[at], tagged.ends[at])
        stems.append(tagged.stems[at])
        places.append(np.array(columns, np.int32))
    return np.concatenate(stems), np.concatenate(places, axis=1)


def _latent_vectors(weighted: Any) -> Array:
    """A row for each column of a sparse passages-by-stems array; 0 on axes past its rank."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    weighted = normalize(weighted)
    # With an axis for every passage, no two words would have to share one.
    rank = min(WIDTH, 4 + weighted.shape[0] // 4, *weighted.shape)
    _, strengths, axes = randomized_svd(weighted, rank, n_iter=3, random_state=0)
    axes[strengths < 1e-4 * strengths[0]] = 0
    # A word that lies off every axis has only rounding errors there, and so no vector.
    axes[:, np.linalg.norm(axes, axis=0) < 1e-5] = 0
    return np.pad(axes.T, [(0, 0), (0, WIDTH - rank)])


def _spellings(passages: list[str], places: Array, columns: Array, wanted: Array) -> list[str]:
    """The usual spelling of each wanted column, judged from a few uses spread over the sample."""
    uses, sizes = np.argsort(columns, kind="stable"), np.bincount(columns)
    ends = np.cumsum(sizes)
    words = []
    for end, size in zip(ends[wanted].tolist(), sizes[wanted].tolist(), strict=True):
        read = places[:, uses[end - size : end : -(-size // _SPELLINGS_READ)]].T.tolist()
        spellings = Counter(passages[row][start:stop].lower() for row, start, stop in read)
        words.append(max(spellings, key=spellings.__getitem__))
    return words

"""Steps 2 and 3: each phrase's vector, and the common words nearest to it. The search is exact.

A phrase's vector is a sum of entries, so its product with a word is the sum of theirs. Entries are
far fewer than phrases, so only they are multiplied out.
"""

from collections.abc import Sequence

import numpy as np

from hvsm.arrays import Array, Keys
from hvsm.compiled import core_count, kernel, on_all_cores
from hvsm.keywords.phrases import Phrase
from hvsm.vectors.vocabulary import MAX_PHRASE_WORDS, UNIT, Vocabulary

NEIGHBOR = np.dtype([("entry", np.int32), ("cosine", np.float32)])

# At 1/16 of their stored size, vectors have whole products below 2^24, which float32 adds without
# rounding. So no result depends on how BLAS splits a batch.
_COARSER = 16
_TILE_CELLS = 1 << 22
_CACHED_PHRASES = 1_000_000
_CHUNK_ROWS = 4096


@kernel
def _keep_best(products: Array, covers: Array, first: int, scores: Array, places: Array) -> None:
    """Merge a tile of words into each phrase's sorted list. Of equals, the earlier stays ahead."""
    sums, last = np.empty(products.shape[1], np.float32), scores.shape[1] - 1
    for phrase in range(len(covers)):
        for word in range(len(sums)):
            sums[word] = 0
        for entry in covers[phrase]:
            if entry >= 0:
                own = products[entry]
                for word in range(len(sums)):
                    sums[word] += own[word]
        best, found, least, passing = scores[phrase], places[phrase], scores[phrase, last], False
        for word in range(len(sums)):
            passing |= sums[word] > least
        for word in range(len(sums) if passing else 0):
            if sums[word] > least:
                slot = last
                while slot and best[slot - 1] < sums[word]:
                    best[slot], found[slot] = best[slot - 1], found[slot - 1]
                    slot -= 1
                best[slot], found[slot] = sums[word], first + word
                least = best[last]


class NearestWords:
    """The k nearest common words of phrases, remembered between calls. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary, k: int) -> None:
        self.vocabulary, self.k = vocabulary, min(k, len(vocabulary.common))
        self._cache: dict[Phrase, bytes] = {}

    def of(self, phrases: Sequence[Phrase]) -> Array:
        """NEIGHBOR [phrase, k], nearest first. A cosine of 0 marks a place that no word took."""
        if not self.k:
            return np.zeros((len(phrases), 0), NEIGHBOR)
        if len(self._cache) > _CACHED_PHRASES:
            self._cache = {}
        cache = self._cache
        if new := [phrase for phrase in phrases if phrase not in cache]:
            cache.update(zip(new, map(np.ndarray.tobytes, self._search(new)), strict=True))
        rows = b"".join(map(cache.__getitem__, phrases))
        return np.frombuffer(rows, NEIGHBOR).reshape(len(phrases), self.k)

    def _search(self, phrases: Sequence[Phrase]) -> Array:
        from threadpoolctl import threadpool_limits

        covers, common = self.vocabulary.cover(padded(phrases)), self.vocabulary.common
        entries = np.unique(covers[covers >= 0])
        covers[covers >= 0] = np.searchsorted(entries, covers[covers >= 0])
        table = self._coarse(entries)
        tile = int(np.clip(_TILE_CELLS // max(len(entries), 1) // 64 * 64, 64, 1024))

        def search(part: Array) -> tuple[Array, Array]:
            scores = np.zeros((len(covers), self.k), np.float32)
            places = np.zeros(scores.shape, np.int32)
            for at in range(0, len(part), tile):
                products = table @ self._coarse(common[part[at : at + tile]]).T
                _keep_best(products, covers, int(part[at]), scores, places)
            return scores, places

        with threadpool_limits(1):
            parts = list(on_all_cores(search, np.array_split(np.arange(len(common)), core_count())))
        scores, places = (np.hstack(columns) for columns in zip(*parts, strict=True))
        best = np.argsort(-scores, axis=1, kind="stable")[:, : self.k]
        nearest = np.empty(best.shape, NEIGHBOR)
        nearest["entry"] = common[np.take_along_axis(places, best, axis=1)]
        lengths = _lengths(table, covers).clip(1)[:, None] * (UNIT / _COARSER)
        nearest["cosine"] = np.take_along_axis(scores, best, axis=1) / lengths
        return nearest

    def _coarse(self, entries: Array) -> Array:
        coarse: Array = np.rint(self.vocabulary.matrix[entries] * np.float32(1 / _COARSER))
        return coarse


def padded(phrases: Sequence[Phrase]) -> Keys:
    """A row of stems for each phrase, filled up with 0."""
    rows = [phrase + (0,) * (MAX_PHRASE_WORDS - len(phrase)) for phrase in phrases]
    return np.array(rows, np.uint64).reshape(-1, MAX_PHRASE_WORDS)


def _lengths(table: Array, covers: Array) -> Array:
    """The length of each cover's sum of vectors."""
    table = np.pad(table, [(0, 1), (0, 0)])  # Entry -1 adds nothing.
    chunks = (covers[at : at + _CHUNK_ROWS] for at in range(0, len(covers), _CHUNK_ROWS))
    sums = (table[chunk].sum(axis=1).astype(np.float64) for chunk in chunks)
    return np.concatenate([np.linalg.norm(chunk, axis=1) for chunk in sums])

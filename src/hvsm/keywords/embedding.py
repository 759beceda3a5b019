"""Step 5: a document as the normalised sum of its top words' vectors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hvsm import vectors as word_vectors
from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Floats, Keys, bounds_of
from hvsm.keywords.phrases import candidates, in_batches
from hvsm.keywords.scoring import dampen, nearest_words, relevance_of, score_words
from hvsm.keywords.vocabulary import vocabulary_of
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.space.counts import Block, Counts, TermMatrix
from hvsm.space.dense import unit_vectors
from hvsm.space.statistics import count_labels
from hvsm.space.terms import TermSet, dimension_of
from hvsm.space.weights import PSEUDO_DOCUMENTS
from hvsm.vectors.vocabulary import UNIT

_BLOCK_TEXTS = 2048
_BATCH_WORDS = 200_000

Ranked = tuple[Keys, Floats]


@dataclass(frozen=True, slots=True)
class LabelPull:
    """Where the labels draw each word: `shares` [stem, label] @ `directions` [label, width].

    A share is the part of the word's documents that have the label. A direction leads from the
    average label to that label's documents. The last row of shares is empty, for other stems.
    """

    stems: TermSet
    shares: Any
    directions: Array


@dataclass(frozen=True, slots=True)
class KeywordSpace:
    """Term weights and word vectors learned from a corpus. It can be pickled."""

    model: Model
    words: tuple[WordList, ...]  # Only an encoder of texts needs them.
    pull: LabelPull | None = None

    @classmethod
    def learn(
        cls, start: Model, texts: Sequence[str], labels: Sequence[tuple[str, ...]]
    ) -> "KeywordSpace":
        """`start` is the model of an empty index with word vectors and the default dimensions."""

        spellings = set[str]()

        def block(rows: list[int], counts: Counts) -> Block:
            spellings.update(counts.words)
            return Block(_words_of(counts), [labels[row] for row in rows])

        analyzer, rows, part = start.analyzer, range(len(texts)), start.parts[VECTORS]
        blocks = list(
            analyzer.map_counts(
                block,
                rows,
                texts.__getitem__,
                batch_size=_BLOCK_TEXTS,
                with_words=start.encodes_texts,
            )
        )
        part = Part(*word_vectors.refresh(part.meta, part.arrays, analyzer, texts))
        space = cls(
            start.recount(lambda: blocks).with_part(VECTORS, part), (WordList.of(spellings),)
        )
        has_labels = len(space.model.summary.labels) > 1
        return replace(space, pull=space._learn_pull(blocks)) if has_labels else space

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy of the model leaves its loaded tagger and mapped vectors behind.
        return KeywordSpace, (replace(self.model), self.words, self.pull)

    @property
    def width(self) -> int:
        return int(self.model.parts[VECTORS].meta["width"])

    def rank(self, texts: Iterable[str], neighbors: int) -> Iterator[Ranked]:
        """Each text's words and their neighbours, best first, and their scores."""
        found = candidates(self.model.analyzer, texts, every_word=True)
        scored = score_words(
            self.model, found, nearest_words(self.model, lambda: self.words, neighbors)
        )
        return ((stems, scores) for _, stems, scores in scored)

    def embed(self, texts: Iterable[Ranked], top_words: int, pull: float) -> Array:
        """A float32 row of length 1 for each ranked text, or 0 where no top word has a vector."""
        tops = ((stems[:top_words], scores[:top_words]) for stems, scores in texts)
        rows = [np.empty((0, self.width), np.float32)]
        for batch in in_batches(((len(top[0]), top) for top in tops), _BATCH_WORDS):
            stems, scores = map(np.concatenate, zip(*batch, strict=True))
            matrix = Counts(bounds_of([len(top) for top, _ in batch]), stems, scores).matrix()
            sums = self._sums(matrix, scores)
            if self.pull and pull:
                shares = self.pull.shares[self.pull.stems.find(matrix.terms.keys)]
                sums += pull * (matrix.sparse(scores) @ shares @ self.pull.directions)
            rows.append(unit_vectors(sums))
        return np.concatenate(rows)

    def _sums(self, matrix: TermMatrix, scores: Floats) -> Array:
        vectors = vocabulary_of(self.model, lambda: self.words)
        entries = vectors.stems.find(matrix.terms.keys)
        known = entries < len(vectors.stems)
        table = np.zeros((len(entries), self.width))
        table[known] = vectors.matrix[entries[known]] / UNIT
        sums: Array = (matrix.sparse(scores) @ table).astype(np.float32)
        return sums

    def _learn_pull(self, blocks: list[Block]) -> LabelPull:
        from scipy.sparse import csr_array

        numbers = {label: number for number, label in enumerate(self.model.summary.labels)}
        totals = np.zeros((len(numbers), self.width), np.float32)
        for block in blocks:
            matrix = block.matrix
            weights = relevance_of(self.model, matrix.terms.keys)[matrix.columns]
            rows = unit_vectors(self._sums(matrix, dampen(matrix.counts) * weights))
            for row, labels in zip(rows, block.labels, strict=True):
                totals[[numbers[label] for label in labels]] += row
        centres = unit_vectors(totals)
        stems = TermSet.of(np.concatenate([block.matrix.terms.keys for block in blocks]))
        counts = count_labels(blocks, stems, list(numbers))
        documents = counts.sum_by_term(counts.pairs.data) + PSEUDO_DOCUMENTS
        shares = csr_array((counts.pairs / documents).T)
        shares.resize((len(stems) + 1, len(numbers)))
        return LabelPull(stems, shares, unit_vectors(centres - centres.mean(axis=0)))


def _words_of(counts: Counts) -> TermMatrix:
    """The first dimension alone, which holds every stem."""
    is_word = dimension_of(counts.keys) == 0
    bounds = bounds_of(is_word)[counts.bounds]
    return Counts(bounds, counts.keys[is_word], counts.counts[is_word]).matrix()

"""Word vectors: pretrained, or learned from the indexed text."""

from hvsm.vectors.sets import CORPUS, refresh, start, stem_vectors, vocabulary_of
from hvsm.vectors.vocabulary import Vocabulary

__all__ = ["CORPUS", "Vocabulary", "refresh", "start", "stem_vectors", "vocabulary_of"]

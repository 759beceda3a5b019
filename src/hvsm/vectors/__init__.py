"""Word vectors: pretrained, or learned from the indexed text."""

from hvsm.vectors.sets import CORPUS, recorded_name, refresh, start, stem_vectors, vocabulary_of
from hvsm.vectors.vocabulary import Vocabulary

__all__ = [
    "CORPUS",
    "Vocabulary",
    "recorded_name",
    "refresh",
    "start",
    "stem_vectors",
    "vocabulary_of",
]

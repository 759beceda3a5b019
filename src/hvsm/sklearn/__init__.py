"""The hyper-vector space as scikit-learn estimators."""

from hvsm.sklearn.keywords import KeywordVectorizer
from hvsm.sklearn.neighbors import HyperKNeighborsClassifier
from hvsm.sklearn.vectorizer import HyperVectorizer

__all__ = ["HyperKNeighborsClassifier", "HyperVectorizer", "KeywordVectorizer"]

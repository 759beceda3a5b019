"""Search, compare and label documents with one vector per part of speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hvsm.document import Document
from hvsm.errors import HvsmError
from hvsm.index import Index
from hvsm.indexer import Changes
from hvsm.query.classifying import Classification
from hvsm.query.hits import Hit

if TYPE_CHECKING:
    from hvsm.sklearn.keywords import KeywordVectorizer
    from hvsm.sklearn import HyperKNeighborsClassifier, HyperVectorizer

__all__ = [
    "Changes",
    "Classification",
    "Document",
    "Hit",
    "HvsmError",
    "HyperKNeighborsClassifier",
    "HyperVectorizer",
    "Index",
    "KeywordVectorizer",
]

# These import scikit-learn, which takes a second.
_ON_FIRST_USE = {
    "HyperKNeighborsClassifier": "hvsm.sklearn",
    "HyperVectorizer": "hvsm.sklearn",
    "KeywordVectorizer": "hvsm.sklearn.keywords",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module 'hvsm' has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name]), name)

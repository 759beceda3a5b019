"""Search, compare and label documents with one vector per part of speech."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hvsm.classification.classifier import Classification as Classification
    from hvsm.document import Document as Document
    from hvsm.errors import HvsmError as HvsmError
    from hvsm.index import Index as Index
    from hvsm.indexer import Changes as Changes
    from hvsm.query.hits import Hit as Hit
    from hvsm.query.hits import Hits as Hits
    from hvsm.sklearn import HyperKNeighborsClassifier as HyperKNeighborsClassifier
    from hvsm.sklearn import HyperVectorizer as HyperVectorizer
    from hvsm.sklearn import KeywordVectorizer as KeywordVectorizer

# Imported on first use: scikit-learn takes a second, and the command handles Ctrl-C before all.
_MODULES = {
    "Changes": "indexer",
    "Classification": "classification.classifier",
    "Document": "document",
    "Hit": "query.hits",
    "Hits": "query.hits",
    "HvsmError": "errors",
    "HyperKNeighborsClassifier": "sklearn",
    "HyperVectorizer": "sklearn",
    "Index": "index",
    "KeywordVectorizer": "sklearn",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hvsm' has no attribute {name!r}")
    return getattr(import_module(f"hvsm.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]

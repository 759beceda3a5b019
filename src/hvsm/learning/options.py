"""The options of `fit`, checked before any work is done."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypedDict

from hvsm.classification.methods import KNN, SVM
from hvsm.classification.svm import KERNELS, OWNERS
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.query.options import check_count
from hvsm.space.weights import WEIGHTINGS

Location = str | os.PathLike[str]
Judgments = Mapping[str, Mapping[str, int]]

VOTES = ("plain", "ridge")
MAX_DEGREE = 10
_CHOICES = {"method": (KNN, SVM), "vote": VOTES, "weighting": WEIGHTINGS, "kernel": KERNELS}
_RANGES = {"width": (0.05, 100.0), "cost": (0.001, 1000.0)}
OF_METHOD = {KNN: {"vote", "max_terms"}, SVM: {"kernel", "degree", "width", "cost", "features"}}


class FitOptions(TypedDict, total=False):
    """Whatever is left out is learned. Without a `method`, both are, and their blend."""

    method: str | None
    weighting: str | None
    vote: str | None
    max_terms: int | None
    kernel: str | None
    degree: int | None
    width: float | None
    cost: float | None
    features: int | None
    sample: int | None
    queries: Location | Iterable[Document] | None
    qrels: Location | Judgments | None


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given. A degree or a width implies its kernel."""
    known = FitOptions.__annotations__
    if unknown := options.keys() - known:
        raise InputError(f"fit has no option {min(unknown)!r}; it takes {', '.join(known)}.")
    given = {name: value for name, value in options.items() if value is not None}
    if for_search := given.keys() & {"queries", "qrels"}:
        if len(for_search) == 1:
            raise InputError("To learn search, give both queries and qrels; for labels, neither.")
        if misfits := given.keys() - for_search:
            raise InputError(f"{min(misfits)} is for classification; leave it out with qrels.")
    for name, value in given.items():
        given[name] = _value(name, value)
    for method, own in OF_METHOD.items():
        if given.get("method", method) != method and (misfits := given.keys() & own):
            raise InputError(f"{min(misfits)} is for the method {method}; leave one of them out.")
    for name, kernel in OWNERS.items():
        if name in given and given.setdefault("kernel", kernel) != kernel:
            raise InputError(f"{name} is for the {kernel} kernel, not the {given['kernel']} one.")
    return given


def _value(name: str, value: Any) -> Any:
    if name in _CHOICES and value not in _CHOICES[name]:
        raise InputError(f"Unknown {name} {value!r:.40}; choose from {', '.join(_CHOICES[name])}.")
    if name in _RANGES:
        least, most = _RANGES[name]
        if not (isinstance(value, Real) and least <= float(value) <= most):
            raise InputError(f"{name} must be from {least:g} to {most:g}; it is {value!r:.40}.")
        return float(value)
    if name == "degree" and check_count(name, value) > MAX_DEGREE:
        raise InputError(f"degree may be at most {MAX_DEGREE}; it is {value!r:.40}.")
    if name in ("degree", "features", "sample", "max_terms"):
        return check_count(name, value, least={"sample": 10, "max_terms": 0}.get(name, 1))
    return value


def recorded(earlier: Mapping[str, Any] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Options for one fit that does what this one did, and what it left of the earlier ones."""
    method = given.get("method")
    if earlier is None or method is None or earlier.get("method") == method:
        return dict(given)
    kept = {name: value for name, value in earlier.items() if name not in OF_METHOD[method]}
    return {name: value for name, value in (kept | dict(given)).items() if name != "method"}


def queries_from(source: Location | Iterable[Document]) -> list[Document]:
    from hvsm.corpus import read_queries

    if isinstance(source, str | os.PathLike):
        source = read_queries(os.fspath(source))
    queries = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(query, Document) for query in queries):
        raise InputError("queries must be a path, or Documents: Document(id=..., text=...).")
    if not queries:
        raise InputError("There are no queries; check the file.")
    return queries


def judgments_from(source: Location | Judgments) -> Judgments:
    from hvsm.corpus import read_qrels

    if isinstance(source, str | os.PathLike):
        return read_qrels(os.fspath(source))
    if not isinstance(source, Mapping) or not all(isinstance(v, Mapping) for v in source.values()):
        raise InputError("qrels must be a path, or {query id: {document id: relevance}}.")
    return source

"""Checks the options, and chooses between a test file, cross-validation and retrieval."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypedDict, Unpack

from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.evaluation.classification import cross_validate, evaluate_on_test
from hvsm.evaluation.labelling import Labelling
from hvsm.evaluation.results import Evaluation
from hvsm.evaluation.retrieval import evaluate_search
from hvsm.learning.options import Judgments, Location, judgments_from, queries_from
from hvsm.progress import Progress
from hvsm.query.options import check_count
from hvsm.space.alpha import Alpha
from hvsm.stores.protocol import Snapshot, Store

FOLDS, MAX_FOLDS = 5, 100
NDCG_DEPTH = 10
_ENOUGH_QUERIES = 30


class EvaluateOptions(TypedDict, total=False):
    queries: Location | Iterable[Document] | None
    qrels: Location | Judgments | None
    folds: int | None
    k: int | None
    alpha: Alpha | None
    method: str | None
    min_confidence: float | None
    expand: bool
    report: Location | None


def evaluate(store: Store, progress: Progress, **options: Unpack[EvaluateOptions]) -> Evaluation:
    """Score `classify` on labelled `queries`, or without any by cross-validation; with `qrels`,
    score `search`. `k` is the number of neighbours, or the depth of nDCG. The index is only read.
    """
    _refuse_misfits(options)
    report = _report_path(options.get("report"))
    source, qrels = options.get("queries"), options.get("qrels")
    queries = None if source is None else queries_from(source)
    judgments = None if qrels is None else judgments_from(qrels)
    k, alpha, folds = options.get("k"), options.get("alpha"), options.get("folds")
    k = None if k is None else check_count("k", k)
    fold_count = FOLDS if folds is None else check_count("folds", folds, least=2)
    if fold_count > MAX_FOLDS:
        raise InputError(f"folds may be at most {MAX_FOLDS}; it is {fold_count:,}.")
    labelling = Labelling(k, alpha, options.get("method"), options.get("min_confidence"))

    def run(snapshot: Snapshot) -> Evaluation:
        if queries is None:
            return cross_validate(snapshot, fold_count, labelling, progress)
        if judgments is None:
            return evaluate_on_test(snapshot, queries, labelling, progress)
        return evaluate_search(
            snapshot, queries, judgments, progress,
            k=k or NDCG_DEPTH, alpha=alpha, expand=options.get("expand", False),
        )  # fmt: skip

    evaluation = store.read(run)
    if evaluation.size < _ENOUGH_QUERIES:
        evaluation.notes.append(
            f"With fewer than {_ENOUGH_QUERIES} queries to score, the intervals are too narrow."
        )
    if report:
        from hvsm.evaluation.report import write_report

        write_report(evaluation, report)
    return evaluation


def _refuse_misfits(options: Mapping[str, Any]) -> None:
    known = EvaluateOptions.__annotations__
    if unknown := options.keys() - known:
        raise InputError(f"evaluate has no option {min(unknown)!r}; it takes {', '.join(known)}.")
    given = {name for name, value in options.items() if value is not None and value is not False}
    if "qrels" in given and "queries" not in given:
        raise InputError("qrels judge the hits of queries; give the queries too.")
    if "qrels" in given and (misfits := given & {"method", "min_confidence"}):
        raise InputError(f"{min(misfits)} is for classification; leave it out with qrels.")
    if "expand" in given and "qrels" not in given:
        raise InputError("expand is for search; give queries and qrels, or leave it out.")
    if given >= {"folds", "queries"}:
        raise InputError("folds is for cross-validation on the index; leave it out with queries.")


def _report_path(report: Location | None) -> Path | None:
    """Checked before the work. The suffix keeps a slip from overwriting the test file."""
    if report is None:
        return None
    path = Path(report).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"The report is one page; give a file name ending in .html, not {path}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} for the report; create it first.")
    return path

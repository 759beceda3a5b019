"""evaluate."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from hvsm.cli.options import AlphaOption, Reading, ReportFormat, ReportFormatOption, Target
from hvsm.cli.records import json_line
from hvsm.cli.terminal import counted, note, say, table, warn
from hvsm.errors import InputError

if TYPE_CHECKING:
    from hvsm.evaluation import Evaluation

_SHOWN_LABELS = 30


def evaluate(
    target: Target,
    reading: Reading,
    test_file: Annotated[
        str | None, Argument(metavar="[FILE]", help="The same as --queries FILE.")
    ] = None,
    queries: Annotated[
        str | None,
        Option(metavar="FILE", help="Labelled test documents, or the queries of --qrels."),
    ] = None,
    qrels: Annotated[
        str | None, Option(metavar="FILE", help="Relevance judgments: evaluate search.")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="The folds of cross-validation; 5 by default.")
    ] = None,
    k: Annotated[
        int | None,
        Option("-k", metavar="N", help="How many neighbours vote, or the depth of nDCG (10)."),
    ] = None,
    alpha: AlphaOption = None,
    method: Annotated[str | None, Option(metavar="NAME", help="knn, svm or blend.")] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="0..1", help="Give no label below this confidence.")
    ] = None,
    expand: Annotated[bool, Option("--expand", help="Add feedback from the top hits.")] = False,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Also write a page with charts and mistakes.")
    ] = None,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Score classify beside LinearSVC, or search beside BM25. With no file, cross-validate."""
    if test_file is not None and queries is not None:
        raise InputError("Give the test file once: as FILE, or with --queries.")
    source = queries if test_file is None else test_file
    with target.open() as index:
        evaluation = index.evaluate(
            queries=None if source is None else reading.queries(source),
            qrels=qrels,
            folds=folds,
            k=k,
            alpha=alpha,
            method=method and method.lower(),
            min_confidence=min_confidence,
            expand=expand,
            report=report,
        )
    if format == "jsonl":
        # Each score also stands at the top, for `jq .accuracy`.
        values = {key: score.value for key, score in evaluation.scores.items()}
        json_line(values | asdict(evaluation))
    else:
        _show(evaluation)
    for remark in evaluation.notes:
        warn(remark)
    if report:
        note(f"Wrote {report}.")


def _show(evaluation: "Evaluation") -> None:
    peer = evaluation.baseline_name
    say(evaluation.procedure)
    say(f"{peer}: {evaluation.baseline}")
    say()
    table([
        ("", "hvsm", peer, "difference", "95% interval", ""),
        *(
            (s.name, f"{s.value:.4f}", f"{s.baseline:.4f}", f"{s.difference:+.4f}",
             f"{s.low:+.4f} to {s.high:+.4f}", s.verdict)
            for s in evaluation.scores.values()
        ),
    ])  # fmt: skip
    if evaluation.unanswered:
        lacking = "label" if evaluation.labels else "hit"
        say(f"With no {lacking}, and counted as missed: {evaluation.unanswered:,}")
    if evaluation.unanswered and evaluation.coverage:
        say(f"Accuracy on the rest: {evaluation.coverage[-1].accuracy:.4f}")
    if evaluation.multi_label:
        say("Accuracy asks for every label of a document, and no other.")
    if evaluation.calibration_error is not None:
        say(f"Calibration error: {evaluation.calibration_error:.4f}")
    if evaluation.labels:
        say()
        table([
            ("worst labels", "documents", "precision", "recall", "F1", f"{peer} F1"),
            *(
                (row.label, f"{row.documents:,}",
                 *(f"{v:.3f}" for v in (row.precision, row.recall, row.f1, row.baseline_f1)))
                for row in evaluation.labels[:_SHOWN_LABELS]
            ),
        ])  # fmt: skip
    if (rest := len(evaluation.labels) - _SHOWN_LABELS) > 0:
        say(f"And {counted(rest, 'better label')}: see --format jsonl or --report.")

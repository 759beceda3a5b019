"""fit."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from hvsm.cli.options import Reading, ReportFormat, ReportFormatOption, Target
from hvsm.cli.records import json_line
from hvsm.cli.terminal import bar, say, table

if TYPE_CHECKING:
    from hvsm.learning import FitReport, Outcome

_HEADINGS = {
    "knn": "classify --method knn",
    "svm": "classify --method svm",
    "blend": "classify",
    "search": "search",
}
_SCORES = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro F1",
    "macro_f1": "Macro F1",
    "ndcg": "nDCG@10",
}


def _svm_option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="SVM")


def fit(
    target: Target,
    reading: Reading,
    queries: Annotated[
        str | None, Option(metavar="FILE", help="The queries of --qrels, to learn search.")
    ] = None,
    qrels: Annotated[str | None, Option(metavar="FILE", help="Relevance judgments.")] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="Learn only knn, or only svm.")
    ] = None,
    weighting: Annotated[
        str | None, Option(metavar="NAME", help="Fix the term weights: idf, rf, kl or kl-idf.")
    ] = None,
    vote: Annotated[
        str | None, Option(metavar="NAME", help="Fix the vote: plain is faster, ridge better.")
    ] = None,
    max_terms: Annotated[
        int | None, Option(metavar="N", help="Fix how many terms a query keeps; 0 is all.")
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Learn from about N documents; 50,000 by default.")
    ] = None,
    kernel: Annotated[
        str | None, _svm_option("NAME", "linear (the default), polynomial or gaussian.")
    ] = None,
    degree: Annotated[int | None, _svm_option("N", "Of the polynomial; 2 by default.")] = None,
    width: Annotated[float | None, _svm_option("NUMBER", "Of the Gaussian; 2 by default.")] = None,
    cost: Annotated[float | None, _svm_option("C", "Fix the cost of a mistake.")] = None,
    features: Annotated[
        int | None, _svm_option("N", "Keep the N terms with the most information gain.")
    ] = None,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Learn how best to classify from the indexed labels, or tune search from judgments."""
    with target.open() as index:
        report = index.fit(
            queries=None if queries is None else reading.queries(queries),
            qrels=qrels,
            method=method and method.lower(),
            weighting=weighting and weighting.lower(),
            vote=vote and vote.lower(),
            max_terms=max_terms,
            sample=sample,
            kernel=kernel and kernel.lower(),
            degree=degree,
            width=width,
            cost=cost,
            features=features,
        )
    if format == "jsonl":
        json_line(report)
    else:
        _show(report)


def _show(report: "FitReport") -> None:
    what = "judged queries" if "search" in report.outcomes else "labelled documents"
    part = f"{report.used:,} of " if report.used < report.examples else ""
    say(f"Learned from {part}{report.examples:,} {what}; scored on {report.held_out:,} held out.")
    for name, outcome in report.outcomes.items():
        say()
        say(_HEADINGS[name] + (": nothing beat the defaults" if outcome.kept_defaults else ""))
        say("  " + ", ".join(f"{key} {value}" for key, value in _settings(outcome).items()))
        if name != "blend":  # Its α are those above.
            _show_alpha(outcome.alpha)
        rows: list[tuple[str, float | None, float | None]] = [
            (_SCORES[key], outcome.before.get(key), value) for key, value in outcome.after.items()
        ]
        if outcome.calibration_error is not None:
            rows.append(("Calibration error", None, outcome.calibration_error))
        rows.append(("Milliseconds a query", outcome.cost_before, outcome.cost_after))
        cells = [(key, *("-" if x is None else f"{x:.4f}" for x in both)) for key, *both in rows]
        table([("", "before", "after"), *cells], indent=2)


def _show_alpha(alpha: dict[str, float]) -> None:
    total, most = sum(alpha.values()), max(alpha.values())
    rows = ((f"α {key}", f"{own / total:4.0%}", bar(own / most)) for key, own in alpha.items())
    table(rows, indent=2)


def _settings(outcome: "Outcome") -> dict[str, Any]:
    """Those that bear on the result."""
    settings = outcome.settings
    idle = ("power",) if settings.get("ridge") else ("ridge", "lead") if "ridge" in settings else ()
    return {key.replace("_", " "): settings[key] for key in settings if key not in idle}

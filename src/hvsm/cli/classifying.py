"""classify, and its results in each format."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated

from typer import Option

from hvsm.classification.classifier import Classification
from hvsm.cli.options import (
    Format,
    FormatOption,
    QueriesOption,
    Reading,
    Scope,
    Target,
    TextArgument,
    exactly_one,
)
from hvsm.cli.querying import ShowRequest, show_requests
from hvsm.cli.records import csv_rows, json_line, own_rows
from hvsm.cli.results import say_hits
from hvsm.cli.terminal import bar, say, table
from hvsm.errors import InputError
from hvsm.records import classification_record

_LABELS_SHOWN = 5
_NEIGHBORS_SHOWN = 5
_CSV_HEADER: tuple[object, ...] = ("query", "label", "share", "labels", "nearest", "confidence")
_TABLE_HEADER: tuple[str, ...] = ("query", "label", "confidence", "labels", "nearest")


def classify(
    target: Target,
    scope: Scope,
    reading: Reading,
    text: TextArgument = None,
    queries: QueriesOption = None,
    k: Annotated[
        int | None,
        Option("-k", metavar="N", help="How many neighbours vote; by default the model's."),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="knn; after a fit also svm, or blend, the default.")
    ] = None,
    min_confidence: Annotated[
        float | None, Option(metavar="0..1", help="Give no label below this confidence.")
    ] = None,
    keep_columns: Annotated[
        bool,
        Option("--keep-columns", help="Print the file's own rows with their labels, to correct."),
    ] = False,
    format: FormatOption = Format.table,
    show_request: ShowRequest = False,
) -> None:
    """Label a text from the labelled documents."""
    exactly_one(TEXT=text, queries=queries)
    show = ClassificationPrinter(format, is_batch=text is None, explain=scope.explain)
    options = scope.keywords
    if keep_columns and (queries is None or show_request):
        raise InputError("--keep-columns labels the rows of a file; give it with --queries.")
    with target.open() as index:
        if keep_columns and queries:
            rows, method = reading.rows(queries), method and method.lower()
            labelled = index.classify_rows(
                rows, k, **options, method=method, min_confidence=min_confidence
            )
            own_rows(labelled, format)
            return
        batches = reading.batches(text, queries)
        if show_request:
            show_requests(index.request("classify", q.text, k, **options) for q in chain(*batches))
            return
        for batch in batches:
            texts = [query.text for query in batch]
            results = index.classify_batch(
                texts, k, **options, method=method and method.lower(), min_confidence=min_confidence
            )
            show([query.id for query in batch], results)


class ClassificationPrinter:
    def __init__(self, format: str, *, is_batch: bool, explain: bool) -> None:
        self._format, self._is_brief = format, is_batch and not explain
        self._is_batch, self._started = is_batch, False

    def __call__(self, queries: Sequence[str], results: Sequence[Classification]) -> None:
        pairs = list(zip(queries, results, strict=True))
        is_first, self._started = not self._started, True
        if self._format == "jsonl":
            for query, result in pairs:
                json_line(classification_record(query, result))
        elif self._format == "csv":
            csv_rows([_CSV_HEADER] * is_first + [_csv_row(*pair) for pair in pairs])
        elif self._is_brief:
            table([_TABLE_HEADER] * is_first + [_table_row(*pair) for pair in pairs])
        else:
            for query, result in pairs:
                self._in_full(query, result)

    def _in_full(self, query: str, result: Classification) -> None:
        if self._is_batch:
            say(f"Query {query}")
        if result.label is None:
            reason = "the confidence is too low" if result.scores else "no document matches"
            say(f"No label: {reason}.")
        else:
            say(f"Label: {', '.join(result.labels)}")
        if result.scores:
            caveat = "" if result.calibrated else " (a rough estimate)"
            say(f"Confidence: {result.confidence:.0%}{caveat}")
        shares = list(result.scores.items())[: max(_LABELS_SHOWN, len(result.labels))]
        table(((label, f"{share:4.0%}", bar(share)) for label, share in shares), indent=2)
        if shown := result.neighbors[:_NEIGHBORS_SHOWN]:
            say(f"Nearest {len(shown)} of {len(result.neighbors)} neighbours:")
            say_hits(shown, first_rank=1, heading="score", snippets=True)


def _nearest(result: Classification) -> str:
    return result.neighbors[0].id if result.neighbors else ""


def _csv_row(query: str, result: Classification) -> tuple[object, ...]:
    label, labels = result.label or "", ", ".join(result.labels)
    return query, label, result.scores.get(label, 0.0), labels, _nearest(result), result.confidence


def _table_row(query: str, result: Classification) -> tuple[str, ...]:
    label, labels = result.label or "-", ", ".join(result.labels)
    return query, label, f"{result.confidence:.0%}", labels, _nearest(result)

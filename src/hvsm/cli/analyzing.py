"""The options that choose an analysis, and the command that shows what it does."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from hvsm.analysis import Analysis, Analyzer
from hvsm.cli.options import (
    Format,
    FormatOption,
    QueriesOption,
    Reading,
    Target,
    TextArgument,
    exactly_one,
    json_object,
)
from hvsm.cli.records import csv_rows, json_line
from hvsm.cli.terminal import say, table
from hvsm.errors import InputError
from hvsm.stores import open_store

ANALYSIS_PANEL = "Analysis, fixed when the index is created"


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=ANALYSIS_PANEL)


@dataclass(frozen=True)
class AnalysisOptions:
    language: Annotated[
        str | None, _option("CODE", "Such as en or de. By default it is detected from the texts.")
    ] = None
    tagger: Annotated[str | None, _option("NAME", "builtin (the default), or spacy:PIPELINE.")] = (
        None
    )
    dimensions: Annotated[
        str | None,
        _option("SCHEME", "default, paper, roles (needs spaCy), or a JSON file of word lists."),
    ] = None
    stop_words: Annotated[
        str | None, _option("WORDS", "default, none, or a file of words to drop.")
    ] = None

    @property
    def keywords(self) -> dict[str, Any]:
        """The options that were given, with files read."""
        given: dict[str, Any] = {n: value for n, value in asdict(self).items() if value is not None}
        if self.dimensions not in (None, "default", "paper", "roles"):
            path = Path(self.dimensions or "")
            if path.suffix or path.is_file():
                given["dimensions"] = json_object(str(path), _text_of(str(path)))
        if self.stop_words is not None and self.stop_words not in ("default", "none"):
            if not Path(self.stop_words).exists():
                raise InputError(
                    f"Unknown stop words {self.stop_words!r}; give default, none, or a file."
                )
            given["stop_words"] = _text_of(self.stop_words).replace(",", " ").split()
        return given


def _text_of(path: str) -> str:
    from hvsm.corpus import read_documents

    return "\n".join(document.text for document in read_documents(path, input_format="text"))


def analyze(
    target: Target,
    analysis: AnalysisOptions,
    reading: Reading,
    text: TextArgument = None,
    queries: QueriesOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Show the words of a text and their dimensions.

    It needs no index. Without analysis options it takes those of the index, if there is one.
    """
    exactly_one(TEXT=text, queries=queries)
    store = None if analysis.keywords else open_store(target.index, target.connection)
    if store and (store.exists() or target.index != Target.index):
        analyzer = store.read(lambda snapshot: snapshot.model).analyzer
    else:
        analyzer = Analyzer(Analysis.choose(**analysis.keywords).for_texts([text] if text else []))
    if format == "csv":
        csv_rows([("query", "text", "start", "dimension", "is_stop")])
    for batch in reading.batches(text, queries):
        for query, tokens in zip(batch, analyzer.tokens([q.text for q in batch]), strict=True):
            if format == "jsonl":
                json_line({"query": query.id, "tokens": tokens})
            elif format == "csv":
                csv_rows((query.id, t.text, t.start, t.dimension, t.is_stop) for t in tokens)
            else:
                if text is None:
                    say(f"Query {query.id}")
                table((str(t.start), t.text, t.dimension, "stop word" * t.is_stop) for t in tokens)

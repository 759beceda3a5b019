"""keywords."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hvsm.cli.options import (
    Format,
    FormatOption,
    QueriesOption,
    Reading,
    Target,
    TextArgument,
    exactly_one,
)
from hvsm.cli.records import csv_rows, json_line
from hvsm.cli.terminal import note, say, table
from hvsm.index import Index
from hvsm.records import keywords_record

if TYPE_CHECKING:
    from hvsm.keywords import Keyword


def keywords(
    target: Target,
    reading: Reading,
    text: TextArgument = None,
    queries: QueriesOption = None,
    id: Annotated[str | None, Option("--id", metavar="ID", help="A stored document.")] = None,
    label: Annotated[
        str | None, Option("--label", metavar="LABEL", help="All documents with this label.")
    ] = None,
    k: Annotated[int, Option("-k", metavar="N", help="How many keywords.")] = 10,
    neighbors: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many nearest words stand for each phrase, in an index with vectors. "
            "0 ranks the phrases themselves, and is the default with builtin and hf: vectors.",
        ),
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """Find the words that set apart a text, a stored document or a label."""
    exactly_one(TEXT=text, queries=queries, id=id, label=label)

    def answers(index: Index) -> Iterator[tuple[str, "list[Keyword]"]]:
        if id is not None or label is not None:
            yield id or label or "", index.keywords(k=k, id=id, label=label, neighbors=neighbors)
            return
        for batch in reading.batches(text, queries):
            found = index.keywords_batch([query.text for query in batch], k, neighbors=neighbors)
            yield from zip((query.id for query in batch), found, strict=True)

    with target.open() as index:
        for number, (query, found) in enumerate(answers(index)):
            if format == "jsonl":
                json_line(keywords_record(query, found))
            elif format == "csv":
                header = [] if number else [("query", "rank", "text", "score", "absent")]
                rows = ((query, n, w.text, w.score, w.absent) for n, w in enumerate(found, 1))
                csv_rows([*header, *rows])
            else:
                if number:
                    say()
                if queries is not None:
                    say(f"Query {query}")
                _say_keywords(found, is_batch=queries is not None)


def _say_keywords(found: "list[Keyword]", *, is_batch: bool) -> None:
    rows = [
        (str(rank), f"{word.score:.4f}", word.text, "(not in the text)" * word.absent)
        for rank, word in enumerate(found, 1)
    ]
    if rows:
        table([("#", "score", "keyword", ""), *rows])
    else:
        (say if is_batch else note)("No keywords.")

"""duplicates, topics and audit: the commands that go through a whole pile."""

import sys
from dataclasses import replace
from typing import Annotated, TextIO, cast

from typer import Option

from hvsm.cli.options import Format, FormatOption, Target, WhereOption
from hvsm.cli.records import csv_rows, json_line
from hvsm.cli.terminal import Screen, counted, note, progress, say, some, table
from hvsm.document import excerpt
from hvsm.index import Index
from hvsm.records import json_bytes

_SHOWN_GROUPS = 50
_TYPICAL = 3
_WIDTH = 80


def duplicates(
    target: Target,
    threshold: Annotated[
        float,
        Option(
            metavar="0.3..1",
            help="The share of their three-word runs that two copies have in common.",
        ),
    ] = 0.8,
    where: WhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Group the documents that are copies or near-copies of one another."""
    with target.open() as index:
        groups = index.duplicates(threshold, where=where)
        if format == "jsonl":
            for group in groups:
                json_line(group)
        elif format == "csv":
            csv_rows([("group", "document")])
            csv_rows((n, id_) for n, group in enumerate(groups, 1) for id_ in group.ids)
        else:
            for group in groups[:_SHOWN_GROUPS]:
                say(f"{len(group.ids):,} copies: {some(group.ids)}")
                say(f"  {_opening(index, group.ids[0])}")
    spare = sum(len(group.ids) - 1 for group in groups)
    note(
        f"Found {counted(len(groups), 'group')}; keeping one of each would remove "
        f"{counted(spare, 'document')}."
        if groups
        else "No document is a near-copy of another."
    )
    if format == "table" and len(groups) > _SHOWN_GROUPS:
        note(f"These are the largest {_SHOWN_GROUPS}; --format jsonl or csv lists them all.")


def topics(
    target: Target,
    k: Annotated[
        int | None, Option("-k", metavar="N", help="How many topics; chosen if left out.")
    ] = None,
    where: WhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """Sort the documents into topics. The CSV has them as labels, to rename and index."""
    from hvsm.corpus import write_documents

    with target.open() as index:
        found = index.topics(k, where=where)
        if format == "jsonl":
            for topic in found:
                json_line(topic)
        elif format == "csv":
            names = {id_: topic.name for topic in found for id_ in topic.ids}
            labelled = (
                replace(document, labels=[names[document.id]])
                for document in index.export(where=where)
                if document.id in names
            )
            progress.clear()
            stream = cast(TextIO, Screen()) if sys.stdout.isatty() else sys.stdout
            write_documents(labelled, stream, output_format="csv")
        else:
            for topic in found:
                if topic.topic > 1:
                    say()
                size = counted(len(topic.ids), "document")
                say(f"Topic {topic.topic}, {size}: {', '.join(topic.keywords)}")
                table(((id_, _opening(index, id_)) for id_ in topic.ids[:_TYPICAL]), indent=2)
    if not found:
        note("There are no documents with words to sort.")
    elif k is not None and len(found) < k:
        note(f"The documents differ enough for only {counted(len(found), 'topic')}.")


def audit(
    target: Target,
    k: Annotated[int, Option("-k", metavar="N", help="The most documents to list.")] = 20,
    where: WhereOption = None,
    format: FormatOption = Format.table,
) -> None:
    """List the indexed documents whose label is most likely wrong."""
    from hvsm.corpus.export import label_cell

    with target.open() as index:
        suspects = index.audit(k, where=where)
        if format == "csv":
            # With the text and the metadata, a corrected row can be indexed without a loss.
            csv_rows([("id", "labels", "suggested", "score", "text", "metadata")])
        for number, suspect in enumerate(suspects):
            if format == "jsonl":
                json_line(suspect)
            elif format == "table":
                if number:
                    say()
                say(
                    f"{suspect.id} is labelled {', '.join(suspect.labels)}; its neighbours say "
                    f"{suspect.suggested} (score {suspect.score:.3f})"
                )
                say(f"  {_opening(index, suspect.id)}")
                table(((id_, _opening(index, id_)) for id_ in suspect.neighbors), indent=4)
            elif document := index.get(suspect.id):
                verdict = label_cell(suspect.labels), suspect.suggested, round(suspect.score, 4)
                metadata = json_bytes(document.metadata).decode() if document.metadata else ""
                csv_rows([(suspect.id, *verdict, document.text, metadata)])
    if not suspects:
        note("No document's neighbours vote against its label.")


def _opening(index: Index, id_: str) -> str:
    document = index.get(id_)
    return excerpt(document.text, _WIDTH) if document else ""

"""info, export, upgrade and drop."""

import sys
from contextlib import closing
from enum import StrEnum
from typing import Annotated, Any, TextIO, cast

from typer import Option

from hvsm.cli.options import ReportFormat, ReportFormatOption, Target, WhereOption
from hvsm.cli.records import json_line
from hvsm.cli.terminal import Screen, agrees, counted, note, progress, say, some, table
from hvsm.errors import InputError
from hvsm.index import Index
from hvsm.stores import open_store


class ExportFormat(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def info(
    target: Target,
    check: Annotated[bool, Option("--check", help="Verify every checksum first.")] = False,
    mapping: Annotated[
        bool, Option("--mapping", help="Print the index's mapping.", rich_help_panel="Server")
    ] = False,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Show the size and settings of an index."""
    with target.open() as index:
        facts = index.info(check=check, mapping=mapping)
    if format == "jsonl":
        json_line(facts)
    elif mapping:
        json_line(facts["mapping"])
    else:
        for job, alpha in facts.pop("alpha").items():
            total = sum(alpha.values())
            facts[f"alpha for {job}"] = {name: f"{alpha[name] / total:.0%}" for name in alpha}
        table((name.replace("_", " "), _in_words(value)) for name, value in facts.items())
        if check:
            say("Every checksum matches.")


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} {_in_words(member)}" for name, member in value.items()]
    if isinstance(value, list | tuple):
        return some(list(map(str, value)), 13) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
    return "none" if value is None else str(value)


def export(
    target: Target,
    where: WhereOption = None,
    format: Annotated[
        ExportFormat,
        Option("--format", "-f", case_sensitive=False, help="Only jsonl reads back exactly."),
    ] = ExportFormat.jsonl,
) -> None:
    """Write the documents to stdout, as a source that `index` reads."""
    from hvsm.corpus import write_documents

    with target.open(damaged_ok=True) as index:
        stream = cast(TextIO, Screen()) if sys.stdout.isatty() else sys.stdout
        written = write_documents(index.export(where=where), stream, output_format=format.value)
    note(f"Exported {counted(written, 'document')}.")


def upgrade(target: Target, format: ReportFormatOption = ReportFormat.table) -> None:
    """Bring an index from an older release to today's format. A folder does this by itself."""
    with Index.upgrade(target.index, progress=progress, **target.credentials) as index:
        facts = {
            key: value for key, value in index.info().items() if key in ("documents", "format")
        }
    if format == "jsonl":
        json_line(facts)
    else:
        documents = counted(facts["documents"], "document")
        say(f"{index.store.location} has format {facts['format']}, and holds {documents}.")


def drop(
    target: Target,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Remove an index for good, after asking."""
    # It is not opened, so that a damaged one can be dropped.
    with closing(open_store(target.index, target.connection)) as store:
        # An attached index is refused without a question.
        is_own = store.exists() and not getattr(store, "is_attached", False)
        if is_own and not yes and not agrees(f"Remove {store.location} and all its documents?"):
            raise InputError("Nothing was removed. Answer y, or pass --yes.")
        store.drop()
    if format == "jsonl":
        json_line({"dropped": store.location})
    else:
        say(f"Removed {store.location}.")

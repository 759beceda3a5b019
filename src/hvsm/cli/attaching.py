"""attach, sync and detach."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hvsm.cli.analyzing import ANALYSIS_PANEL, AnalysisOptions
from hvsm.cli.options import ReportFormat, ReportFormatOption, Target
from hvsm.cli.records import json_line
from hvsm.cli.terminal import agrees, aligned, counted, note, progress, say, some
from hvsm.errors import InputError, StorageError
from hvsm.index import Index
from hvsm.stores import open_store

if TYPE_CHECKING:
    from hvsm.attaching import Plan

YesOption = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


def attach(
    target: Target,
    analysis: AnalysisOptions,
    text_columns: Annotated[
        list[str],
        Option("--text-column", metavar="FIELD", help="The field of text; repeat to join some."),
    ],
    label_column: Annotated[
        str | None, Option(metavar="FIELD", help="The field of labels.")
    ] = None,
    vectors: Annotated[
        str | None,
        Option(metavar="SOURCE", help="As for the command index.", rich_help_panel=ANALYSIS_PANEL),
    ] = None,
    yes: YesOption = False,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Add hvsm's fields to an index that you already run, and fill them in place."""

    def confirm(plan: "Plan") -> bool:
        _show(plan)
        return yes or agrees("Go ahead?")

    with Index.attach(
        target.index,
        text_columns=text_columns,
        label_column=label_column,
        confirm=confirm,
        progress=progress,
        vectors=vectors,
        **analysis.keywords,
        **target.credentials,
    ) as index:
        location, facts = index.store.location, index.info()
    if format == "jsonl":
        json_line({"attached": location, "documents": facts["documents"]})
    else:
        say(f"Attached to {location}, which holds {counted(facts['documents'], 'document')}.")
        say("Run hvsm sync after your programs write, or leave hvsm sync --follow running.")


def _show(plan: "Plan") -> None:
    note(f"hvsm will add these fields to the mapping of {some(plan.indexes)}:")
    for line in aligned(plan.fields.items()):
        note(f"  {line.rstrip()}")
    note(f"It will create the index {plan.companion}.")
    note(
        f"It will update {counted(plan.documents, 'document')} in place, which adds the fields to "
        "their _source and raises their _version."
    )
    note("hvsm detach takes the values out again, but no field can be removed from a mapping.")


def sync(
    target: Target,
    follow: Annotated[bool, Option("--follow", help="Keep doing so until stopped.")] = False,
    write_labels: Annotated[
        str | None,
        Option(
            metavar="FIELD",
            help="Store a label in FIELD and its confidence in FIELD_confidence, on each "
            "document that has no label.",
        ),
    ] = None,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Catch up with what other programs wrote to an attached index."""
    with target.open() as index:
        synced = index.sync(follow=follow, write_labels=write_labels)
    if format == "jsonl":
        json_line(synced)
    else:
        labelled = f", labelled {synced.labelled:,}" if write_labels else ""
        say(
            f"Analysed {counted(synced.filled, 'document')}{labelled}; {index.store.location} "
            f"holds {synced.documents:,}."
        )
    if synced.rejected:
        raise StorageError(
            f"Searches miss {some(synced.rejected)}. hvsm tries each again when it is next "
            "written, and at a rebuild."
        )


def detach(
    target: Target, yes: YesOption = False, format: ReportFormatOption = ReportFormat.table
) -> None:
    """Take hvsm's values out of an attached index, after asking."""
    from hvsm.attaching import attached

    # It is not opened, so that one that is damaged or half detached can be detached.
    with closing(attached(open_store(target.index, target.connection), "detach")) as store:
        if not yes and not agrees(f"Take hvsm's values out of {store.location}?"):
            raise InputError("Nothing was changed. Answer y, or pass --yes.")
        emptied = Index(store, progress).detach()
    if format == "jsonl":
        json_line({"detached": store.location, "documents": emptied})
    else:
        say(f"Detached from {store.location}, and cleaned {counted(emptied, 'document')}.")

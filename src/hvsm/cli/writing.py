"""index, delete and rebuild."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hvsm.cli.analyzing import ANALYSIS_PANEL, AnalysisOptions
from hvsm.cli.options import (
    FILES_PANEL,
    Reading,
    ReportFormat,
    ReportFormatOption,
    Target,
    WhereOption,
    exactly_one,
    json_object,
)
from hvsm.cli.records import json_line
from hvsm.cli.terminal import counted, note, progress, say, some, warn
from hvsm.errors import InputError
from hvsm.index import Index
from hvsm.indexer import Changes
from hvsm.stores.connection import is_url

if TYPE_CHECKING:
    from hvsm.corpus import Skipped, Source

_KINDS_NAMED = 20


def _file_flag(name: str, help: str) -> Any:
    return Option(name, help=help, rich_help_panel=FILES_PANEL)


def _pattern(help: str) -> Any:
    return Option(metavar="GLOB", help=f"{help} May be repeated.", rich_help_panel=FILES_PANEL)


@dataclass(frozen=True)
class Choosing:
    """Which files and rows are indexed."""

    include: Annotated[list[str] | None, _pattern("Only the files like this, as '*.md'.")] = None
    exclude: Annotated[list[str] | None, _pattern("No files or folders like this.")] = None
    accept_guesses: Annotated[
        bool, _file_flag("--accept-guesses", "Take classify's unchecked guesses as labels.")
    ] = False


def _server_number(help: str) -> Any:
    return Option(metavar="N", help=help, rich_help_panel="Server")


def index(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Files, folders, - for stdin, or an index's URL."),
    ],
    target: Target,
    reading: Reading,
    choosing: Choosing,
    analysis: AnalysisOptions,
    passages: Annotated[
        bool | None,
        Option(help="Split documents, so that a hit is a passage. Later runs keep to it."),
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="Delete the documents that have vanished from these sources.")
    ] = False,
    replace: Annotated[
        bool,
        Option("--replace", help="Read every file again, and let it replace one from elsewhere."),
    ] = False,
    tf: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Term frequency: smart (the default), binary, count, nominal or log.",
            rich_help_panel=ANALYSIS_PANEL,
        ),
    ] = None,
    vectors: Annotated[
        str | None,
        Option(
            metavar="SOURCE",
            help="Vectors of meaning: builtin (the default for English), none, hf:MODEL, corpus, "
            "spacy:PIPELINE, or a word2vec or GloVe file.",
            rich_help_panel=ANALYSIS_PANEL,
        ),
    ] = None,
    shards: Annotated[int | None, _server_number("Shards; a change rewrites the index.")] = None,
    replicas: Annotated[
        int | None, _server_number("Replicas; a change rewrites the index.")
    ] = None,
    source_query: Annotated[
        str | None,
        Option(
            metavar="JSON", help="Query DSL that narrows a URL source.", rich_help_panel="Server"
        ),
    ] = None,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Add documents, or replace them by id. Creates the index."""
    narrowing = json_object("--source-query", source_query)
    if narrowing is not None and not any(map(is_url, sources)):
        raise InputError("--source-query narrows a source that is a URL, and none is.")
    others = {"tf": tf and tf.lower(), "vectors": vectors}
    choices = analysis.keywords | {name: v for name, v in others.items() if v is not None}
    skipped: list[Skipped] = []
    opened = _open(sources, target, reading, choosing, narrowing, skipped)
    with Index.open_or_create(
        target.index,
        shards=shards,
        replicas=replicas,
        progress=progress,
        **choices,
        **target.credentials,
    ) as destination:
        try:
            changes = destination.add(opened, passages=passages, prune=prune, replace=replace)
        finally:
            _sum_up(skipped)

    if changes.without_terms:
        warn(
            f"No query can find {counted(len(changes.without_terms), 'document')} without words: "
            + some(changes.without_terms)
        )
    if not changes.added + changes.replaced + changes.unchanged:
        warn("The sources hold no documents.")
    elif changes.vanished:
        note(
            f"The sources no longer hold {counted(len(changes.vanished), 'document')}, which "
            f"--prune would delete: {some(changes.vanished, 3)}"
        )
    if format == "jsonl":
        json_line(asdict(changes) | {"skipped": skipped})
    else:
        say(f"{_in_words(changes)}; {destination.store.location} holds {changes.documents:,}.")


def _open(
    sources: list[str],
    target: Target,
    reading: Reading,
    choosing: Choosing,
    narrowing: dict[str, Any] | None,
    skipped: "list[Skipped]",
) -> "list[Source]":
    from hvsm.corpus import read_documents

    def one(source: str) -> "Source":
        if not is_url(source):
            options = reading.keywords | asdict(choosing)
            return read_documents(source, **options, on_skip=skipped.append)
        from hvsm.stores.server.source import check_sources, read_index

        check_sources(sources)
        return read_index(
            source,
            target.connection,
            destination=target.index,
            source_query=narrowing,
            **reading.columns,
            skip_bad_rows=reading.skip_bad_rows,
            on_skip=skipped.append,
        )

    return list(map(one, sources))


def _sum_up(skipped: "Sequence[Skipped]") -> None:
    from hvsm.corpus import summed_up

    lines = summed_up(skipped)
    for line in lines[:_KINDS_NAMED]:
        warn(f"Passed over {line}")
    if lines[_KINDS_NAMED:]:
        warn(f"Passed over {len(skipped):,} in all; --format jsonl names every one.")


def _in_words(changes: Changes) -> str:
    parts = [f"Added {counted(changes.added, 'document')}", f"replaced {changes.replaced:,}"]
    if changes.deleted:
        parts.append(f"deleted {changes.deleted:,}")
    if changes.unchanged:
        parts.append(f"left {changes.unchanged:,} unchanged")
    if changes.repeated:
        parts.append(f"dropped {counted(changes.repeated, 'exact repeat')}")
    return ", ".join(parts)


def delete(
    target: Target,
    ids: Annotated[
        list[str] | None, Argument(metavar="ID...", help="The ids, exactly as indexed.")
    ] = None,
    where: WhereOption = None,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Delete documents by id, or by --where. Ids that are not there give exit status 1."""
    exactly_one(ID=ids or None, where=where or None)
    with target.open() as opened:
        changes = opened.delete(ids or None, where=where or None)
    if format == "jsonl":
        json_line(changes)
    else:
        say(f"Deleted {counted(changes.deleted, 'document')}; {changes.documents:,} remain.")
    if changes.missing:
        raise InputError(f"Not in the index: {some(changes.missing)}. Ids are matched exactly.")


def rebuild(target: Target, format: ReportFormatOption = ReportFormat.table) -> None:
    """Recount the statistics and compact the index. Results then equal a fresh build's."""
    with target.open(damaged_ok=True) as opened:
        changes = opened.rebuild()
    if format == "jsonl":
        json_line(changes)
    else:
        say(f"Recounted {counted(changes.documents, 'document')}.")

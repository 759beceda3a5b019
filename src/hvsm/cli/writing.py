"""index, delete and rebuild."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hvsm import indexer
from hvsm.cli.analyzing import ANALYSIS_PANEL, AnalysisOptions
from hvsm.cli.options import Reading, ReportFormat, ReportFormatOption, Target, json_object
from hvsm.cli.records import json_line
from hvsm.cli.terminal import counted, progress, say, some, warn
from hvsm.document import Document
from hvsm.errors import IndexExistsError, InputError
from hvsm.indexer.creation import check_same_choices, starting_model
from hvsm.stores import open_store
from hvsm.stores.connection import is_url

if TYPE_CHECKING:
    from hvsm.corpus import Skipped

_NAMED = 20


def _server_number(help: str) -> Any:
    return Option(metavar="N", help=help, rich_help_panel="Server")


def index(
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE...", help="Files, folders, - for stdin, or an index's URL."),
    ],
    target: Target,
    reading: Reading,
    analysis: AnalysisOptions,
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
    documents = _read(sources, target, reading, narrowing, skipped)
    store = open_store(target.index, target.connection, shards=shards, replicas=replicas)
    with closing(store):
        changes = None
        if not store.exists():
            try:
                changes = indexer.add(store, documents, progress, starting_model(**choices))
            except IndexExistsError:
                if not store.exists():  # Else another run created it while this one waited.
                    raise
        if changes is None:
            check_same_choices(store.read(lambda snapshot: snapshot.model), choices)
            changes = indexer.add(store, documents, progress)

    for one in skipped[:_NAMED]:
        warn(f"Passed over {one.name}: {one.reason}")
    if len(skipped) > _NAMED:
        warn(f"Passed over {len(skipped):,} in all; --format jsonl names every one.")
    if changes.without_terms:
        warn(
            f"No query can find {counted(len(changes.without_terms), 'document')} with no words "
            f"but stop words: {some(changes.without_terms)}"
        )
    if not changes.added + changes.replaced:
        warn("The sources hold no documents.")
    if format == "jsonl":
        json_line(asdict(changes) | {"skipped": skipped})
        return
    repeats = f", dropped {counted(changes.repeated, 'exact repeat')}" if changes.repeated else ""
    say(
        f"Added {counted(changes.added, 'document')}, replaced {changes.replaced:,}{repeats}; "
        f"{store.location} holds {changes.documents:,}."
    )


def _read(
    sources: list[str],
    target: Target,
    reading: Reading,
    narrowing: dict[str, Any] | None,
    skipped: "list[Skipped]",
) -> Iterator[Document]:
    from hvsm.corpus import read_documents

    if sum(map(is_url, sources)) > 1:
        from hvsm.stores.server.source import check_sources

        check_sources(sources)
    for source in sources:
        if is_url(source):
            from hvsm.stores.server import read_index

            yield from read_index(
                source,
                target.connection,
                destination=target.index,
                source_query=narrowing,
                **reading.columns,
                skip_bad_rows=reading.skip_bad_rows,
                on_skip=skipped.append,
            )
        else:
            yield from read_documents(source, **reading.keywords, on_skip=skipped.append)


def delete(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids, exactly as indexed.")],
    target: Target,
    format: ReportFormatOption = ReportFormat.table,
) -> None:
    """Delete documents by id. Ids that are not there are named, with exit status 1."""
    with target.open() as opened:
        changes = opened.delete(ids)
    if format == "jsonl":
        json_line(changes)
    else:
        say(f"Deleted {counted(changes.deleted, 'document')}; {changes.documents:,} remain.")
    if changes.missing:
        raise InputError(f"Not in the index: {some(changes.missing)}. Ids are matched exactly.")


def rebuild(target: Target, format: ReportFormatOption = ReportFormat.table) -> None:
    """Recount the statistics and compact the index. Results then equal a fresh build's."""
    with target.open() as opened:
        changes = opened.rebuild()
    if format == "jsonl":
        json_line(changes)
    else:
        say(f"Recounted {counted(changes.documents, 'document')}.")

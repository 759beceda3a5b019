"""search and similar."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hvsm.cli.options import (
    QueriesOption,
    RankingFormat,
    RankingFormatOption,
    Reading,
    Scope,
    Target,
    TextArgument,
    exactly_one,
)
from hvsm.cli.records import json_line
from hvsm.cli.results import HitPrinter
from hvsm.cli.terminal import note, warn
from hvsm.document import Document
from hvsm.index import SearchOptions, SimilarOptions
from hvsm.query.hits import Hits
from hvsm.space.scoring import DISTANCES

if TYPE_CHECKING:
    from hvsm.stores.server import ServerRequest

HitCount = Annotated[int, Option("-k", metavar="N", help="How many hits.")]
Offset = Annotated[int, Option(metavar="N", help="How many of the best hits to pass over.")]
Group = Annotated[bool, Option("--group", help="Keep only the best passage of each document.")]
Snippets = Annotated[
    bool | None,
    Option(help="Show a line of each hit. The default is yes, but for --queries in jsonl and csv."),
]
ShowRequest = Annotated[
    bool,
    Option(
        "--show-request",
        help="Print the request body, and do not run it.",
        rich_help_panel="Server",
    ),
]


def search(
    target: Target,
    scope: Scope,
    reading: Reading,
    text: TextArgument = None,
    queries: QueriesOption = None,
    k: HitCount = 10,
    offset: Offset = 0,
    plain: Annotated[
        bool, Option("--plain", help="Take quotes, minus signs and stars as text.")
    ] = False,
    expand: Annotated[bool, Option("--expand", help="Add feedback from the top hits.")] = False,
    group: Group = False,
    format: RankingFormatOption = RankingFormat.table,
    snippets: Snippets = None,
    show_request: ShowRequest = False,
) -> None:
    """Find the best documents for a few words.

    A query may hold "a phrase", an -excluded word and a prefix*.
    """
    exactly_one(TEXT=text, queries=queries)
    options: SearchOptions = {
        **scope.keywords,
        "offset": offset,
        "expand": expand,
        "plain": plain,
        "group": group,
    }
    show = HitPrinter(
        format, is_batch=text is None, is_distance=False, offset=offset, snippets=snippets
    )
    show.is_grouped = group
    with target.open() as index:
        show.has_passages = index.has_passages
        batches = reading.batches(text, queries)
        if show_request:
            show_requests(index.request("search", q.text, k, **options) for q in chain(*batches))
        else:
            _show_hits(batches, lambda texts: index.search_batch(texts, k, **options), show)


def similar(
    target: Target,
    scope: Scope,
    reading: Reading,
    text: TextArgument = None,
    queries: QueriesOption = None,
    id: Annotated[
        str | None, Option("--id", metavar="ID", help="A stored document, which is left out.")
    ] = None,
    k: HitCount = 10,
    offset: Offset = 0,
    measure: Annotated[
        str, Option(metavar="NAME", help="cosine, dot, or a distance: euclidean, cityblock.")
    ] = "cosine",
    group: Group = False,
    min_score: Annotated[
        float | None, Option(metavar="SCORE", help="Leave out the hits that score less.")
    ] = None,
    format: RankingFormatOption = RankingFormat.table,
    snippets: Snippets = None,
    show_request: ShowRequest = False,
) -> None:
    """Find the documents nearest to a whole document."""
    exactly_one(TEXT=text, queries=queries, id=id)
    options: SimilarOptions = {
        **scope.keywords,
        "offset": offset,
        "measure": measure.lower(),
        "min_score": min_score,
        "group": group,
    }
    show = HitPrinter(
        format,
        is_batch=queries is not None,
        is_distance=measure.lower() in DISTANCES,
        offset=offset,
        snippets=snippets,
    )
    show.is_grouped = group
    with target.open() as index:
        show.has_passages = index.has_passages
        if id is not None:
            if show_request:
                show_requests([index.request("similar", k=k, id=id, **options)])
            else:
                show(id, index.similar(id=id, k=k, **options))
            return
        batches = reading.batches(text, queries)
        if show_request:
            show_requests(index.request("similar", q.text, k, **options) for q in chain(*batches))
        else:
            _show_hits(batches, lambda texts: index.similar_batch(texts, k, **options), show)


def _show_hits(
    batches: Iterable[list[Document]],
    find: Callable[[list[str]], list[Hits]],
    show: HitPrinter,
) -> None:
    for batch in batches:
        for query, hits in zip(batch, find([query.text for query in batch]), strict=True):
            show(query.id, hits)


def show_requests(requests: Iterable["ServerRequest"]) -> None:
    for request in requests:
        note(f"POST /{request.index}/_search")
        if request.note:
            warn(request.note)
        json_line(request.body)

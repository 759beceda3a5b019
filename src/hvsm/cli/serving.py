"""serve."""

from functools import partial
from typing import Annotated

from typer import Option

from hvsm.cli.options import Target
from hvsm.compiled import core_count
from hvsm.index import Index
from hvsm.progress import silent

_USUAL_WORKERS = 4


def serve(
    target: Target,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, --key is needed.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="The port; 0 takes a free one.")] = 8000,
    write: Annotated[bool, Option("--write", help="Let callers add and delete documents.")] = False,
    key: Annotated[
        str | None,
        Option("--key", envvar="HVSM_SERVE_KEY", metavar="KEY", help="What callers must send."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A name by which callers reach the service. May be repeated."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="Another site whose pages may call (CORS). May be repeated."),
    ] = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="How many processes answer; by default one a core, up to 4."),
    ] = None,
) -> None:
    """Answer over HTTP, with a JSON API and a search page."""
    from hvsm import service

    access = service.Access(
        write=write, key=key, hosts=allow_host or (), origins=allow_origin or ()
    )
    if workers is None:
        workers = min(core_count(), _USUAL_WORKERS)
    service.serve(partial(_open, target), access, host, port, workers)


def _open(target: Target) -> Index:
    index = target.open()
    index.progress = silent  # A caller's progress is not for this terminal.
    return index

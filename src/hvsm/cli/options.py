"""Options that several commands share, declared once.

A command's parameter whose type is one of the dataclasses here stands for all of its fields.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import orjson
from typer import Argument, Option

from hvsm.cli.terminal import progress, warn
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.index import Index, QueryOptions
from hvsm.stores import Connection

if TYPE_CHECKING:
    from hvsm.corpus import Skipped, SourceRow

_SERVER, FILES_PANEL = "Server", "Reading files"
_QUERIES_AT_ONCE = 8192
_TEXTS = frozenset({"text", "id", "ids", "label", "where"})  # Parameters that are no paths.


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


class RankingFormat(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"
    trec = "trec"


class ReportFormat(StrEnum):
    table = "table"
    jsonl = "jsonl"


def _format_option(choices: type[StrEnum]) -> Any:
    help = f"How to print the result: {', '.join(choices)}."
    return Option("--format", "-f", case_sensitive=False, metavar="NAME", help=help)


FormatOption = Annotated[Format, _format_option(Format)]
RankingFormatOption = Annotated[RankingFormat, _format_option(RankingFormat)]
ReportFormatOption = Annotated[ReportFormat, _format_option(ReportFormat)]
TextArgument = Annotated[str | None, Argument(metavar="TEXT", help="One query, as plain text.")]
QueriesOption = Annotated[
    str | None, Option(metavar="FILE", help="Many queries, read like a source; - is stdin.")
]
AlphaOption = Annotated[
    str | None,
    Option(
        metavar="WEIGHTS",
        help="The weight of each dimension, as noun=0.9,verb=0.8 (the rest get 0), or a preset: "
        "equal, paper, vocabulary.",
    ),
]
WhereOption = Annotated[
    list[str] | None,
    Option(
        metavar="FIELD=VALUE",
        help="Only documents with this metadata or label; also != < <= > >= and "
        '"FIELD in (A, B)". May be repeated.',
    ),
]


def _server_option(variable: str, help: str, metavar: str) -> Any:
    return Option(envvar=variable, help=help, metavar=metavar, rich_help_panel=_SERVER)


def _file_option(name: str, help: str, metavar: str = "NAME") -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel=FILES_PANEL)


@dataclass(frozen=True, repr=False)
class Target:
    """Where the index is, and how to get in."""

    index: Annotated[
        str,
        Option(
            "--index",
            "-i",
            envvar="HVSM_INDEX",
            metavar="LOCATION",
            help="A folder, or the URL of an index on Elasticsearch or OpenSearch.",
        ),
    ] = "index.hvsm"
    api_key: Annotated[str | None, _server_option("HVSM_API_KEY", "An API key.", "KEY")] = None
    username: Annotated[str | None, _server_option("HVSM_USERNAME", "A user.", "NAME")] = None
    password: Annotated[str | None, _server_option("HVSM_PASSWORD", "Its password.", "TEXT")] = None
    ca_file: Annotated[
        str | None, _server_option("HVSM_CA_FILE", "The certificate authority to trust.", "FILE")
    ] = None
    cloud_id: Annotated[
        str | None, _server_option("HVSM_CLOUD_ID", "An Elastic Cloud ID; -i is then a name.", "ID")
    ] = None

    @property
    def connection(self) -> Connection:
        return Connection(**self.credentials)

    @property
    def credentials(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "index"}

    def open(self, *, damaged_ok: bool = False) -> Index:
        return Index.open(self.index, damaged_ok=damaged_ok, progress=progress, **self.credentials)


@dataclass(frozen=True)
class Reading:
    """How to read sources and query files."""

    id_column: Annotated[str | None, _file_option("--id-column", "The column of ids.")] = None
    text_columns: Annotated[
        list[str] | None, _file_option("--text-column", "The column of text; repeat to join some.")
    ] = None
    label_column: Annotated[str | None, _file_option("--label-column", "The column of labels.")] = (
        None
    )
    label_separator: Annotated[
        str | None, _file_option("--label-separator", "What parts the labels in a cell.", "TEXT")
    ] = None
    input_format: Annotated[
        str | None, _file_option("--input-format", "The format, where the name does not tell.")
    ] = None
    encoding: Annotated[
        str | None, _file_option("--encoding", "The text encoding; detected if left out.")
    ] = None
    skip_bad_rows: Annotated[
        bool,
        Option("--skip-bad-rows", help="Name broken rows and go on.", rich_help_panel=FILES_PANEL),
    ] = False

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "id_column": self.id_column,
            "text_columns": self.text_columns or (),
            "label_column": self.label_column,
            "label_separator": self.label_separator,
        }

    @property
    def keywords(self) -> dict[str, Any]:
        """For `read_documents` and `read_queries`."""
        return asdict(self) | self.columns

    def rows(self, source: str) -> "Iterator[SourceRow]":
        from hvsm.corpus import read_rows

        return read_rows(source, **self.keywords, on_skip=_warn_of)

    def queries(self, source: str) -> Iterator[Document]:
        from hvsm.corpus import read_queries

        return read_queries(source, **self.keywords, on_skip=_warn_of)

    def batches(self, text: str | None, source: str | None) -> Iterator[list[Document]]:
        """The query TEXT, whose id is 1, or those of --queries in parts that fit in memory."""
        if source is None:
            yield [Document(id="1", text=text or "")]
            return
        queries, is_empty = self.queries(source), True
        while batch := list(islice(queries, _QUERIES_AT_ONCE)):
            is_empty = False
            yield batch
        if is_empty:
            warn(f"{'stdin' if source == '-' else source} holds no queries.")


def _warn_of(skipped: "Skipped") -> None:
    warn(f"Passed over {skipped}")


@dataclass(frozen=True)
class Scope:
    """What search, similar and classify have in common."""

    where: WhereOption = None
    filter: Annotated[
        str | None,
        Option(metavar="JSON", help="A filter in query DSL.", rich_help_panel=_SERVER),
    ] = None
    alpha: AlphaOption = None
    explain: Annotated[
        bool, Option("--explain", help="Split each score by dimension and by term.")
    ] = False

    @property
    def keywords(self) -> QueryOptions:
        return {
            "where": self.where,
            "filter": json_object("--filter", self.filter),
            "alpha": self.alpha,
            "explain": self.explain,
        }


def json_object(what: str, text: str | None) -> dict[str, Any] | None:
    if text is None:
        return None
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{what} is not JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a JSON object, in braces.")
    return value


def exactly_one(**given: object) -> None:
    """Keywords are option names, or TEXT for the argument."""
    if sum(value is not None for value in given.values()) != 1:
        *names, last = (name if name.isupper() else f"--{name}" for name in given)
        raise InputError(f"Give exactly one of {', '.join(names)} and {last}.")


def _as_text(value: Any) -> Any:
    """What the locale could not decode is taken for UTF-8."""
    if not isinstance(value, str):
        return value and list(map(_as_text, value))
    try:
        return value.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise InputError(f"{value!r:.80} is not valid UTF-8; set the terminal to UTF-8.") from None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with each dataclass parameter spread into its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    spread = [parameter for name, parameter in own.items() if name not in groups]
    spread += [parameter for group in fields.values() for parameter in group.values()]

    @wraps(command)
    def call(**values: Any) -> None:
        values |= {name: _as_text(values[name]) for name in _TEXTS & values.keys()}
        built = {
            name: group(**{field: values.pop(field) for field in fields[name]})
            for name, group in groups.items()
        }
        command(**built, **values)

    keyword_only = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in spread]
    call.__dict__["__signature__"] = inspect.Signature(keyword_only)
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    return call

"""Any index on a server as a source of documents. It is only read."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, groupby
from typing import Any
from urllib.parse import quote

import orjson
from xxhash import xxh3_64_hexdigest

from hvsm.corpus import Skipped, Source, source_from_records
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.joining import joined
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.stores.connection import Connection, is_url
from hvsm.stores.server.address import Access, Address
from hvsm.stores.server.catalog import is_generation_name
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.layout import OwnLayout
from hvsm.stores.server.searching import pages, search

_VARIABLES = "HVSM_SOURCE_"


def read_index(
    url: str,
    connection: Connection | None = None,
    *,
    destination: str | None = None,
    source_query: Mapping[str, Any] | None = None,
    id_column: str | None = None,
    text_columns: Sequence[str] = (),
    label_column: str | None = None,
    label_separator: str | None = None,
    skip_bad_rows: bool = False,
    on_skip: Callable[[Skipped], None] | None = None,
) -> Source:
    """The documents that match `source_query`, as of one point in time.

    The source gets the credentials in its URL, in `connection`, or in the HVSM_SOURCE_ variables.
    With `destination`, the location being indexed, `connection` and the HVSM_ variables belong to
    that, and a source gets them only if it is on the same server. With neither argument, the
    destination is HVSM_INDEX.
    """
    if source_query is not None and not isinstance(source_query, Mapping):
        raise InputError('The source query must be one query DSL object, such as {"term": {...}}.')
    if connection is None:
        destination = destination or os.environ.get("HVSM_INDEX")
    client = _client(url, connection or Connection(), destination)
    # What another query leaves out has not vanished, so each query is a source of its own.
    query = orjson.dumps(dict(source_query or {}), option=orjson.OPT_SORT_KEYS)
    return source_from_records(
        f"{client.address} (query {xxh3_64_hexdigest(query)})"
        if source_query
        else str(client.address),
        _records(client, dict(source_query or {"match_all": {}})),
        id_column=id_column or "_id",
        text_columns=text_columns,
        label_column=label_column,
        label_separator=label_separator,
        skip_bad_rows=skip_bad_rows,
        on_skip=on_skip,
    )


def check_sources(sources: Iterable[str]) -> None:
    """Refuse to hand the one set of HVSM_SOURCE_ credentials to several servers."""
    addresses = [Address.of(source) for source in sources if is_url(source)]
    servers = {
        address.server
        for address in addresses
        if not all(address.login or [None])
        and Access.of(address, Connection(), _VARIABLES).authorization
    }
    if len(servers) > 1:
        raise InputError(
            "The HVSM_SOURCE_ credentials are for one server, and the sources are on "
            f"{' and '.join(sorted(servers))}. Index from one server at a time."
        )


def _client(url: str, connection: Connection, destination: str | None) -> Client:
    if destination is None and connection.client is not None:
        return Client.to(url, connection)
    address = Address.of(url)
    own = Access.of(address, connection if destination is None else Connection(), _VARIABLES)
    if connection.client is not None:
        return Client.with_access(address, own)
    if destination is None or not connection.is_server(destination):
        # A CA is no secret, and a folder has no use for one.
        ca_file = own.ca_file or connection.ca_file or os.environ.get("HVSM_CA_FILE")
        own = replace(own, ca_file=os.fspath(ca_file) if ca_file else None)
    elif Address.of(destination, connection.cloud_id_for(destination)).server == address.server:
        shared = Access.of(address, connection, "HVSM_")
        own = replace(own if own.authorization else shared, ca_file=own.ca_file or shared.ca_file)
    return Client.with_access(address, own)


def _records(client: Client, query: dict[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    address, index = client.address, quote(client.address.name, safe="*,")
    with closing(client):
        try:
            # This also tells the engine, and fails on a pattern that matches no index.
            search(client, f"/{index}/_count?allow_no_indices=false", {"query": query})
        except RefusedError as error:
            if "index_not_found" in error.detail:
                raise InputError(f"{address}: no such index; check its name.") from None
            if error.status == 400:
                raise InputError(f"The source query was refused; mend it. {error}") from None
            if error.status == 401:
                raise InputError(
                    f"{address.server} asks for other credentials. Set HVSM_SOURCE_API_KEY, or "
                    "HVSM_SOURCE_USERNAME and HVSM_SOURCE_PASSWORD."
                ) from None
            raise
        hits = chain.from_iterable(pages(client, index, {"query": query}))
        for is_own, run in groupby(hits, lambda hit: is_generation_name(hit["_index"])):
            if is_own:
                for document in joined(map(OwnLayout.document, run)):
                    yield f"{address}, document {document.id!r}", _columns(document)
                continue
            for hit in run:
                origin = f"{address.server}/{hit['_index']}, document {hit['_id']!r}"
                yield origin, {"_id": hit["_id"], **_owners_fields(hit.get("_source", {}))}


def _owners_fields(source: Json) -> Json:
    """Without the derived fields, which an attached index holds as a list of one object."""
    match source.get(fields.DERIVED):
        case [{fields.DIGEST: _}]:
            return {name: value for name, value in source.items() if name != fields.DERIVED}
    return source


def _columns(document: Document) -> Json:
    labels = list(document.labels)
    return {
        "_id": document.id,
        "text": document.text,
        "labels": labels,
        "metadata": document.metadata,
    }

"""Any index on a server as a source of documents. It is only read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import orjson

from hvsm.corpus import Skipped, documents_from_records
from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.stores.locating import Connection, cloud_id_for, is_url
from hvsm.stores.server.address import Access, Address
from hvsm.stores.server.catalog import is_generation_name
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.searching import pages, search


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
) -> Iterator[Document]:
    """The documents that match `source_query`, as of one point in time.

    `connection` and the HVSM_ variables belong to `destination`, the location being indexed. If
    that is another server, the source gets only the credentials in its URL or in
    HVSM_SOURCE_API_KEY, HVSM_SOURCE_USERNAME and HVSM_SOURCE_PASSWORD.
    """
    if source_query is not None and not isinstance(source_query, Mapping):
        raise InputError('The source query must be one query DSL object, such as {"term": {...}}.')
    address = Address.of(url)
    client = Client(address, _access(address, connection or Connection(), destination))
    return documents_from_records(
        _records(client, dict(source_query or {"match_all": {}})),
        id_column=id_column or "_id",
        text_columns=text_columns,
        label_column=label_column,
        label_separator=label_separator,
        skip_bad_rows=skip_bad_rows,
        on_skip=on_skip,
    )


def _access(address: Address, connection: Connection, destination: str | None) -> Access:
    destination = destination or "-"
    cloud_id = cloud_id_for(destination, connection)
    is_folder = not (cloud_id or is_url(destination))
    is_shared = is_folder or Address.of(destination, cloud_id).server == address.server
    own = Access.of(address, Connection(), "HVSM_SOURCE_")
    if is_shared:
        shared = Access.of(address, connection, "HVSM_")
        chosen = own if own.authorization else shared
        return replace(chosen, ca_file=own.ca_file or shared.ca_file)
    return own


def _records(client: Client, query: dict[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    address, index = client.address, quote(client.address.name, safe="*,")
    with closing(client):
        try:
            # This also tells the engine, and fails on a pattern that matches no index.
            search(client, f"/{index}/_count?allow_no_indices=false", {"query": query})
        except RefusedError as error:
            if error.status == 404:
                raise InputError(f"{address}: no such index; check its name.") from None
            if error.status == 400:
                raise InputError(f"The source query was refused; mend it. {error}") from None
            if error.status == 401:
                raise InputError(
                    f"{address.server} asks for other credentials. Set HVSM_SOURCE_API_KEY, or "
                    "HVSM_SOURCE_USERNAME and HVSM_SOURCE_PASSWORD."
                ) from None
            raise
        for hits in pages(client, index, {"query": query}):
            for hit in hits:
                origin = f"{address.server}/{hit['_index']}, document {hit['_id']!r}"
                yield origin, {"_id": hit["_id"], **_columns(hit)}


def _columns(hit: Json) -> Json:
    source: Json = hit.get("_source", {})
    if is_generation_name(hit["_index"]):
        metadata = orjson.loads(source[fields.METADATA])
        return {"text": source[fields.TEXT], "labels": source[fields.LABELS], "metadata": metadata}
    return source

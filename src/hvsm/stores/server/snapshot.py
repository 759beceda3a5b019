"""One generation and its model. Appends show as they are committed; a new model never does."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from hvsm.arrays import Integers
from hvsm.bundle import damaged
from hvsm.errors import StorageError
from hvsm.mappings.schema import Json, metadata_fields
from hvsm.model import Queries
from hvsm.stores.protocol import FORMAT_VERSION, Needs, Ranking, Selection, Table
from hvsm.stores.server.catalog import Catalog, Generation
from hvsm.stores.server.clauses import Clauses, ServerRequest, filters_of
from hvsm.stores.server.client import RefusedError
from hvsm.stores.server.encoding import dense_width
from hvsm.stores.server.models import Models
from hvsm.stores.server.ranking import Ranker, Vectors
from hvsm.stores.server.refusals import explained, forbids_scripts
from hvsm.stores.server.searching import pages, search
from hvsm.stores.server.table import ServerTable, look_up, wanted

# While the selected documents' vectors hold this many numbers, a script reads them all.
DENSE_SCAN_VALUES = 10_000_000


class ServerSnapshot:
    def __init__(self, catalog: Catalog, generation: Generation) -> None:
        self.generation, self._catalog, self._client = generation, catalog, catalog.client
        self._models = Models(catalog)
        self.model = self._models.load(generation.name)
        self.confirmed_at = 0.0  # The generation still existed at this time.
        self._runs_scripts: bool | None = None

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        started = time.monotonic()
        clauses = Clauses(self.generation, self.model, queries, selection)
        ranking = Ranker(self._client, clauses, self._vectors(clauses)).rank(k, needs)
        if len(ranking.rows):
            self.confirmed_at = started
        return ranking

    def request(
        self, queries: Queries, query: int, k: int, selection: Selection, offset: int = 0
    ) -> ServerRequest:
        """The search behind one query, for curl, Kibana or a query of your own."""
        clauses = Clauses(self.generation, self.model, queries, selection)
        reads_vectors = self._vectors(clauses) is Vectors.ALWAYS
        return clauses.request(query, k, offset, reads_vectors=reads_vectors)

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        found = look_up(self._client, self.generation.name, ids, wanted(self.model, needs))
        rows = {id_: row for row, id_ in enumerate(found)}
        return np.array([rows.get(id_, -1) for id_ in ids], np.int64), self._table(found.values())

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        body = wanted(self.model, needs) | {"query": {"bool": filters_of(selection)}}
        if body.pop("stored_fields", None):
            body["_source"] = False  # Paging needs each hit's _id.
        try:
            for hits in pages(self._client, self.generation.name, body):
                yield np.arange(len(hits)), self._table(hits)
        except RefusedError as error:
            if self.is_current():
                raise explained(error, selection) from None
            raise StorageError(
                f"{self._client.address} was rebuilt or dropped while it was being read; run the "
                "command again."
            ) from None

    def is_current(self) -> bool:
        current = self._catalog.find()
        return current is not None and current.name == self.generation.name

    def mapping(self) -> Json:
        name = self.generation.name
        mapping: Json = self._client.request("GET", f"/{name}/_mapping")[name]["mappings"]
        return mapping

    def fields(self) -> set[str]:
        return metadata_fields(self.mapping())

    def count(self, selection: Selection | None = None) -> int:
        body = {"query": {"bool": filters_of(selection or Selection())}}
        return int(search(self._client, f"/{self.generation.name}/_count", body)["count"])

    def churn(self) -> int:
        return self._models.churn(self.generation.name)

    def describe(self) -> dict[str, Any]:
        name = self.generation.name
        facts = {
            "documents": self.count(),
            "churn": self.churn(),
            "store": self.generation.engine,
            "format": FORMAT_VERSION,
            "generation": name,
        }
        # The size takes the monitor privilege, and Serverless does not tell it.
        path = f"/{name},{self._catalog.companion}/_stats/store"
        if statistics := self._client.request("GET", path, none_on=[403, 410]):
            facts["bytes"] = statistics["_all"]["primaries"]["store"]["size_in_bytes"]
        return facts

    def check(self) -> None:
        """The model's checksums, and that every document can be read. Lucene checks its files."""
        self._models.verify(self.generation.name)
        try:
            for rows, table in self.scan(Selection(), Needs.DOCUMENTS | Needs.COUNTS):
                table.counts(rows)
                for row in rows.tolist():
                    table.document(row)
        except (KeyError, IndexError, TypeError, ValueError):
            raise damaged(
                self.generation.name, "holds a document that hvsm did not write"
            ) from None

    def _vectors(self, clauses: Clauses) -> Vectors:
        if not clauses.dense_dimensions or not self._has_scripts():
            return Vectors.NEVER
        try:
            vectors = self.count(clauses.selection) * len(clauses.dense_dimensions)
        except RefusedError as error:
            raise explained(error, clauses.selection) from None
        is_small = vectors * dense_width(self.model) <= DENSE_SCAN_VALUES
        return Vectors.ALWAYS if is_small else Vectors.IF_SHORT

    def _has_scripts(self) -> bool:
        if self._runs_scripts is None:
            probe = {
                "script_score": {"query": {"ids": {"values": ["-"]}}, "script": {"source": "1"}}
            }
            try:
                search(self._client, f"/{self.generation.name}/_count", {"query": probe})
                self._runs_scripts = True
            except RefusedError as error:
                if not forbids_scripts(error):
                    raise
                self._runs_scripts = False
        return self._runs_scripts

    def _table(self, hits: Iterable[Json]) -> ServerTable:
        return ServerTable(self._client, self.generation.name, self.model, list(hits))

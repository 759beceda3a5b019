"""An index under one revision of its model. Documents show as they are written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Integers, Keys
from hvsm.errors import DamagedIndexError, StorageError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json, has_knn
from hvsm.mappings.scoring import any_of
from hvsm.model import Queries
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import FORMAT_VERSION, Answer, Needs, Ranking, Selection, Table
from hvsm.stores.server.bulk import named
from hvsm.stores.server.candidates import Pool
from hvsm.stores.server.clauses import Clauses, ServerRequest, term_fields
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.encoding import features_of
from hvsm.stores.server.layout import Layout
from hvsm.stores.server.ranking import Ranker
from hvsm.stores.server.reading import Reader, ServerTable
from hvsm.stores.server.refusals import explained, has_too_many_clauses
from hvsm.stores.server.revisions import Revisions
from hvsm.stores.server.searching import search

_FEWEST_TERMS = 15
_POOLS = 3
_BUCKETS = 10_000
_REVISION = fields.path(fields.REVISION)


class ServerSnapshot:
    def __init__(self, client: Client, layout: Layout, revisions: Revisions) -> None:
        self.client, self.layout, self.revisions = client, layout, revisions
        self.revision = revisions.load()
        self.model, self.reader = self.revision.model, Reader(client, layout, self.revision)
        self.identity = layout.index, revisions.owner, self.revision.number
        self._pools: dict[Scoring, Pool] = {}
        self._facts: dict[str, Any] = {}

    def is_current(self) -> bool:
        """Every job starts with this, so what was learned of the documents is forgotten here."""
        self._facts = {}
        return self.revisions.number() == self.revision.number

    def rank(self, queries: Queries, k: int, selection: Selection, needs: Needs) -> Ranking:
        clauses = self._clauses(queries, selection, is_brief=True)
        pool = partial(self._pool, queries.scoring)
        while True:
            try:
                return Ranker(self.reader, clauses, pool, lambda: self.has_knn, k, needs).rank()
            except RefusedError as error:
                if not has_too_many_clauses(error) or clauses.max_terms <= _FEWEST_TERMS:
                    raise explained(error, selection) from None
                clauses.max_terms //= 2

    def request(
        self, queries: Queries, query: int, k: int, selection: Selection, offset: int = 0
    ) -> ServerRequest:
        """The search behind one query, for curl, Kibana or a query of your own."""
        clauses = self._clauses(queries, selection, is_brief=False)
        return clauses.request(self.layout.name, query, k, offset, not self.revision.postings_since)

    def fetch(self, ids: Sequence[str], needs: Needs) -> tuple[Integers, Table]:
        found = self.reader.look_up(ids, needs)
        rows = {id_: row for row, id_ in enumerate(found)}
        table = ServerTable.of(self.reader, list(found.values()), needs)
        return np.array([rows.get(id_, -1) for id_ in ids], np.int64), table

    def scan(self, selection: Selection, needs: Needs) -> Iterator[tuple[Integers, Table]]:
        try:
            yield from self.reader.scan({"bool": self.reader.filters(selection)}, needs)
        except RefusedError as error:
            if self.revisions.number() is not None:
                raise explained(error, selection) from None
            raise StorageError(
                f"{self.client.address} was rebuilt or dropped while it was being read; run the "
                "command again."
            ) from None

    def words(self) -> Sequence[WordList]:
        # A document that was written during the last recount may have been missed by it.
        recent = {"range": {_REVISION: {"gte": self.revision.stamp() - 1}}}
        new = self._once("words", lambda: WordList.of(self._values(fields.NEW_WORDS, recent)))
        return [self.revision.words, new]

    def holders(self, keys: Keys, texts: Sequence[str]) -> Integers:
        paths = map(term_fields(self.model).__getitem__, dimension_of(keys).tolist())
        terms = zip(paths, features_of(keys, self.model.analyzer.names(texts, keys)), strict=True)
        queries = (any_of(self.engine, [(path, feature, 1.0, 1.0)]) for path, feature in terms)
        return np.array(self.reader.counts_matching(queries), np.int64)

    def labels(self) -> dict[str, int]:
        labels = self._once("labels", lambda: self._values(fields.LABELS, {"match_all": {}}))
        return dict(sorted(labels.items()))

    def fields(self) -> set[str]:
        return self._once("fields", self.layout.fields)

    def mapping(self) -> Json:
        return self.layout.mapping()

    @property
    def engine(self) -> str:
        assert self.client.engine  # The model has come from it.
        return self.client.engine

    @cached_property
    def has_knn(self) -> bool:
        return has_knn(self.mapping())

    def count(self, selection: Selection | None = None) -> int:
        query = {"bool": self.reader.filters(selection or Selection())}
        return self.reader.counts_matching([query])[0]

    def churn(self) -> int:
        return census(self.reader)[1]

    def describe(self) -> dict[str, Any]:
        documents, churn, _ = census(self.reader)
        facts = {"documents": documents, "churn": churn, "store": self.engine}
        return facts | {"format": FORMAT_VERSION}

    def check(self) -> None:
        """The model's checksums, and that every document can be found. Lucene checks its files."""
        self.revisions.verify()
        changed = [
            id_
            for rows, table in self.reader.scan({"match_all": {}}, Needs.DOCUMENTS | Needs.COUNTS)
            for id_ in table.ids(rows[~table.are_derived(rows)])
        ]
        if changed:
            raise DamagedIndexError(
                f"Another program has written {named(changed)} in {self.client.address}, so "
                "searches miss them. Mend that with hvsm rebuild."
            )

    def _once(self, name: str, ask: Callable[[], Answer]) -> Answer:
        facts = self._facts  # An answer must not outlive the job during which it was asked for.
        if name not in facts:
            facts[name] = ask()
        answer: Answer = facts[name]
        return answer

    def _clauses(self, queries: Queries, selection: Selection, *, is_brief: bool) -> Clauses:
        filters = self.reader.filters(selection)
        return Clauses(self.engine, self.model, queries, filters, is_brief=is_brief)

    def _pool(self, scoring: Scoring) -> Pool:
        pool = self._pools.get(scoring)
        if pool is None or pool.is_full:
            pool = Pool(self.model, scoring)
            others = [pair for pair in self._pools.items() if pair[0] is not scoring]
            self._pools = dict([*others[1 - _POOLS :], (scoring, pool)])
        return pool

    def _values(self, field: str, query: Json) -> dict[str, int]:
        """How many of the matching documents have each value of a derived keyword field."""
        sources = [{"value": {"terms": {"field": fields.path(field)}}}]
        composite: Json = {"size": _BUCKETS, "sources": sources}
        body = {"query": query, "size": 0, "aggs": {"values": {"composite": composite}}}
        values: dict[str, int] = {}
        while True:
            reply = search(self.client, f"/{self.layout.index}/_search", body)
            found = reply["aggregations"]["values"]
            for bucket in found["buckets"]:
                value = bucket["key"]["value"].removeprefix(fields.KEYWORD_PREFIX)
                values[value] = bucket["doc_count"]
            if len(found["buckets"]) < _BUCKETS:
                return values
            composite["after"] = found["after_key"]


def census(reader: Reader, others: Iterable[Json] = ()) -> tuple[int, int, list[int]]:
    """The documents, the churn, and how many match each other query; in one request.

    The churn is the documents written since the last recount or, if more, those that have gone.
    The index itself shows both, so writers need no counter to agree on.
    """
    revision = reader.revision
    uncounted = {"range": {_REVISION: {"gt": revision.stamp()}}}
    queries: Iterable[Json] = chain([{"match_all": {}}, uncounted], others)
    documents, written, *counts = reader.counts_matching(queries)
    gone = max(revision.model.summary.documents - (documents - written), 0)
    return documents, max(written, gone), counts

"""A found document. What is costly to know about it is worked out when it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from hvsm.document import Document
from hvsm.model import Model, Queries
from hvsm.query.explanation import Explanation, explain
from hvsm.query.snippets import snippet
from hvsm.stores.protocol import Ranking, Table


@dataclass(slots=True)
class _Source:
    """Where the hits of a batch of queries came from."""

    model: Model
    table: Table
    queries: Queries


class Hit:
    """`score` is a similarity, or a distance where that was asked for."""

    __slots__ = ("_query", "_row", "_source", "explanation", "id", "score")

    def __init__(self, id: str, score: float, source: _Source, query: int, row: int) -> None:
        self.id, self.score = id, score
        self._source, self._query, self._row = source, query, row
        self.explanation: Explanation | None = None

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.6g})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hit) and (self.id, self.score) == (other.id, other.score)

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    @property
    def document(self) -> Document:
        return self._source.table.document(self._row)

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def labels(self) -> tuple[str, ...]:
        return self._source.table.labels(np.array([self._row]))[0]

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self.document.metadata

    @property
    def snippet(self) -> str:
        """A line of the text, where the query's heaviest words are thickest."""
        source = self._source
        return snippet(source.model.analyzer, self.text, source.queries, self._query)


def hits_of(
    model: Model, queries: Queries, texts: list[str], ranking: Ranking, *, explained: bool
) -> list[list[Hit]]:
    """Each query's hits. Explaining needs the table's documents and counts."""
    source = _Source(model, ranking.table, queries)
    ids, scores = ranking.table.ids(ranking.rows), ranking.scores.tolist()
    rows = ranking.rows.tolist()
    found = [
        list(map(Hit, ids[a:b], scores[a:b], repeat(source), repeat(query), rows[a:b]))
        for query, (a, b) in enumerate(pairwise(ranking.bounds.tolist()))
    ]
    if explained:
        for query, hits in enumerate(found):
            own = ranking.rows[ranking.bounds[query] : ranking.bounds[query + 1]]
            explanations = explain(model, queries, query, texts[query], ranking.table, own)
            for hit, explanation in zip(hits, explanations, strict=True):
                hit.explanation, hit.score = explanation, sum(explanation.dimensions.values())
    return found

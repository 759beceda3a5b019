"""A found document. What is costly to know about it is worked out when it is asked for."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from hvsm.document import Document
from hvsm.model import Model, Queries, weigh
from hvsm.query.explanation import Explanation, explain
from hvsm.query.snippets import snippet
from hvsm.stores.protocol import Ranking


@dataclass(slots=True)
class _Source:
    """Where the hits of a batch of queries came from."""

    model: Model
    queries: Queries | None
    texts: list[str]
    ranking: Ranking
    explanations: list[Explanation]


class Hit:
    """`score` is a similarity, or a distance where that was asked for."""

    # There is no __init__: calling one ten times would cost as much as a short query's ranking.
    __slots__ = ("_place", "_source", "id", "score")
    id: str
    score: float
    _source: _Source
    _place: int

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.6g})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hit) and (self.id, self.score) == (other.id, other.score)

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    @property
    def document(self) -> Document:
        ranking = self._source.ranking
        return ranking.table.document(int(ranking.rows[self._place]))

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def labels(self) -> tuple[str, ...]:
        ranking = self._source.ranking
        return ranking.table.labels(ranking.rows[self._place : self._place + 1])[0]

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self.document.metadata

    @property
    def snippet(self) -> str:
        """A line of the text, where the query's heaviest words are thickest."""
        source, model = self._source, self._source.model
        if source.queries is None:
            source.queries = weigh(
                model, model.analyzer.count(source.texts), model.scoring("search")
            )
        query = int(source.ranking.bounds.searchsorted(self._place, "right")) - 1
        return snippet(model.analyzer, self.text, source.queries, query)

    @property
    def explanation(self) -> Explanation | None:
        """The parts of the score, where `explain` was asked for."""
        explanations = self._source.explanations
        return explanations[self._place] if explanations else None


def hits_of(
    model: Model, queries: Queries | None, texts: list[str], ranking: Ranking, *, explained: bool
) -> list[list[Hit]]:
    """Each query's hits. Explaining needs the table's documents and counts.

    Without `queries`, the texts were plain searches.
    """
    source, spans = _Source(model, queries, texts, ranking, []), pairwise(ranking.bounds.tolist())
    scores = ranking.scores.tolist()
    if explained and queries is not None:
        for query, text in enumerate(texts):
            own = ranking.rows[ranking.bounds[query] : ranking.bounds[query + 1]]
            source.explanations += explain(model, queries, query, text, ranking.table, own)
        scores = [sum(explanation.dimensions.values()) for explanation in source.explanations]
    hits = []
    for place, id_ in enumerate(ranking.table.ids(ranking.rows)):
        hit = Hit()
        hit.id, hit.score = id_, scores[place]
        hit._source, hit._place = source, place
        hits.append(hit)
    return [hits[first:end] for first, end in spans]

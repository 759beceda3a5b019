"""Found documents. A batch's results stay in arrays, and a `Hit` is made when it is looked at.

Results read their documents from the store's files while the store has those open. When it lets
go of them, each result that is still alive copies its own documents, and so holds nothing else.
"""

from collections import UserList
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from weakref import ReferenceType, ref

import numpy as np
import orjson

from hvsm.analysis import Analysis
from hvsm.arrays import Array, Floats, Integers
from hvsm.document import Document
from hvsm.model import Model, Queries
from hvsm.model.model import shared_analyzer
from hvsm.query.explanation import Explanation
from hvsm.query.interpretation import Remark
from hvsm.query.snippets import Marks, Span
from hvsm.stores.protocol import Ranking, Table

_MARKED_HITS, _MARKED_CHARACTERS = 16, 100_000
PASSAGE_FIELDS = ("parent", "start", "end", "heading", "page")


@dataclass(slots=True, weakref_slot=True, eq=False)
class _Found:
    """The hits of some queries. `documents` is a table, or the hits' own copies."""

    analysis: Analysis
    queries: Queries
    bounds: list[int]
    ids: list[str]
    scores: Floats
    rows: Integers
    documents: Table | list[Document]
    explanations: list[Explanation]
    remarks: Mapping[int, Remark]
    members: list[ReferenceType["Hits"]] = field(default_factory=list)
    last_marks: tuple[int, Marks] | None = None
    recent: dict[int, Document] = field(default_factory=dict)

    def document(self, place: int) -> Document:
        """The last few are kept, since a hit's snippet, labels and metadata each need it."""
        documents, recent = self.documents, self.recent
        if isinstance(documents, list):
            return documents[place]
        document = recent.get(place)
        if document is None:
            if len(recent) >= _MARKED_HITS:
                recent.clear()
            document = recent[place] = documents.document(self.rows.item(place))
        return document

    def marks(self, query: int, place: int) -> tuple[Marks, int]:
        """The marks of a hit and of the next few, which cost little more, and its row in them."""
        last = self.last_marks
        if last is None or not 0 <= place - last[0] < len(last[1]):
            texts, size = [], 0
            for own in range(place, min(place + _MARKED_HITS, self.bounds[query + 1])):
                texts.append(self.document(own).text)
                if (size := size + len(texts[-1])) > _MARKED_CHARACTERS:
                    break
            analyzer = shared_analyzer(orjson.dumps(self.analysis))
            last = self.last_marks = place, Marks.of(analyzer, texts, self.queries, query)
        return last[1], place - last[0]

    def labels(self, place: int) -> tuple[str, ...]:
        if isinstance(self.documents, list):
            return tuple(self.documents[place].labels)
        return self.documents.labels(self.rows[place : place + 1])[0]

    def part(
        self, query: int, first: int, end: int, copies: dict[int, Document] | None = None
    ) -> "_Found":
        """Some hits of one query, which stand alone. Parts share the `copies`, kept by row."""
        copies, rows = {} if copies is None else copies, self.rows[first:end].tolist()
        for place, row in enumerate(rows, first):
            if row not in copies:
                copies[row] = self.document(place)
        return _Found(
            self.analysis,
            replace(self.queries.take(np.array([query])), texts=()),
            [0, end - first],
            self.ids[first:end],
            self.scores[first:end].copy(),
            self.rows[first:end].copy(),
            [copies[row] for row in rows],
            self.explanations[first:end],
            {0: self.remarks[query]} if query in self.remarks else {},
        )

    def detach(self, copies: dict[int, Document]) -> None:
        for member in self.members:
            if (hits := member()) is not None:
                hits.detach(copies)


class Hit:
    """`score` is a similarity, or a distance where that was asked for."""

    # There is no __init__: calling one ten times would cost as much as a short query's ranking.
    __slots__ = ("_hits", "_rank", "id", "score")
    id: str
    score: float
    _hits: "Hits"
    _rank: int

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.6g})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hit) and (self.id, self.score) == (other.id, other.score)

    def __hash__(self) -> int:
        return hash((self.id, self.score))

    def __reduce__(self) -> tuple[Any, ...]:
        found, query, place = self._place
        return _only_hit, (found.part(query, place, place + 1),)

    @property
    def _place(self) -> tuple[_Found, int, int]:
        found, query = self._hits._source
        return found, query, found.bounds[query] + self._rank

    @property
    def _marks(self) -> tuple[Marks, int]:
        found, query, place = self._place
        return found.marks(query, place)

    @property
    def _stored(self) -> Document:
        found, _, place = self._place
        return found.document(place)

    @property
    def document(self) -> Document:
        return self._stored.without_bookkeeping()

    @property
    def passage(self) -> dict[str, Any]:
        """The next five properties by name; empty unless the hit is a passage."""
        facts = self._stored.bookkeeping
        return {name: facts.get(name) for name in PASSAGE_FIELDS} if "parent" in facts else {}

    @property
    def parent(self) -> str | None:
        """The id of the document that the passage is part of."""
        return self.passage.get("parent")

    @property
    def start(self) -> int | None:
        """The passage is `text[start:end]` of its parent."""
        return self.passage.get("start")

    @property
    def end(self) -> int | None:
        return self.passage.get("end")

    @property
    def heading(self) -> str | None:
        return self.passage.get("heading")

    @property
    def page(self) -> int | None:
        return self.passage.get("page")

    @property
    def text(self) -> str:
        return self._stored.text

    @property
    def labels(self) -> tuple[str, ...]:
        found, _, place = self._place
        return found.labels(place)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return self.document.metadata

    @property
    def snippet(self) -> str:
        """A line of the text, where the query's heaviest words are thickest."""
        return Marks.snippet(*self._marks)

    @property
    def highlights(self) -> list[Span]:
        """The start and end of each match in `text`, in order."""
        return Marks.highlights(*self._marks)

    @property
    def snippet_highlights(self) -> list[Span]:
        """The same in `snippet`."""
        return Marks.snippet_highlights(*self._marks)

    @property
    def explanation(self) -> Explanation | None:
        """The parts of the score, where `explain` was asked for."""
        found, _, place = self._place
        return found.explanations[place] if found.explanations else None


def _only_hit(found: _Found) -> Hit:
    return next(iter(Hits.of(found, 0)))


class Hits(UserList[Hit]):
    """One query's hits, best first. It behaves as a list; `ids` and `scores` are NumPy arrays."""

    _source: tuple[_Found, int]

    @classmethod
    def of(cls, found: _Found, query: int) -> "Hits":
        hits = cls.__new__(cls)
        hits._source = found, query
        return hits

    @cached_property
    def data(self) -> list[Hit]:  # type: ignore[override]
        """UserList's other methods work on this; once it is made, it is the content."""
        return list(self._made())

    def _made(self) -> Iterator[Hit]:
        found, query = self._source
        first, end = found.bounds[query : query + 2]
        ids = found.ids
        for rank, score in enumerate(found.scores[first:end].tolist()):
            hit = Hit()
            hit.id, hit.score, hit._hits, hit._rank = ids[first + rank], score, self, rank
            yield hit

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.data) if "data" in self.__dict__ else self._made()

    def __len__(self) -> int:
        if "data" in self.__dict__:
            return len(self.data)
        found, query = self._source
        return found.bounds[query + 1] - found.bounds[query]

    def __getitem__(self, place: Any) -> Any:
        if "data" in self.__dict__ or type(place) is not int:
            return list(self)[place] if isinstance(place, slice) else self.data[place]
        (found, query), hit = self._source, Hit()
        hit._hits, hit._rank = self, range(len(self))[place]
        place = found.bounds[query] + hit._rank
        hit.id, hit.score = found.ids[place], found.scores.item(place)
        return hit

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Hits) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def __reduce__(self) -> tuple[Any, ...]:
        if "data" in self.__dict__:
            return Hits, (self.data,)
        found, query = self._source
        first, end = found.bounds[query : query + 2]
        return Hits.of, (found.part(query, first, end), 0)

    def __copy__(self) -> "Hits":
        return Hits(list(self))

    @property
    def corrections(self) -> dict[str, list[str]]:
        """The words that were searched for in place of a prefix, or of a word that is lacking."""
        return dict(self._remark.replacements)

    @property
    def note(self) -> str | None:
        """For people: what was corrected, and why nothing matched."""
        return self._remark.note or None

    @property
    def _remark(self) -> Remark:
        found, query = self.__dict__.get("_source", (None, 0))
        return (found and found.remarks.get(query)) or Remark({}, "")

    @property
    def ids(self) -> Array:
        return np.array([hit.id for hit in self], object)

    @property
    def scores(self) -> Floats:
        return np.array([hit.score for hit in self], np.float64)

    def detach(self, copies: dict[int, Document] | None = None) -> None:
        """Copy the documents, and let go of the store and of the batch's other results."""
        found, query = self._source
        self._source = found.part(query, found.bounds[query], found.bounds[query + 1], copies), 0


class HitLists(list[Hits]):
    """The hits of each query. `ids` and `scores` are [query, rank], padded with None and NaN."""

    @property
    def ids(self) -> Array:
        return self._padded(lambda found: found.ids, None, object)

    @property
    def scores(self) -> Floats:
        return self._padded(lambda found: found.scores, np.nan, np.float64)

    def _padded(self, column: Any, padding: Any, dtype: type) -> Array:
        sources = [hits._source for hits in self]
        rows = [column(found)[found.bounds[q] : found.bounds[q + 1]] for found, q in sources]
        table: Array = np.full((len(rows), max(map(len, rows), default=0)), padding, dtype)
        for line, row in zip(table, rows, strict=True):
            line[: len(row)] = row
        return table


def hits_of(
    model: Model,
    queries: Queries,
    ranking: Ranking,
    explanations: Iterable[Explanation] = (),
    remarks: Mapping[int, Remark] | None = None,
) -> list[Hits]:
    """Each query's hits. With `explanations`, a score is the sum of its parts."""
    parts, scores = list(explanations), ranking.scores
    if parts:
        scores = np.array([sum(explanation.dimensions.values()) for explanation in parts])
    rows, table = ranking.rows, ranking.table
    bounds = ranking.bounds.tolist()
    found = _Found(
        model.analysis, queries, bounds, table.ids(rows), scores, rows, table, parts, remarks or {}
    )
    lists = [Hits.of(found, query) for query in range(len(bounds) - 1)]
    if ranking.borrowers is not None:
        found.members += map(ref, lists)
        ranking.borrowers.add(found)
    return lists

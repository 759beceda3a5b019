"""The documents of an index as their user knows them: in one piece, and without bookkeeping."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hvsm.document import RESERVED, Document
from hvsm.facets import NUMBER
from hvsm.filters import Condition, Span
from hvsm.joining import joined, whole
from hvsm.passages.naming import later_ids
from hvsm.stores.protocol import Needs, Selection, Snapshot

_START = f"{RESERVED}.start"
_LATER = Condition(_START, (Span(NUMBER, 1.0, None),))


def has_passages(snapshot: Snapshot) -> bool:
    return _START in snapshot.fields()


def first_passages(snapshot: Snapshot, selection: Selection) -> Selection:
    """The selection, narrowed to one stored row for each document."""
    if not has_passages(snapshot):
        return selection
    return replace(selection, conditions=(*selection.conditions, replace(_LATER, is_negated=True)))


def ids(snapshot: Snapshot, selection: Selection) -> list[str]:
    parts = snapshot.scan(first_passages(snapshot, selection), Needs.IDS)
    return [id_ for rows, table in parts for id_ in table.ids(rows)]


def count(snapshot: Snapshot) -> int:
    if not has_passages(snapshot):
        return int(snapshot.describe()["documents"])
    parts = snapshot.scan(first_passages(snapshot, Selection()), Needs.IDS)
    return sum(len(rows) for rows, _ in parts)


def label_counts(snapshot: Snapshot) -> dict[str, int]:
    if not has_passages(snapshot):
        return snapshot.labels()
    parts = snapshot.scan(first_passages(snapshot, Selection(labelled_only=True)), Needs.LABELS)
    counts = Counter(label for rows, table in parts for own in table.labels(rows) for label in own)
    return dict(sorted(counts.items()))


def stored(snapshot: Snapshot, wanted: list[str]) -> Iterator[Document]:
    """Those of the ids that exist, as they are stored."""
    rows, table = snapshot.fetch(wanted, Needs.DOCUMENTS)
    return map(table.document, rows[rows >= 0].tolist())


def get(snapshot: Snapshot, id_: str) -> Document | None:
    """The whole document, or, for the id of a later passage, that passage."""
    first = next(stored(snapshot, [id_]), None)
    if first is None or "passages" not in first.bookkeeping:
        return first and first.without_bookkeeping()
    return whole([first, *stored(snapshot, later_ids(first))])


def documents(snapshot: Snapshot, selection: Selection) -> Iterator[Document]:
    parts = snapshot.scan(selection, Needs.DOCUMENTS)
    return joined(table.document(row) for rows, table in parts for row in rows.tolist())

"""The openings of texts, to show beside a mistake."""

from collections.abc import Callable

from hvsm.document import Document, excerpt
from hvsm.evaluation.results import Neighbor
from hvsm.stores.protocol import Needs, Snapshot

WORST = 20
NEIGHBORS = 5
QUERY_WIDTH, _NEIGHBOR_WIDTH = 600, 240


def stored_documents(snapshot: Snapshot, ids: list[str]) -> list[Document]:
    """Blank for a document that a server has lost meanwhile."""
    if not ids:
        return []
    rows, table = snapshot.fetch(ids, Needs.DOCUMENTS)
    return [table.document(row) if row >= 0 else Document(text="") for row in rows.tolist()]


def neighbors_of(
    snapshot: Snapshot, hits: list[tuple[str, float]], is_right: Callable[[Document], bool]
) -> list[Neighbor]:
    documents = stored_documents(snapshot, [id_ for id_, _ in hits])
    return [
        Neighbor(*hit, list(own.labels), is_right(own), excerpt(own.text, _NEIGHBOR_WIDTH))
        for hit, own in zip(hits, documents, strict=True)
    ]

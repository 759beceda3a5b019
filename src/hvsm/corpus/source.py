"""Documents from one place, which an index can be kept in step with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from hvsm.document import Document, Provenance


@dataclass(slots=True)
class SourcePart:
    """One file of a folder, or else the whole source, whose `file` is empty.

    Equal `state`s promise equal documents. Those are read on demand, and are the caller's to alter.
    """

    file: str
    state: str | None
    documents: Iterable[Document]


class Source(Iterator[Document]):
    """An iterator of documents with a name, by which `Index.add(..., prune=True)` knows them again.

    `left_out` names the files and folders that are there but were not read to the end, and whose
    documents therefore have not vanished. An empty name in it stands for the whole source.
    """

    def __init__(self, name: str, documents: Iterable[Document]) -> None:
        self.name = name
        self.left_out: set[str] = set()
        self._given = documents
        self._rest: Iterator[Document] | None = None

    def __next__(self) -> Document:
        if self._rest is None:
            self._rest = chain.from_iterable(part.documents for part in self.parts())
        return next(self._rest)

    @property
    def is_started(self) -> bool:
        return self._rest is not None

    def parts(self) -> Iterator[SourcePart]:
        place = Provenance(self.name)
        copies = (replace(d, metadata=dict(d.metadata), provenance=place) for d in self._given)
        yield SourcePart("", None, copies)

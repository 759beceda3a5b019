"""Puts stored passages together again. Each records its place, and the space that followed it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from hvsm.document import Document, Outline

USUAL_GAP = "\n\n"


def joined(stored: Iterable[Document]) -> Iterator[Document]:
    """Whole documents from stored ones, whose passages may come in any order."""
    waiting: dict[str, list[Document]] = {}
    sizes: dict[str, int] = {}
    for document in stored:
        facts = document.bookkeeping
        if (parent := facts.get("parent")) is None:
            yield document.without_bookkeeping()
            continue
        waiting.setdefault(parent, []).append(document)
        if "passages" in facts:
            sizes[parent] = facts["passages"]
        if len(waiting[parent]) == sizes.get(parent):
            del sizes[parent]
            yield whole(waiting.pop(parent))
    yield from map(whole, waiting.values())  # What a damaged index has left of some.


def whole(passages: list[Document]) -> Document:
    passages.sort(key=lambda passage: passage.bookkeeping["start"])
    places = [passage.bookkeeping for passage in passages]

    def changes(key: str) -> list[tuple[int, Any]]:
        pairs = zip([{}, *places], places, strict=False)
        return [(b["start"], b[key]) for a, b in pairs if key in b and a.get(key) != b[key]]

    return replace(
        passages[0].without_bookkeeping(),
        id=places[0]["parent"],
        text="".join(p.text + p.bookkeeping.get("gap", USUAL_GAP) for p in passages),
        outline=Outline(changes("heading"), changes("page")),
    )

"""The ids of passages. The first has its document's own id, so that one look-up finds either."""

from hvsm.document import Document

MARK = "#passage-"


def passage_id(parent: str, number: int) -> str:
    return parent if number == 1 else f"{parent}{MARK}{number}"


def parent_of(id_: str) -> str:
    """In an index that holds passages, the id of the document that this id belongs to."""
    parent, _, number = id_.rpartition(MARK)
    return parent if parent and number.isdigit() else id_


def passage_count(first: Document) -> int:
    """How many passages a stored document is the first of; 1 for one that was not split."""
    count: int = first.bookkeeping.get("passages", 1)
    return count


def later_ids(first: Document) -> list[str]:
    """The ids of the passages that follow a stored document."""
    return [passage_id(first.id, number) for number in range(2, passage_count(first) + 1)]

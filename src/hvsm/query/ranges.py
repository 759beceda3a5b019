"""Tells of the documents that a range leaves out because their values cannot be compared."""

import logging
from functools import lru_cache
from weakref import ref

from hvsm.filters import Condition, facets, incomparable
from hvsm.stores.protocol import Needs, Selection, Snapshot


def warn_of_incomparable(snapshot: Snapshot, condition: Condition) -> None:
    if conditions := incomparable(condition):
        _warn_once(ref(snapshot), conditions)


@lru_cache
def _warn_once(reference: "ref[Snapshot]", conditions: tuple[Condition, ...]) -> None:
    snapshot, field = reference(), conditions[0].field
    assert snapshot is not None
    for rows, table in snapshot.scan(Selection(conditions), Needs.DOCUMENTS):
        if len(rows):
            document = table.document(int(rows[0]))
            values = (value for name, _, value in facets(document.metadata) if name == field)
            logging.getLogger("hvsm").warning(
                "The range leaves out documents whose %s is not a %s, such as %.80r in %.80r. "
                "Index numbers as 1234.5, and dates as 2024-01-31.",
                field,
                conditions[1].spans[0].kind,
                next(values, ", ".join(document.labels)),
                document.id,
            )
            return

"""Turns a caller's filters into a selection, and refuses those that cannot mean what they say."""

import logging
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any
from weakref import ref

from hvsm.errors import InputError
from hvsm.facets import LABEL_FIELD, scalars
from hvsm.filters import (
    Condition,
    Where,
    is_bookkeeping,
    listed,
    parse_condition,
    parse_where,
    users_fields,
    within_limit,
)
from hvsm.query.mistakes import Mistake, incomparable, possible_mistakes
from hvsm.stores.protocol import Needs, Selection, Snapshot

_EVERYTHING = Selection()
_REMEMBERED = 4096
_LONGEST_REMEMBERED = 500  # characters


def select(
    snapshot: Snapshot,
    where: Where | None,
    raw: Mapping[str, Any] | None,
    *,
    labelled_only: bool = False,
) -> Selection:
    if where is None and raw is None and not labelled_only:
        return _EVERYTHING
    if raw is not None and not isinstance(raw, Mapping):
        raise InputError('The filter must be one query DSL object, such as {"term": {...}}.')
    if where is None:
        return Selection((), raw, labelled_only)
    if isinstance(where, Mapping):
        conditions = parse_where(where)
        for condition in conditions:
            _check_field(snapshot, condition.field)
        return Selection(conditions, raw, labelled_only)
    expressions = [where] if isinstance(where, str) else within_limit(listed(where))
    reference = ref(snapshot)
    conditions = tuple(
        _checked(reference, expression)
        if isinstance(expression, str) and len(expression) <= _LONGEST_REMEMBERED
        else _checked.__wrapped__(reference, expression)
        for expression in expressions
    )
    return Selection(conditions, raw, labelled_only)


# These caches hold snapshots weakly, and remember only the checks that passed.
@lru_cache(_REMEMBERED)
def _checked(reference: "ref[Snapshot]", expression: str) -> Condition:
    condition = parse_condition(expression)
    _check_field(_alive(reference), condition.field)
    try:
        for mistake in possible_mistakes(condition):
            _rule_out(reference, mistake)
    except _MistakeMadeError as advice:
        raise InputError(f"Cannot use the condition {expression!r:.200}: {advice}") from None
    if condition.is_range:
        _warn_of_incomparable(reference, incomparable(condition))
    return condition


class _MistakeMadeError(Exception):
    pass


@lru_cache(_REMEMBERED)
def _rule_out(reference: "ref[Snapshot]", mistake: Mistake) -> None:
    snapshot = _alive(reference)
    if _is_met(snapshot, mistake.when) and not _is_met(snapshot, mistake.unless):
        raise _MistakeMadeError(mistake.advice)


def _is_met(snapshot: Snapshot, conditions: tuple[Condition, ...]) -> bool:
    return any(len(rows) for rows, _ in snapshot.scan(Selection(conditions), Needs.IDS))


@lru_cache(_REMEMBERED)
def _warn_of_incomparable(reference: "ref[Snapshot]", conditions: tuple[Condition, ...]) -> None:
    snapshot, field = _alive(reference), conditions[0].field
    if not _is_met(snapshot, conditions):  # This costs less than asking for documents.
        return
    for rows, table in snapshot.scan(Selection(conditions), Needs.DOCUMENTS):
        if len(rows):
            document = table.document(int(rows[0]))
            values = (value for name, value in scalars(document.metadata) if name == field)
            logging.getLogger("hvsm").warning(
                "The range leaves out documents whose %s is not a %s, such as %.80r in %.80r. "
                "Index numbers as 1234.5, and dates as 2024-01-31.",
                field,
                conditions[1].spans[0].kind.replace("keyword", "text"),
                next(values, ", ".join(document.labels)),
                document.id,
            )
            return


def _check_field(snapshot: Snapshot, field: str) -> None:
    if field == LABEL_FIELD or is_bookkeeping(field) or field in snapshot.fields():
        return
    if not snapshot.describe()["documents"]:
        return  # Nothing can be let through, and a new index must answer its first query.
    known = users_fields({*snapshot.fields(), LABEL_FIELD})
    close = get_close_matches(field[:100].lower(), known, 1)
    raise InputError(
        f"No document has the field {field!r:.80}. "
        + (f"Did you mean {close[0]!r}? " if close else "")
        + f"The fields are: {', '.join(known[:50])}{', ...' if len(known) > 50 else ''}."
    )


def _alive(reference: "ref[Snapshot]") -> Snapshot:
    snapshot = reference()
    assert snapshot is not None
    return snapshot

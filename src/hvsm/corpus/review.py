"""The columns that `classify --keep-columns` adds to a table, and what they mean when read again.

The guess is written twice: under `label`, for the user to correct, and under `hvsm_guess`. Where
the two still agree, no one is known to have checked it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hvsm.corpus.export import as_typed

GUESS, ID = "hvsm_guess", "hvsm_id"
LABEL, CONFIDENCE = "label", "confidence"
PREFIX = "hvsm_"  # Goes before those two where the user's table has the name already.
_OTHER_LABEL = PREFIX + LABEL
UNCHECKED = (
    "holds no label but hvsm's unchecked guess; to confirm one, empty its hvsm_guess cell, and to "
    "confirm all, give --accept-guesses"
)


@dataclass(frozen=True, slots=True)
class Review:
    """The id of a row that has none of its own, and the label cell if a person stands behind it."""

    id: str
    label: Any


def is_reviewed(row: Mapping[str, Any]) -> bool:
    return GUESS in row or ID in row or _OTHER_LABEL in row


def take_review(row: Mapping[str, Any], *, accept_guesses: bool) -> tuple[dict[str, Any], Review]:
    """The user's own columns, and what the added ones say."""
    own = {as_typed(n): as_typed(v) if isinstance(v, str) else v for n, v in row.items()}
    label, _ = (own.pop(PREFIX + n if PREFIX + n in own else n, None) for n in (LABEL, CONFIDENCE))
    guess, id_ = own.pop(GUESS, None), own.pop(ID, None)
    is_checked = accept_guesses or str(label).strip() != str(guess).strip()
    return own, Review(str(id_ or ""), label if is_checked else None)

"""The columns that `classify --keep-columns` adds to a table, and what they mean when read again.

The guess is written twice: under `label`, for the user to correct, and under `hvsm_guess`. Where
the two still agree, no one is known to have checked it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hvsm.corpus.columns import bare_name
from hvsm.corpus.export import as_typed

GUESS, ID = "hvsm_guess", "hvsm_id"
LABEL, CONFIDENCE = "label", "confidence"
PREFIX = "hvsm_"  # Goes before those two where the user's table has the name already.
UNCHECKED = (
    "holds no label but hvsm's unchecked guess; to confirm one, empty its hvsm_guess cell, and to "
    "confirm all, give --accept-guesses"
)


@dataclass(frozen=True, slots=True)
class Review:
    """The id of a row that has none of its own, and the label cell if a person stands behind it."""

    id: str
    label: Any


def take_review(row: Mapping[str, Any], *, accept_guesses: bool) -> tuple[dict[str, Any], Review]:
    """The user's own columns, and what the added ones say."""
    own = {as_typed(name): as_typed(v) if isinstance(v, str) else v for name, v in row.items()}
    names = {bare_name(name): name for name in own}

    def take(*candidates: str) -> Any:
        return next((own.pop(names[n]) for n in map(bare_name, candidates) if n in names), None)

    label, guess, id_ = take(PREFIX + LABEL, LABEL), take(GUESS), take(ID)
    take(PREFIX + CONFIDENCE, CONFIDENCE)
    is_checked = accept_guesses or str(label).strip() != str(guess).strip()
    return own, Review(str(id_ or ""), label if is_checked else None)

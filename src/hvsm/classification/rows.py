"""`classify --keep-columns`: a user's rows with a guess beside each, for them to correct."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from hvsm.classification.classifier import Classification
from hvsm.corpus.columns import bare_name
from hvsm.corpus.export import label_cell
from hvsm.corpus.review import CONFIDENCE, GUESS, ID, LABEL, PREFIX

if TYPE_CHECKING:
    from hvsm.corpus import SourceRow

_ROWS_AT_ONCE = 8192
_CONTENT_HASH = re.compile("[0-9a-f]{24}")


def labelled_rows(
    rows: "Iterable[SourceRow]", classify: Callable[[list[str]], list[Classification]]
) -> list[dict[str, Any]]:
    """Each row's own columns, then the label, the confidence, and what `index` needs later."""
    answered: list[tuple[dict[str, Any], Any, Any, str, str]] = []
    claimed: set[str] = set()
    remaining = iter(rows)
    while batch := list(islice(remaining, _ROWS_AT_ONCE)):
        for row, result in zip(batch, classify([r.document.text for r in batch]), strict=True):
            label = guess = label_cell(result.labels)
            confidence = result.confidence if result.scores else None
            if row.review and row.review.label not in (None, ""):  # An earlier correction stands.
                label, guess, confidence = row.review.label, "", None
            id_ = "" if row.has_id else _indexed_id(row, result, claimed)
            answered.append((dict(row.columns), label, confidence, guess, id_))

    taken = set(map(bare_name, {name for own, *_ in answered for name in own}))
    label_name, confidence_name = (PREFIX * (name in taken) + name for name in (LABEL, CONFIDENCE))
    needs_ids = any(id_ for *_, id_ in answered)
    for own, label, confidence, guess, id_ in answered:
        own |= {label_name: label, confidence_name: confidence and round(confidence, 4)}
        own |= {GUESS: guess, ID: id_} if needs_ids else {GUESS: guess}
    return [own for own, *_ in answered]


def _indexed_id(row: "SourceRow", result: Classification, claimed: set[str]) -> str:
    """The id under which a row without one is indexed already, or would be.

    That is a hash of its labels too, so a row indexed with others is looked for by its content.
    """
    if row.review and row.review.id:
        return row.review.id
    id_ = row.document.id
    if id_ not in (hit.id for hit in result.neighbors):
        cells = {str(value) for value in (*row.columns.values(), *row.document.metadata.values())}
        for hit in result.neighbors:
            if hit.score < 0.999 * result.neighbors[0].score:
                break  # Copies come first.
            if hit.id in claimed or not _CONTENT_HASH.fullmatch(hit.id):
                continue
            if hit.text == row.document.text and cells.issuperset(map(str, hit.metadata.values())):
                id_ = hit.id
                break
    claimed.add(id_)
    return id_

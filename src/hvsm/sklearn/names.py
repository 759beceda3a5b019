"""Names for a vectorizer's columns. A term is a hash, so its spelling comes from the texts."""

from typing import Any

import numpy as np

from hvsm.model import Model
from hvsm.sklearn.base import map_counts
from hvsm.space.terms import TermSet, dimension_of


class TermNames:
    """Spelling costs more than fitting, so it waits for the first question, or for pickling."""

    def __init__(self, model: Model, terms: TermSet, texts: list[str]) -> None:
        self._pending: tuple[Model, TermSet, list[str]] | None = model, terms, texts
        self._names: list[str] = []

    def spelt(self) -> list[str]:
        if pending := self._pending:
            self._names, self._pending = _spell(*pending), None
        return self._names

    def __getstate__(self) -> dict[str, Any]:
        """The training texts stay behind."""
        return {"_pending": None, "_names": self.spelt()}


def _spell(model: Model, terms: TermSet, texts: list[str]) -> list[str]:
    spellings: dict[int, str] = {}
    is_new = np.append(np.ones(len(terms), bool), False)
    for batch, columns in map_counts(model, lambda own, c: (own, terms.find(c.keys)), texts):
        new = columns[is_new[columns]]
        is_new[new] = False
        spellings |= model.analyzer.spellings(" .\n\n".join(batch), terms.keys[new].tolist())
    dimensions = np.array(model.dimensions, object)[dimension_of(terms.keys)]
    return [
        f"{dimension}:{spellings.get(key) or hex(key)}"
        for dimension, key in zip(dimensions, terms.keys.tolist(), strict=True)
    ]

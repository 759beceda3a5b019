"""A label's keywords: TF is the share of its documents that use a phrase, and RF is its own."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Keys
from hvsm.errors import InputError
from hvsm.facets import LABEL_FIELD
from hvsm.filters import any_of
from hvsm.keywords.nearest import NearestWords
from hvsm.keywords.phrases import Phrase, candidates
from hvsm.keywords.scoring import score_phrases, substitute
from hvsm.keywords.vocabulary import holders_of, positions_of
from hvsm.model import Model
from hvsm.stores.protocol import Needs, Selection, Snapshot


@dataclass(frozen=True, slots=True)
class LabelUsage:
    """How many of a label's documents have each phrase, each part of one, and each stem."""

    model: Model
    documents: int
    phrases: Counter[Phrase]
    parts: Counter[Phrase]
    stems: Counter[int]
    spellings: dict[Phrase, str]

    @classmethod
    def of(cls, snapshot: Snapshot, label: str) -> "LabelUsage":
        if not isinstance(label, str):
            raise InputError(f"A label is a string, not {type(label).__name__}; use str(label).")
        model, documents = snapshot.model, 0
        phrases, stems, written = Counter[Phrase](), Counter[int](), Counter[tuple[Phrase, str]]()
        for text in candidates(model.analyzer, _texts(snapshot, label)):
            documents += 1
            phrases.update(text.counts.keys())
            stems.update(set(text.stems.tolist()))
            written.update((part, text.spelling(part) or "") for part in text.parts())
        if not documents:
            known = ", ".join(map(repr, list(snapshot.labels())[:50])) or "none"
            raise InputError(f"No document has the label {label!r}. The labels are: {known}.")
        parts, spellings = Counter[Phrase](), dict[Phrase, str]()
        # Sorting keeps the order of the documents out of the result.
        for (part, spelling), count in sorted(written.items(), key=lambda i: (-i[1], i[0][1])):
            parts[part] += count
            spellings.setdefault(part, spelling)
        return cls(model, documents, phrases, parts, stems, spellings)

    def ranking(self, search: NearestWords | None) -> Iterator[tuple[Phrase, float]]:
        counts: dict[Phrase, float] = dict(self.parts)
        if search:
            stems, uses = next(substitute([dict(sorted(self.phrases.items()))], search))
            # A neighbour that the label's documents never use sets nothing apart.
            counts = dict(zip(zip(stems.tolist()), uses.tolist(), strict=True))
            counts = {word: counts[word] for word in self.parts if word in counts}
        return score_phrases(counts, self._weigh, lambda uses: uses / self.documents)

    def _weigh(self, stems: Keys) -> Array:
        """RF - 1, which is 0 for a word that says nothing; IDF where there is no other label."""
        summary = self.model.summary
        if summary.documents <= self.documents:
            rarity: Array = self.model.weights.idf[positions_of(self.model, stems)]
            return rarity
        inside = np.array([self.stems[stem] for stem in stems.tolist()])
        outside = holders_of(self.model, stems) - inside
        is_typical = inside / self.documents > outside / (summary.documents - self.documents)
        weights: Array = (np.log2(2 + inside / np.maximum(outside, 1)) - 1) * is_typical
        return weights


def _texts(snapshot: Snapshot, label: str) -> Iterator[str]:
    selection = Selection((any_of(LABEL_FIELD, [label]),))
    for rows, table in snapshot.scan(selection, Needs.DOCUMENTS | Needs.LABELS):
        # A condition is looser than a label: "1" also matches "1.0".
        for row, labels in zip(rows.tolist(), table.labels(rows), strict=True):
            if label in labels:
                yield table.document(row).text

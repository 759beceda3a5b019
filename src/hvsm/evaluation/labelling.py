"""The answers of `classify`, from the index itself or from a fold of it."""

from dataclasses import dataclass, replace
from typing import Any

from hvsm.arrays import Integers
from hvsm.classification.classifier import Classification, classifier
from hvsm.classification.methods import KNN, SVM, describe, method_of
from hvsm.errors import InputError
from hvsm.evaluation.excerpts import NEIGHBORS
from hvsm.learning import learn, unfitted
from hvsm.learning.options import OF_METHOD
from hvsm.learning.sample import Sample
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.query.options import answer_each
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.stores.memory import MemorySnapshot
from hvsm.stores.protocol import Snapshot


@dataclass(frozen=True, slots=True)
class Answer:
    """What is kept of a classification. `neighbors` are the ids and scores of the nearest few."""

    labels: list[str]
    confidence: float
    neighbors: list[tuple[str, float]]

    @classmethod
    def of(cls, result: Classification) -> "Answer":
        nearest = [(hit.id, hit.score) for hit in result.neighbors[:NEIGHBORS]]
        return cls(result.labels, result.confidence, nearest)


@dataclass(frozen=True)
class Labelling:
    """The options of `classify`."""

    k: int | None = None
    alpha: Alpha | None = None
    method: str | None = None
    min_confidence: float | None = None

    def check(self, snapshot: Snapshot) -> None:
        """Refuse before any work whatever `classify` would."""
        if not snapshot.labels():
            raise InputError(
                "No indexed document has a label. Index some that do, or give queries and qrels to "
                "evaluate search."
            )
        classifier(snapshot, **vars(self))

    def answers(self, snapshot: Snapshot, texts: list[str], progress: Progress) -> list[Answer]:
        # An SVM looks for neighbours only when it is given a k, and mistakes are shown with some.
        options = replace(self, k=NEIGHBORS) if self.method == SVM else self
        label = classifier(snapshot, **vars(options))

        def answer(batch: list[str], counts: Counts) -> list[Answer]:
            return list(map(Answer.of, label(batch, counts)))

        return answer_each(snapshot.model, texts, answer, progress)

    def fresh_index(
        self, model: Model, sample: Sample, rows: Integers, progress: Progress
    ) -> Snapshot:
        """An index of those rows alone. Nothing that `model` learned from labels reaches it."""
        labels, ids = sample.labels_of(rows), [sample.ids[row] for row in rows.tolist()]
        dense = None if sample.dense is None else sample.dense[:, rows]
        documents = MemorySnapshot(model, sample.counts(rows), labels, dense, ids)
        start = unfitted(model).recount(documents.blocks)
        snapshot = documents.under(start)
        if not self.is_fitted(model):
            return snapshot
        try:
            learned = learn(snapshot, progress, **self._fit_options(model))
        except InputError as error:
            raise InputError(f"fit cannot be repeated on a part of the index: {error}") from None
        return snapshot.under(learned.applied(start).recount(documents.blocks))

    def is_fitted(self, model: Model) -> bool:
        return self._method(model) in model.parts

    def alpha_of(self, model: Model) -> dict[str, float]:
        if self.method == SVM:
            return dict(model.parts[SVM].meta["alpha"])
        scoring = model.scoring("classify", self.alpha)
        return dict(zip(model.dimensions, (*scoring.alpha, *scoring.dense_alpha), strict=True))

    def describe(self, model: Model) -> str:
        return describe(model, self._method(model), self.k)

    def _method(self, model: Model) -> str:
        return method_of(model, self.method, k=self.k, alpha=self.alpha)

    def _fit_options(self, model: Model) -> dict[str, Any]:
        """Those that the index was fitted with. The vote owes nothing to the SVM, so spare that."""
        options = model.settings.fit_options or {}
        if self._method(model) != KNN:
            return options
        return options | dict.fromkeys(OF_METHOD[SVM]) | {"method": KNN}

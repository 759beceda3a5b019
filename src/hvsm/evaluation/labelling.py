"""Labels for counted documents, from an index, a fold of it, or the flat baseline."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hvsm.classification.classifier import KNN, Classification, classifier
from hvsm.classification.svm import SVM
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError
from hvsm.evaluation.baseline import flat_index
from hvsm.evaluation.excerpts import NEIGHBORS
from hvsm.evaluation.scratch import Counted, scratch_index
from hvsm.learning import fit
from hvsm.learning.options import OF_METHOD
from hvsm.model import Model, Settings
from hvsm.model.model import VECTORS
from hvsm.progress import Progress
from hvsm.space.alpha import Alpha
from hvsm.stores.protocol import Snapshot, Store

_BATCH_QUERIES = 128


@dataclass(frozen=True, slots=True)
class Answer:
    """What is kept of a classification. `neighbors` are the ids and scores of the nearest few."""

    labels: list[str]
    confidence: float
    neighbors: list[tuple[str, float]]

    @classmethod
    def of(cls, result: Classification) -> "Answer":
        share = next(iter(result.scores.values()), 0.0)
        return cls(
            result.labels,
            share if result.confidence is None else result.confidence,
            [(hit.id, hit.score) for hit in result.neighbors[:NEIGHBORS]],
        )


@dataclass(frozen=True)
class Voting:
    """The options of `classify`."""

    k: int | None = None
    alpha: Alpha | None = None
    method: str | None = None
    min_confidence: float | None = None

    def check(self, snapshot: Snapshot) -> None:
        """Refuse before any work whatever `classify` would."""
        if not snapshot.model.summary.labels:
            raise InputError(
                "No indexed document has a label. Index some that do, or give queries and qrels to "
                "evaluate search."
            )
        classifier(snapshot, **vars(self))

    def answers(self, snapshot: Snapshot, tests: Counted, progress: Progress) -> list[Answer]:
        # An SVM looks for neighbours only when it is given a k, and mistakes are shown with some.
        options = replace(self, k=NEIGHBORS) if self.method == SVM else self
        label = classifier(snapshot, **vars(options))

        def answer(part: Counted) -> list[Answer]:
            return list(map(Answer.of, label([""] * len(part), part.counts)))

        answers: list[Answer] = []
        for batch in on_all_cores(answer, tests.parts(np.arange(len(tests)), _BATCH_QUERIES)):
            answers += batch
            progress("Labelling", len(answers))
        return answers

    def fold_answers(
        self, model: Model, training: Iterable[Counted], tests: Counted, progress: Progress
    ) -> list[Answer]:
        """From an index that starts afresh: nothing that `model` learned from labels reaches it."""
        parts = {name: part for name, part in model.parts.items() if name == VECTORS}
        with scratch_index(replace(model, settings=Settings(), parts=parts), training) as store:
            if self.is_fitted(model):
                _refit(store, progress, self._fit_options(model))
            return store.read(lambda now: self.answers(now, tests, progress))

    def flat_answers(
        self, model: Model, training: Iterable[Counted], tests: Counted, progress: Progress
    ) -> list[Answer]:
        """Both sets of documents come flattened."""
        with flat_index(model, training) as store:
            if self.method == SVM:
                given = self._fit_options(model)
                same = {name: given.get(name) for name in (*OF_METHOD[SVM], "sample")}
                _refit(store, progress, same | {"method": SVM, "weighting": "idf"})
            plain = Voting(self.k, method=self.method)
            return store.read(lambda now: plain.answers(now, tests, progress))

    def is_fitted(self, model: Model) -> bool:
        return (self.method or KNN) in model.parts

    def alpha_of(self, model: Model) -> dict[str, float]:
        if self.method == SVM:
            return dict(model.parts[SVM].meta["alpha"])
        return dict(zip(model.dimensions, model.scoring("classify", self.alpha).alpha, strict=True))

    def describe(self, model: Model) -> str:
        if self.method == SVM:
            return f"The {model.parts[SVM].meta['kernel']['name']} SVM"
        vote = "ridge vote" if model.settings.ridge else "vote"
        return f"The {vote} of {self.k or model.settings.neighbors:,} neighbours"

    def describe_baseline(self) -> str:
        vote = f"a vote of {self.k or Settings().neighbors:,} neighbours"
        method = "the same kind of SVM" if self.method == SVM else vote
        always = ", at any confidence" if self.min_confidence else ""
        return f"The same stems in one dimension under TF-IDF, with {method}{always}."

    def _fit_options(self, model: Model) -> dict[str, Any]:
        """Those that the index was fitted with. The vote owes nothing to the SVM, so spare that."""
        options = model.settings.fit_options or {}
        if self.method == SVM:
            return options
        return options | dict.fromkeys(OF_METHOD[SVM]) | {"method": KNN}


def _refit(store: Store, progress: Progress, options: dict[str, Any]) -> None:
    try:
        fit(store, progress, **options)
    except InputError as error:
        raise InputError(f"fit cannot be repeated on a part of the index: {error}") from None

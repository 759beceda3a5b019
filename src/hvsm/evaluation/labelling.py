"""Labels for counted documents, from an index, a fold of it, or the flat baseline."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hvsm.compiled import on_all_cores
from hvsm.evaluation.baseline import flat_index
from hvsm.evaluation.excerpts import NEIGHBORS
from hvsm.evaluation.scratch import Counted, scratch_index
from hvsm.model import Model, Settings
from hvsm.model.model import VECTORS
from hvsm.progress import Progress, silent
from hvsm.query.classifying import Classification, classifier
from hvsm.space.alpha import Alpha
from hvsm.stores.protocol import Snapshot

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

    def answers(self, snapshot: Snapshot, tests: Counted, progress: Progress) -> list[Answer]:
        label = classifier(snapshot, **vars(self))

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
        options = model.settings.fit_options
        with scratch_index(replace(model, settings=Settings(), parts=parts), training) as store:
            if options is not None and len(store.read(lambda now: now.model.summary.labels)) > 1:
                from hvsm.learning import fit

                fit(store, progress, **options)
            return store.read(lambda now: self.answers(now, tests, progress))

    def flat_answers(
        self, model: Model, training: Iterable[Counted], tests: Counted
    ) -> list[Answer]:
        """Both sets of documents come flattened."""
        with flat_index(model, training) as store:
            return store.read(lambda now: Voting(self.k).answers(now, tests, silent))

    def describe(self, model: Model) -> str:
        return "A vote of the nearest neighbours"

    def describe_baseline(self) -> str:
        return (
            "The same stems in one dimension; "
            f"{self.k or Settings().neighbors:,} neighbours vote by the TF-IDF cosine."
        )

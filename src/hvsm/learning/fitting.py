"""Learn from a snapshot, which keeps no writer waiting; then commit the new model."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Unpack

from hvsm.classification.classifier import METHODS, classifier
from hvsm.classification.svm import SVM
from hvsm.errors import IndexBusyError
from hvsm.learning.judgments import learn_from_judgments
from hvsm.learning.labels import learn_from_labels
from hvsm.learning.lesson import Lesson
from hvsm.learning.options import FitOptions, checked, judgments_from, queries_from, recorded
from hvsm.learning.report import FitReport
from hvsm.model import Model, weigh
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Redo, Selection, Snapshot, Store


def fit(store: Store, progress: Progress, **options: Unpack[FitOptions]) -> FitReport:
    """Learn from the labels, or from `queries` and `qrels`. The same input gives the same model."""
    given = checked(options)
    if "qrels" in given:
        queries, judgments = queries_from(given["queries"]), judgments_from(given["qrels"])

    def learn(snapshot: Snapshot) -> tuple[Model, Lesson, dict[str, float]]:
        if "qrels" in given:
            lesson = learn_from_judgments(snapshot, queries, judgments, progress)
        else:
            lesson = learn_from_labels(snapshot, given, progress)
            record = recorded(snapshot.model.settings.fit_options, given)
            lesson = replace(lesson, settings={**lesson.settings, "fit_options": record})
        return snapshot.model, lesson, _costs(snapshot, lesson)

    studied, lesson, before = store.read(learn)
    with store.write() as writer:
        if (writer.model.analysis, writer.model.twins) != (studied.analysis, studied.twins):
            raise IndexBusyError(f"{store.location} was created anew meanwhile; run fit again.")
        documents = writer.settle().documents
        progress("Counting terms", documents)
        model = lesson.applied(writer.model).recount(writer.blocks)
        progress("Writing", documents)
        writer.commit(model, churn=0, redo=Redo.NORMS)
    after = store.read(lambda snapshot: _costs(snapshot, lesson))
    outcomes = {
        name: replace(outcome, cost_before=before.get(name), cost_after=after.get(name))
        for name, outcome in lesson.report.outcomes.items()
    }
    return replace(lesson.report, outcomes=outcomes)


def _costs(snapshot: Snapshot, lesson: Lesson) -> dict[str, float]:
    """Milliseconds a query, the second time round, for each thing that was learned."""
    model, counts, costs = snapshot.model, lesson.queries, {}
    is_current = SVM in model.parts and model.parts[SVM].meta["labels"] == [*model.summary.labels]
    for name in lesson.report.outcomes:
        if name != SVM or is_current:
            answer = classifier(snapshot, method=name) if name in METHODS else _searcher(snapshot)
            for _ in range(2):
                started = time.perf_counter()
                answer([""] * len(counts), counts)
                costs[name] = 1000 * (time.perf_counter() - started) / len(counts)
    return costs


def _searcher(snapshot: Snapshot) -> Callable[[list[str], Counts], object]:
    model = snapshot.model
    return lambda _, counts: snapshot.rank(
        weigh(model, counts, model.scoring("search")), 10, Selection(), Needs.IDS
    )

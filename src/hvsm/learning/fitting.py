"""Learn from a snapshot, which keeps no writer waiting; then commit the new model."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Unpack

from hvsm.classification.classifier import classifier
from hvsm.classification.methods import KNN, METHODS, SVM
from hvsm.errors import IndexBusyError, InputError
from hvsm.learning.judgments import learn_from_judgments
from hvsm.learning.labels import learn_from_labels
from hvsm.learning.learned import Learned, unfitted
from hvsm.learning.options import FitOptions, checked, judgments_from, queries_from, recorded
from hvsm.learning.report import FitReport
from hvsm.model import Model, weigh
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Redo, Selection, Snapshot, Store


def learn(snapshot: Snapshot, progress: Progress, **options: Unpack[FitOptions]) -> Learned:
    """From the labels, or from `queries` and `qrels`. The same input gives the same result."""
    given = checked(options)
    if "qrels" in given:
        queries, judgments = queries_from(given["queries"]), judgments_from(given["qrels"])
        return learn_from_judgments(snapshot, queries, judgments, progress)
    learned = learn_from_labels(snapshot, given, progress)
    record = recorded(snapshot.model.settings.fit_options, given)
    return replace(learned, settings={**learned.settings, "fit_options": record})


def fit(store: Store, progress: Progress, **options: Unpack[FitOptions]) -> FitReport:
    """Learn, keep the result in the index, and time a query before and after."""
    given = checked(options)
    if "qrels" in given:  # Read once, since a store may run a job again.
        given = {"queries": queries_from(given["queries"]), "qrels": judgments_from(given["qrels"])}

    def study(snapshot: Snapshot) -> tuple[Model, Learned, Mapping[str, float]]:
        learned = learn(snapshot, progress, **given)
        return snapshot.model, learned, _costs(snapshot, learned)

    studied, learned, before = store.read(study)
    _commit(store, progress, studied, learned.applied)
    after = store.read(lambda snapshot: _costs(snapshot, learned))
    outcomes = {
        name: replace(outcome, cost_before=before.get(name), cost_after=after.get(name))
        for name, outcome in learned.report.outcomes.items()
    }
    return replace(learned.report, outcomes=outcomes)


def refit(store: Store, progress: Progress) -> None:
    """Repeat the last fit from labels, so that nothing learned from deleted documents is left."""
    model = store.read(lambda snapshot: snapshot.model)
    options: Any = model.settings.fit_options
    if options is None:
        return
    try:
        learned = store.read(lambda snapshot: learn(snapshot, progress, **options))
    except InputError as error:
        logging.getLogger("hvsm").warning("The index is no longer fitted. %s", error)
        _commit(store, progress, model, unfitted)
    else:
        _commit(store, progress, model, lambda now: learned.applied(unfitted(now)))


def _commit(
    store: Store, progress: Progress, studied: Model, change: Callable[[Model], Model]
) -> None:
    with store.write() as writer:
        now = writer.model
        if (now.analysis, now.dimensions) != (studied.analysis, studied.dimensions):
            raise IndexBusyError(f"{store.location} was created anew meanwhile; run fit again.")
        documents = writer.settle().documents
        progress("Counting terms", documents)
        model = change(writer.model).recount(writer.blocks)
        progress("Writing", documents)
        writer.commit(model, churn=0, redo=Redo.NORMS)


def _costs(snapshot: Snapshot, learned: Learned) -> dict[str, float]:
    """Milliseconds a query, the second time round, for each method that the model has."""
    model, texts, costs = snapshot.model, learned.texts, {}
    counts = model.analyzer.count(texts)
    for name in learned.report.outcomes:
        if name not in METHODS:
            answer = _searcher(snapshot)
        elif name == KNN or (name in model.parts and _knows_all_labels(snapshot)):
            answer = classifier(snapshot, method=name)
        else:
            continue
        for _ in range(2):
            started = time.perf_counter()
            answer(texts, counts)
            costs[name] = 1000 * (time.perf_counter() - started) / len(texts)
    return costs


def _knows_all_labels(snapshot: Snapshot) -> bool:
    """An SVM that does not would warn of it."""
    return snapshot.labels().keys() <= set(snapshot.model.parts[SVM].meta["labels"])


def _searcher(snapshot: Snapshot) -> Callable[[list[str], Counts], object]:
    model = snapshot.model
    return lambda _, counts: snapshot.rank(
        weigh(model, counts, model.scoring("search")), 10, Selection(), Needs.IDS
    )

"""`classify` against known labels: on a test file, or by cross-validation on the index."""

import heapq
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hvsm import passages
from hvsm.analysis.folding import fold
from hvsm.document import Document, excerpt
from hvsm.errors import InputError
from hvsm.evaluation import label_metrics
from hvsm.evaluation.excerpts import QUERY_WIDTH, WORST, neighbors_of, stored_documents
from hvsm.evaluation.labelling import Answer, Labelling
from hvsm.evaluation.linear_svc import LinearSvcBaseline
from hvsm.evaluation.notes import counted_note
from hvsm.evaluation.results import Evaluation, Mistake
from hvsm.learning.folds import assign_folds
from hvsm.learning.sample import draw
from hvsm.progress import Progress
from hvsm.stores.protocol import Needs, Selection, Snapshot

MAX_DOCUMENTS = 20_000  # that are cross-validated
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class _Trial:
    """Documents, and the labels that the index and the baseline gave them."""

    ids: list[str]
    labels: Sequence[Sequence[str]]
    answers: list[Answer]
    baseline: list[frozenset[str]]


def evaluate_on_test(
    snapshot: Snapshot, queries: list[Document], labelling: Labelling, progress: Progress
) -> Evaluation:
    labelling.check(snapshot)
    tests = [query for query in queries if query.labels]
    if not tests:
        raise InputError(
            "No test document has a label. Add a label column, or give qrels to evaluate search."
        )
    ids, texts = [test.id for test in tests], [test.text for test in tests]
    answers, sample = labelling.answers(snapshot, texts, progress), draw(snapshot, progress)
    svc = LinearSvcBaseline(snapshot.model.analysis, [*sample.texts, *texts], sample.labels)
    svc.tune(training := np.arange(len(sample)), progress)
    baseline = svc.answers(training, len(sample) + np.arange(len(tests)), progress)
    trial = _Trial(ids, [test.labels for test in tests], answers, baseline)
    notes = [
        *counted_note(
            "Test rows without a label, left out", [q.id for q in queries if not q.labels]
        ),
        *counted_note(
            "Test ids that are also in the index; if they are the same documents, the scores are "
            "too high",
            [ids[row] for row in np.flatnonzero(snapshot.fetch(ids, Needs.IDS)[0] >= 0)],
        ),
        *counted_note(
            "Test documents with the same words as an indexed one, which makes them easy",
            _copies(snapshot, tests),
        ),
        *counted_note(
            "Test labels that no indexed document has, counted as missed",
            sorted(set[str]().union(*trial.labels) - snapshot.labels().keys()),
        ),
    ]
    if sample.population > len(sample):
        notes.append(
            f"LinearSVC learned from {len(sample):,} of the {sample.population:,} labelled "
            "documents. With all of them it is likely to do better."
        )
    procedure = f"{labelling.describe(snapshot.model)}, on {len(tests):,} test documents."
    return _summarize(
        snapshot, labelling, trial, procedure, svc.describe(), notes,
        lambda rows: [tests[row] for row in rows],
    )  # fmt: skip


def cross_validate(
    snapshot: Snapshot, folds: int, labelling: Labelling, progress: Progress
) -> Evaluation:
    labelling.check(snapshot)
    model, sample = snapshot.model, draw(snapshot, progress, most=MAX_DOCUMENTS)
    if len(sample.names) < 2:
        raise InputError("Cross-validation needs two labels or more; index documents of another.")
    places, unit = assign_folds(sample, folds), "documents"
    if passages.has_passages(snapshot):
        # A passage would give away the others of its document.
        parents = list(map(passages.parent_of, sample.ids))
        _, firsts, numbers = np.unique(np.array(parents, object), True, True)
        places, unit = places[firsts][numbers], "passages"
    svc = LinearSvcBaseline(model.analysis, sample.texts, sample.labels)
    answers, baseline = list[Answer](), list[frozenset[str]]()
    for place in np.unique(places).tolist():
        kept, held = np.flatnonzero(places != place), np.flatnonzero(places == place)
        if not len(kept):
            raise InputError("Cross-validation needs more labelled documents; index some.")
        within = _prefixed(progress, f"Fold {place + 1} of {folds}")
        if not answers:
            svc.tune(kept, within)
        others = labelling.fresh_index(model, sample, kept, within)
        answers += labelling.answers(others, [sample.texts[row] for row in held.tolist()], within)
        baseline += svc.answers(kept, held, within)
    order = np.argsort(places, kind="stable")
    trial = _Trial([sample.ids[row] for row in order], sample.labels_of(order), answers, baseline)
    procedure = (
        f"{labelling.describe(model)}, by {folds}-fold cross-validation on {len(sample):,} "
        f"labelled {unit}. Each fold counts its term weights afresh"
    )
    procedure += " and runs fit again." if labelling.is_fitted(model) else "."
    notes = []
    if sample.population > len(sample):
        notes.append(
            f"This is a sample of the {sample.population:,} labelled {unit}. With all of them to "
            "learn from, the index is likely to do better."
        )
    return _summarize(
        snapshot, labelling, trial, procedure, svc.describe(), notes,
        lambda rows: stored_documents(snapshot, [trial.ids[row] for row in rows]),
    )  # fmt: skip


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage, done: progress(f"{prefix}. {stage}", done)


def _copies(snapshot: Snapshot, tests: list[Document]) -> list[str]:
    """The tests with all the words of a labelled document and no other, in any order or case."""

    def words(document: Document) -> int:
        return hash(" ".join(sorted(_WORD.findall(fold(document.text)))))

    indexed = set(map(words, passages.documents(snapshot, Selection(labelled_only=True))))
    indexed.discard(hash(""))
    return [test.id for test in tests if words(test) in indexed]


def _summarize(
    snapshot: Snapshot,
    labelling: Labelling,
    trial: _Trial,
    procedure: str,
    baseline: str,
    notes: list[str],
    documents_of: Callable[[list[int]], list[Document]],
) -> Evaluation:
    answers, expected = trial.answers, list(map(frozenset, trial.labels))
    given = [frozenset(answer.labels) for answer in answers]
    scores, by_label = label_metrics.compare_labels(expected, given, trial.baseline)

    answered = [row for row, answer in enumerate(answers) if answer.labels]
    confidences = np.array([answers[row].confidence for row in answered])
    right = np.array([given[row] == expected[row] for row in answered])
    bins, calibration_error = label_metrics.calibration_of(confidences, right)

    def gravity(row: int) -> tuple[bool, float]:
        return not expected[row] & given[row], answers[row].confidence

    def mistake(row: int, document: Document) -> Mistake:
        answer, own = answers[row], expected[row]
        neighbors = neighbors_of(snapshot, answer.neighbors, lambda d: not own.isdisjoint(d.labels))
        return Mistake(
            trial.ids[row], excerpt(document.text, QUERY_WIDTH), list(trial.labels[row]),
            answer.labels, answer.confidence, neighbors,
        )  # fmt: skip

    wrong = (row for row in range(len(answers)) if expected[row] != given[row])
    worst = heapq.nlargest(WORST, wrong, gravity)
    return Evaluation(
        task="classification",
        procedure=procedure,
        baseline_name="LinearSVC",
        baseline=baseline,
        size=len(answers),
        unanswered=len(answers) - len(answered),
        scores=scores,
        alpha=labelling.alpha_of(snapshot.model),
        notes=notes,
        multi_label=any(len(labels) > 1 for labels in (*expected, *given)),
        labels=by_label,
        confusion=label_metrics.confusion_of(expected, given),
        coverage=label_metrics.coverage_of(confidences, right, len(answers)),
        calibration=bins,
        calibration_error=calibration_error,
        mistakes=list(map(mistake, worst, documents_of(worst))),
    )

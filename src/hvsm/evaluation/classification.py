"""`classify` against known labels: on a test file, or by cross-validation on the index."""

import heapq
from collections.abc import Callable, Iterator

import numpy as np

from hvsm.document import Document
from hvsm.errors import InputError
from hvsm.evaluation import label_metrics
from hvsm.evaluation.baseline import flat_parts, flattened
from hvsm.evaluation.excerpts import WORST, excerpt, neighbors_of, stored_documents
from hvsm.evaluation.folds import assign_folds, labelled_sample
from hvsm.evaluation.labelling import Answer, Voting
from hvsm.evaluation.notes import counted_note
from hvsm.evaluation.results import Evaluation, Mistake
from hvsm.evaluation.scratch import PART_DOCUMENTS, Counted, fingerprints
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Snapshot


def evaluate_on_test(
    snapshot: Snapshot, queries: list[Document], voting: Voting, progress: Progress
) -> Evaluation:
    model = snapshot.model
    voting.check(snapshot)
    labelled = [query for query in queries if query.labels]
    if not labelled:
        raise InputError(
            "No test document has a label. Add a label column, or give qrels to evaluate search."
        )
    tests = _count(model, labelled, progress)
    answers = voting.answers(snapshot, tests, progress)
    flat_tests = flattened(model, tests)
    marks, copied = fingerprints(flat_tests.counts), np.zeros(len(tests), bool)
    indexed_labels: set[str] = set()

    def inspected_parts() -> Iterator[Counted]:
        for part in flat_parts(snapshot, progress):
            copied[np.isin(marks, fingerprints(part.counts)) & (marks > 0)] = True
            indexed_labels.update(*part.labels)
            yield part

    on_baseline = _prefixed(progress, "Flat VSM")
    baseline = voting.flat_answers(model, inspected_parts(), flat_tests, on_baseline)
    known = snapshot.fetch(tests.ids, Needs.IDS)[0] >= 0
    notes = [
        *counted_note(
            "Test rows without a label, left out", [q.id for q in queries if not q.labels]
        ),
        *counted_note(
            "Test ids that are also in the index; if they are the same documents, the scores are "
            "too high",
            [tests.ids[row] for row in np.flatnonzero(known)],
        ),
        *counted_note(
            "Test documents with the very words of an indexed one, which makes them easy",
            [tests.ids[row] for row in np.flatnonzero(copied)],
        ),
        *counted_note(
            "Test labels that no indexed document has, counted as missed",
            sorted(set[str]().union(*tests.labels) - indexed_labels),
        ),
    ]
    procedure = f"{voting.describe(model)}, on {len(tests):,} test documents."
    return _summarize(
        snapshot, voting, tests, answers, baseline, procedure, notes,
        lambda rows: [labelled[row] for row in rows],
    )  # fmt: skip


def cross_validate(
    snapshot: Snapshot, folds: int, voting: Voting, progress: Progress
) -> Evaluation:
    model = snapshot.model
    voting.check(snapshot)
    sample, total = labelled_sample(snapshot)
    if len(set[str]().union(*sample.labels)) < 2:
        raise InputError("Cross-validation needs two labels or more; index documents of another.")
    flat = flattened(model, sample)
    places = assign_folds(flat, folds)
    held_out, answers, baseline = list[Counted](), list[Answer](), list[Answer]()
    for fold in range(folds):
        kept, held = np.flatnonzero(places != fold), np.flatnonzero(places == fold)
        held_out.append(sample.take(held))
        within = _prefixed(progress, f"Fold {fold + 1} of {folds}")
        answers += voting.fold_answers(model, sample.parts(kept), held_out[-1], within)
        baseline += voting.flat_answers(model, flat.parts(kept), flat.take(held), within)
    tests = Counted.join(held_out)
    procedure = (
        f"{voting.describe(model)}, by {folds}-fold cross-validation on {len(tests):,} labelled "
        "documents. Each fold counts its term weights afresh"
    )
    procedure += " and runs fit again." if voting.is_fitted(model) else "."
    notes = []
    if total > len(tests):
        notes.append(
            f"This is a sample of the {total:,} labelled documents. With all of them to learn "
            "from, the index is likely to do better."
        )
    return _summarize(
        snapshot, voting, tests, answers, baseline, procedure, notes,
        lambda rows: stored_documents(snapshot, [tests.ids[row] for row in rows]),
    )  # fmt: skip


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage, done: progress(f"{prefix}. {stage}", done)


def _count(model: Model, documents: list[Document], progress: Progress) -> Counted:
    def counted(batch: list[Document], counts: Counts) -> Counted:
        return Counted([d.id for d in batch], [tuple(d.labels) for d in batch], counts)

    parts, done = [], 0
    for part in model.analyzer.map_counts(
        counted, documents, lambda document: document.text, batch_size=PART_DOCUMENTS
    ):
        parts.append(part)
        done += len(part)
        progress("Analysing", done)
    return Counted.join(parts)


def _summarize(
    snapshot: Snapshot,
    voting: Voting,
    tests: Counted,
    answers: list[Answer],
    baseline: list[Answer],
    procedure: str,
    notes: list[str],
    documents_of: Callable[[list[int]], list[Document]],
) -> Evaluation:
    model = snapshot.model
    expected = list(map(frozenset, tests.labels))
    given, flat = ([frozenset(answer.labels) for answer in own] for own in (answers, baseline))
    scores, by_label = label_metrics.compare_labels(expected, given, flat)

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
            tests.ids[row], excerpt(document.text), list(tests.labels[row]), answer.labels,
            answer.confidence, neighbors,
        )  # fmt: skip

    wrong = (row for row in range(len(tests)) if expected[row] != given[row])
    worst = heapq.nlargest(WORST, wrong, gravity)
    return Evaluation(
        task="classification",
        procedure=procedure,
        baseline=voting.describe_baseline(),
        size=len(tests),
        unanswered=len(tests) - len(answered),
        scores=scores,
        alpha=voting.alpha_of(model),
        notes=notes,
        multi_label=any(len(labels) > 1 for labels in (*expected, *given)),
        labels=by_label,
        confusion=label_metrics.confusion_of(expected, given),
        coverage=label_metrics.coverage_of(confidences, right, len(tests)),
        calibration=bins,
        calibration_error=calibration_error,
        mistakes=list(map(mistake, worst, documents_of(worst))),
    )

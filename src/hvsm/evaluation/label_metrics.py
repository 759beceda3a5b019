"""Scores of given labels against expected ones, for one label a document or several."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.evaluation.bootstrap import paired_scores
from hvsm.evaluation.results import CalibrationBin, Confusion, Coverage, LabelScores, Score
from hvsm.learning.metrics import calibration_error, confidence_bins, f1_scores, ratio
from hvsm.learning.sample import indicators

Labels = frozenset[str]

_COVERAGE_POINTS = 100
# Past this many in one document, pairs of a missed and a wrong label say nothing and cost much.
_MAX_PAIRS = 100


class _Outcomes:
    """One side's outcomes as sparse [case, label] arrays, so that a resample is one product."""

    def __init__(self, expected: Sequence[Labels], given: Sequence[Labels], names: list[str]):
        self.expected, self.given = (
            indicators(list(map(sorted, own)), names) for own in (expected, given)
        )
        self.right = self.expected.multiply(self.given)
        self.exact = np.array([a == b for a, b in zip(expected, given, strict=True)], np.float64)

    def totals(self, sizes: Floats) -> tuple[Floats, Floats, Floats]:
        return sizes @ self.right, sizes @ self.expected, sizes @ self.given

    def scores(self, sizes: Floats) -> Floats:
        return np.stack([sizes @ self.exact / sizes.sum(axis=1), *f1_scores(*self.totals(sizes))])

    def by_label(self, sizes: Floats) -> Floats:
        """Rows of precision, recall and F1."""
        right, expected, given = self.totals(sizes)
        return ratio(right, np.stack([given, expected, (expected + given) / 2]))


def compare_labels(
    expected: Sequence[Labels], given: Sequence[Labels], baseline: Sequence[Labels]
) -> tuple[dict[str, Score], list[LabelScores]]:
    """The overall scores, and those of each label: the lowest F1 first, then the commonest."""
    tally = Counter(zip(expected, given, baseline, strict=True))
    # Sorted, so that the intervals do not depend on the order of the documents.
    cases = sorted(tally, key=lambda case: list(map(sorted, case)))
    sizes = np.array([tally[case] for case in cases], np.float64)
    names = sorted({label for case in cases for labels in case for label in labels})
    truth, *answers = zip(*cases, strict=True)
    ours, theirs = (_Outcomes(truth, own, names) for own in answers)
    metrics = {"accuracy": "Accuracy", "micro_f1": "Micro F1", "macro_f1": "Macro F1"}
    _, documents, answered = ours.totals(sizes)
    rows = np.vstack([ours.by_label(sizes), theirs.by_label(sizes)[2]]).T.tolist()
    return paired_scores(metrics, sizes, ours.scores, theirs.scores), [
        LabelScores(names[label], int(documents[label]), *rows[label])
        for label in np.lexsort((-documents, [row[2] for row in rows]))
        if documents[label] or answered[label]
    ]


def confusion_of(expected: Sequence[Labels], given: Sequence[Labels]) -> list[Confusion]:
    """Commonest first. Within a document, each missed label pairs with each wrong one."""
    cells: Counter[tuple[str | None, str | None]] = Counter()
    for (wanted, got), size in Counter(zip(expected, given, strict=True)).items():
        pairs: list[tuple[str | None, str | None]] = [(label, label) for label in wanted & got]
        missed, wrong = wanted - got, got - wanted
        if 0 < len(missed) * len(wrong) <= _MAX_PAIRS:
            pairs += product(missed, wrong)
        else:
            pairs += [*product(missed, [None]), *product([None], wrong)]
        cells.update(dict.fromkeys(pairs, size))
    ordered = sorted(cells, key=lambda pair: (-cells[pair], pair[0] or "", pair[1] or ""))
    return [Confusion(*pair, cells[pair]) for pair in ordered]


def coverage_of(confidences: Floats, right: Array, total: int) -> list[Coverage]:
    """From the surest answers to all of them, in steps of about a hundredth of `total` queries."""
    order = np.argsort(-confidences, kind="stable")
    ranked, running = confidences[order], np.cumsum(right[order])
    steps = np.linspace(0, len(ranked), _COVERAGE_POINTS + 1)[1:]
    # A threshold keeps equal confidences together.
    thresholds = ranked[np.ceil(steps).astype(int) - 1] if len(ranked) else ranked
    kept = np.unique(np.searchsorted(-ranked, -thresholds, side="right")).tolist()
    return [Coverage(float(ranked[n - 1]), n / total, float(running[n - 1] / n)) for n in kept]


def calibration_of(confidences: Floats, right: Array) -> tuple[list[CalibrationBin], float | None]:
    """Bins of equal width, and their mean gap between confidence and accuracy, by size."""
    places = confidence_bins(confidences)
    bins = [
        CalibrationBin(float(confidences[own].mean()), float(right[own].mean()), int(own.sum()))
        for own in (places == place for place in np.unique(places))
    ]
    return bins, calibration_error(confidences, right) if bins else None

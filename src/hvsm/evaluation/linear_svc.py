"""The baseline of classification: TF-IDF and scikit-learn's LinearSVC, tuned as a user would."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.svm import LinearSVC

from hvsm.analysis import Analysis
from hvsm.analysis.settings import FUNCTION, PAIR, WORD
from hvsm.arrays import Integers
from hvsm.evaluation.terms import count_terms, plain_analyzer
from hvsm.learning.sample import indicators
from hvsm.progress import Progress, silent
from hvsm.space.counts import Counts
from hvsm.space.terms import dimension_of

_OTHER_COSTS = (0.3, 3.0)  # beside C = 1
_TUNING_DOCUMENTS, _TUNING_LABELS = 4000, 100
_FEW_DOCUMENTS = 2000  # With more, a term that only one has is dropped.
_SHORT_TEXT = 500  # Character n-grams of longer texts take minutes, and gain little.
_WORDS, _PAIRS = "stems", "stems and their pairs, with no stop list"
_CHARACTERS = "stems, their pairs and character 2- to 5-grams"


class LinearSvcBaseline:
    """Rows are those of `texts`, and `labels` are those of the first ones."""

    def __init__(
        self, analysis: Analysis, texts: Sequence[str], labels: Sequence[tuple[str, ...]]
    ) -> None:
        self._labels, self._choice = labels, (_WORDS, 1.0)
        parts = count_terms(plain_analyzer(analysis, texts), texts, str, WORD, FUNCTION, PAIR)
        matrix = Counts.join([counts for _, counts in parts]).matrix()
        terms = matrix.sparse(matrix.counts.astype(np.float64))
        # Each kind of features is a list of blocks, which get length 1 one by one.
        self._features = {
            _WORDS: [terms[:, dimension_of(matrix.terms.keys) == 0]],
            _PAIRS: [terms],
        }
        if sum(map(len, texts)) < _SHORT_TEXT * len(texts):
            grams = HashingVectorizer(
                analyzer="char_wb", ngram_range=(2, 5), norm=None, alternate_sign=False
            )
            self._features[_CHARACTERS] = [terms, csr_array(grams.transform(texts))]

    def describe(self) -> str:
        return "TF-IDF of {}, and C = {:g}; tuned on the training documents.".format(*self._choice)

    def tune(self, training: Integers, progress: Progress) -> None:
        """Choose the features and then C, on every fourth of some of the training rows."""
        sizes = Counter(label for row in training.tolist() for label in self._labels[row])
        common = {label for label, _ in sizes.most_common(_TUNING_LABELS)}
        rows = training[[common.issuperset(self._labels[row]) for row in training.tolist()]]
        rows = rows[:: -(-len(rows) // _TUNING_DOCUMENTS) or 1]
        kept, held = rows[np.arange(len(rows)) % 4 > 0], rows[::4]
        scores: dict[tuple[str, float], int] = {}

        def best_of(*choices: tuple[str, float]) -> tuple[str, float]:
            for choice in choices:
                pairs = zip(held, self._predict(choice, kept, held, silent), strict=True)
                scores[choice] = sum(set(self._labels[row]) == given for row, given in pairs)
                progress("LinearSVC. Tuning", len(scores))
            return max(scores, key=scores.__getitem__)

        if len(kept):
            features, _ = best_of(*((name, 1.0) for name in self._features))
            self._choice = best_of(*((features, cost) for cost in _OTHER_COSTS))

    def answers(
        self, training: Integers, tests: Integers, progress: Progress
    ) -> list[frozenset[str]]:
        return self._predict(self._choice, training, tests, progress)

    def _predict(
        self, choice: tuple[str, float], training: Integers, tests: Integers, progress: Progress
    ) -> list[frozenset[str]]:
        """The best label; where documents have several, also each with a margin above 0.

        Labels are learned one at a time, since the weights of thousands would not fit in memory.
        """
        labels = [self._labels[row] for row in training.tolist()]
        names = sorted(set[str]().union(*labels))
        targets, several = indicators(labels, names).T.tocsr(), max(map(len, labels)) > 1
        known, unknown = self._vectors(choice[0], training, tests)
        best, margins = np.zeros(len(tests), np.int64), np.full(len(tests), -np.inf)
        given: list[set[str]] = [set() for _ in tests]
        for number, name in enumerate(names):
            own = _margins(known, targets[[number]].toarray()[0], unknown, choice[1])
            best[own > margins], margins = number, np.maximum(own, margins)
            for row in np.flatnonzero(own > 0).tolist() if several else ():
                given[row].add(name)
            progress("LinearSVC. Labels learned", number + 1)
        return [frozenset({names[n], *own}) for n, own in zip(best.tolist(), given, strict=True)]

    def _vectors(self, features: str, training: Integers, tests: Integers) -> tuple[Any, Any]:
        known, unknown = [], []
        for block in self._features[features]:
            own = block[training]
            used = np.flatnonzero(np.bincount(own.indices) > (len(training) > _FEW_DOCUMENTS))
            if len(used):
                tfidf = TfidfTransformer(sublinear_tf=True)
                known.append(tfidf.fit_transform(own[:, used]))
                unknown.append(tfidf.transform(block[tests][:, used]))
        if not known:
            return np.zeros((len(training), 1)), np.zeros((len(tests), 1))
        return hstack(known, "csr"), hstack(unknown, "csr")


def _margins(known: Any, has_label: Any, unknown: Any, cost: float) -> Any:
    if has_label.all():
        return np.ones(unknown.shape[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm = LinearSVC(C=cost, dual=True, tol=0.01, random_state=0).fit(known, has_label)
    return svm.decision_function(unknown)

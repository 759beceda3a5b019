"""How well an index labels or finds documents, beside a linear SVM or BM25."""

from hvsm.evaluation.evaluating import EvaluateOptions, evaluate
from hvsm.evaluation.results import Evaluation, Score

__all__ = ["EvaluateOptions", "Evaluation", "Score", "evaluate"]

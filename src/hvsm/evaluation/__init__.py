"""How well an index labels or finds documents, beside the flat vector space model."""

from hvsm.evaluation.evaluating import EvaluateOptions, evaluate
from hvsm.evaluation.results import Evaluation, Score

__all__ = ["EvaluateOptions", "Evaluation", "Score", "evaluate"]

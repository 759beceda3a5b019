"""`fit`: learns α, the term weights, the vote and an SVM from labels, or α from judgments."""

from hvsm.learning.fitting import fit
from hvsm.learning.options import FitOptions
from hvsm.learning.report import FitReport, Outcome

__all__ = ["FitOptions", "FitReport", "Outcome", "fit"]

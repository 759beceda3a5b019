"""`fit`: learns the vote, an SVM and their blend from labels, or search's α from judgments."""

from hvsm.learning.fitting import fit, learn, refit
from hvsm.learning.learned import Learned, unfitted
from hvsm.learning.options import FitOptions
from hvsm.learning.report import FitReport, Outcome

__all__ = ["FitOptions", "FitReport", "Learned", "Outcome", "fit", "learn", "refit", "unfitted"]

"""The model of an index, and the queries and exact scores that follow from it."""

from hvsm.model.comparison import Comparison, compare
from hvsm.model.model import Model, Part
from hvsm.model.queries import Constraints, Queries, weigh
from hvsm.model.settings import Settings

__all__ = ["Comparison", "Constraints", "Model", "Part", "Queries", "Settings", "compare", "weigh"]

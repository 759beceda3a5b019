"""Text to tokens to tags to counts per dimension."""

from hvsm.analysis.analyzer import Analyzer, Token
from hvsm.analysis.settings import Analysis, Dimensions, StopWords

__all__ = ["Analysis", "Analyzer", "Dimensions", "StopWords", "Token"]

"""The encoders that turn texts into dense vectors: built in, neural, pretrained or learned."""

from hvsm.vectors.objects import offer
from hvsm.vectors.sets import CORPUS, Choice, encoder_of, is_outgrown, recorded_name, refresh, start

__all__ = [
    "CORPUS",
    "Choice",
    "encoder_of",
    "is_outgrown",
    "offer",
    "recorded_name",
    "refresh",
    "start",
]

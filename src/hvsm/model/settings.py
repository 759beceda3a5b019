"""The choices that `fit` can change. The defaults serve until it does."""

from dataclasses import dataclass, field
from typing import Any

from hvsm.space.alpha import PARTS_OF_SPEECH

DENSE_SUFFIX = "_vector"
# A sentence encoder knows more than static vectors do, and counts for more.
ENCODED_SEARCH = "search with an encoder"
# The row of starting weights for classify where texts are short.
SHORT_CLASSIFY = "classify short texts"
USUAL_POWER = 4.0

_STARTING_ALPHA = {
    "word": 1.0,
    "noun": 0.4,
    "adjective": 0.4,
    "phrase": 0.4,
    "verb": 0.2,
    "predicate": 0.2,
    "adverb": 0.1,
    "other": 0.1,
    "exact": 0.0,
    "function": 0.0,
    "pair": 0.0,
    "meaning": 0.5,
    "word_vector": 0.3,
    "noun_vector": 0.2,
}
# These and the slope are checked by benchmarks/search.py.
_SEARCH_ALPHA = dict.fromkeys(PARTS_OF_SPEECH, 0.35) | {
    "phrase": 0.0, "exact": 0.3, "function": 1.0, "pair": 0.35, "meaning": 1.5, "coverage": 1.0,
}  # fmt: skip
# Where a job differs.
_STARTING_ALPHA_OF = {
    "search": _SEARCH_ALPHA,
    ENCODED_SEARCH: _SEARCH_ALPHA | {"meaning": 2.1},
    "classify": {"meaning": 0.8},
    SHORT_CLASSIFY: {"phrase": 0.0, "exact": 0.3, "function": 1.0, "pair": 0.6, "meaning": 1.5},
}  # fmt: skip


def starting_power(has_short_texts: bool) -> float:
    """The neighbours of a short text score much alike, so it takes a sharper vote to part them."""
    return 2 * USUAL_POWER if has_short_texts else USUAL_POWER


def starting_alpha(dimension: str, job: str = "classify") -> float:
    """Sentence roles and the user's word lists start like nouns."""
    usual = _STARTING_ALPHA.get(dimension, 0.0 if dimension.endswith(DENSE_SUFFIX) else 0.4)
    return _STARTING_ALPHA_OF.get(job, {}).get(dimension, usual)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    # α by job and dimension; a job that is not here has the starting weights.
    alpha: dict[str, dict[str, float]] = field(default_factory=dict)
    # How far search normalises by length: BM25's b.
    slope: float = 0.6
    # The term weights of classify: one of space.weights.WEIGHTINGS.
    weighting: str = "kl"
    # classify keeps this many of a query's heaviest terms; 0 keeps all.
    max_terms: int = 48
    neighbors: int = 30
    # A neighbour votes with its similarity to this power; None is the starting one.
    power: float | None = None
    # Above 0, the neighbours vote by ridge regression with this penalty, and `power` is not used.
    ridge: float = 0.0
    # The ridge vote weighs the start of a text, such as a title, up to 1 + lead times as much.
    lead: float = 0.0
    # The options with which `fit` last learned from labels; None until it has.
    fit_options: dict[str, Any] | None = None
    # Whether `fit` has seen queries and their judgments.
    search_fitted: bool = False

"""α: the weight of each dimension."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hvsm.arrays import Floats
from hvsm.errors import InputError

Alpha = str | Mapping[str, float]

PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")
PRESETS = ("equal", "paper", "vocabulary")
_PAPER = dict(zip(PARTS_OF_SPEECH, (0.9, 0.8, 0.9, 0.8, 0.6), strict=True))
# Scores are float32 and hold α², so weights beyond these would overflow or vanish.
_SMALLEST, _LARGEST = 1e-6, 1e6


def resolve_alpha(alpha: Alpha, dimensions: Sequence[str], vocabulary: Mapping[str, int]) -> Floats:
    """α in the order of `dimensions`, from a mapping, "noun=0.9,verb=0.8" or a preset's name.

    A dimension that is not named gets 0. The presets weigh the dimensions in `vocabulary`, which
    gives the number of distinct terms in each.
    """
    weights = _parse(alpha, vocabulary) if isinstance(alpha, str) else alpha
    if not isinstance(weights, Mapping):
        raise InputError(f"alpha must be a mapping such as {{'noun': 1}}, not {alpha!r:.80}.")
    resolved = np.zeros(len(dimensions))
    for name, weight in weights.items():
        if name not in dimensions:
            raise InputError(
                f"Unknown dimension {name!r} in alpha; this index has {', '.join(dimensions)}."
            )
        try:
            value = float(weight)
        except (TypeError, ValueError):
            value = math.nan
        if not (value == 0 or _SMALLEST <= value <= _LARGEST):
            raise InputError(
                f"The alpha of {name} is {weight!r}; give 0, or a number from {_SMALLEST:g} "
                f"to {_LARGEST:g}."
            )
        resolved[dimensions.index(name)] = value
    if not resolved.any():
        raise InputError("Every alpha is zero, so nothing can match; give one a positive weight.")
    return resolved


def _parse(text: str, vocabulary: Mapping[str, int]) -> Mapping[str, float | str]:
    preset = text.strip().lower()
    if preset == "paper":
        return _PAPER
    if preset == "equal" or (preset == "vocabulary" and not any(vocabulary.values())):
        return dict.fromkeys(vocabulary, 1.0)
    if preset == "vocabulary":  # eq. 31
        total = sum(vocabulary.values())
        return {name: size and max(size / total, _SMALLEST) for name, size in vocabulary.items()}
    weights: dict[str, float | str] = {}
    for pair in filter(str.strip, preset.split(",")):
        name, equals, weight = (part.strip() for part in pair.partition("="))
        if not equals or name in weights:
            raise InputError(
                f"Cannot read {pair!r} in alpha; name each dimension once, as in "
                f"noun=0.9,verb=0.8, or give a preset: {', '.join(PRESETS)}."
            )
        weights[name] = weight
    return weights

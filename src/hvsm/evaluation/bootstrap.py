"""Paired confidence intervals: the index and the baseline are scored on the same resamples."""

from collections.abc import Callable, Mapping

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.evaluation.results import Score

RESAMPLES = 2_000
_AT_ONCE = 50
_SEED = 0

# From [resample, case] counts to [metric, resample] scores.
Scorer = Callable[[Floats], Floats]


def paired_scores(
    names: Mapping[str, str], sizes: Array, ours: Scorer, baseline: Scorer
) -> dict[str, Score]:
    """Percentile intervals. Case i stands for `sizes[i]` queries that both sides treated alike."""
    random, total = np.random.default_rng(_SEED), int(sizes.sum())
    differences = []
    for _ in range(RESAMPLES // _AT_ONCE):
        drawn = random.multinomial(total, sizes / total, _AT_ONCE).astype(np.float64)
        differences.append(ours(drawn) - baseline(drawn))
    lows, highs = np.quantile(np.hstack(differences), [0.025, 0.975], axis=1)
    observed = sizes[None].astype(np.float64)
    values, bases = ours(observed)[:, 0], baseline(observed)[:, 0]
    rows = np.column_stack([values, bases, values - bases, lows, highs]).tolist()
    return {key: Score(name, *row) for (key, name), row in zip(names.items(), rows, strict=True)}

"""The terms of the baselines. They follow an index's language, and none of its other choices."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from hvsm.analysis import Analysis, Analyzer
from hvsm.analysis.languages import detect
from hvsm.compiled import Item
from hvsm.space.counts import Counts
from hvsm.space.terms import dimension_of

_BATCH_TEXTS = 1024


def plain_analyzer(analysis: Analysis, texts: Sequence[str]) -> Analyzer:
    """`texts` tell the language, where the index has not recorded one."""
    return Analyzer(Analysis(language=analysis.language or detect(texts)))


def count_terms(
    analyzer: Analyzer, items: Iterable[Item], text_of: Callable[[Item], str], *dimensions: str
) -> Iterator[tuple[list[Item], Counts]]:
    """Batches of the items, with their counts in those dimensions."""
    numbers = list(map(analyzer.analysis.dimensions.index, dimensions))

    def kept(batch: list[Item], counts: Counts) -> tuple[list[Item], Counts]:
        at = np.flatnonzero(np.isin(dimension_of(counts.keys), numbers))
        return batch, Counts(np.searchsorted(at, counts.bounds), counts.keys[at], counts.counts[at])

    return analyzer.map_counts(kept, items, text_of, batch_size=_BATCH_TEXTS)

"""The line of a document that best shows why it was found."""

import numpy as np

from hvsm.analysis import Analyzer
from hvsm.analysis.settings import BUILTIN
from hvsm.model import Queries
from hvsm.space.terms import STEM_MASK, TermSet

WIDTH = 160
_LEAD = 25
_SPACY_REACH = 2_000  # spaCy would take seconds over a long text.


def snippet(analyzer: Analyzer, text: str, queries: Queries, query: int) -> str:
    start = 0
    if len(text) > WIDTH:
        reach = len(text) if analyzer.analysis.tagger == BUILTIN else _SPACY_REACH
        start = _best_start(analyzer, text[:reach], queries, query)
    line = " ".join(text[start : start + 4 * WIDTH].split())
    if len(line) > WIDTH or start + 4 * WIDTH < len(text):
        line = line[: max(line.rfind(" ", 0, WIDTH + 1), WIDTH - _LEAD)] + "…"
    return "…" + line if start else line


def _best_start(analyzer: Analyzer, text: str, queries: Queries, query: int) -> int:
    span = slice(*queries.bounds[query : query + 2])
    stems = TermSet.of(queries.keys[span] & STEM_MASK)
    weights = np.bincount(stems.find(queries.keys[span] & STEM_MASK), queries.boosts[span])
    tagged = analyzer.tagger.tag([text])
    found = stems.find(tagged.stems)
    tokens = np.flatnonzero(found < len(stems))
    if not len(tokens):
        return 0
    found, starts = found[tokens], tagged.starts[tokens].astype(np.int64)
    # A word that is said again within the line shows nothing new.
    order = np.argsort(found, kind="stable")
    gains = weights[found]
    gains[order[1:][(np.diff(found[order]) == 0) & (np.diff(starts[order]) < WIDTH)]] *= 0.1
    totals = np.append(0.0, np.cumsum(gains))
    best = starts[
        np.argmax(totals[np.searchsorted(starts, starts + WIDTH - 2 * _LEAD)] - totals[:-1])
    ]
    if best <= _LEAD:
        return 0
    return int(text.find(" ", best - _LEAD, best) + 1 or best)

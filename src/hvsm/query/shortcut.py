"""One plain search in one compiled call.

On a small index, passing arrays between Python and Numba takes most of a short query's time. This
chains the same kernels that a batch runs, so the results are the same to the bit.
"""

from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from hvsm.analysis.builtin import BuiltinTagger, tag_tokens
from hvsm.analysis.counting import count_tokens
from hvsm.analysis.tokenizer import tokenize
from hvsm.arrays import Array, Floats, Integers
from hvsm.compiled import kernel
from hvsm.model.queries import weigh_terms, weighing_of
from hvsm.query.hits import Hit, hits_of
from hvsm.space.terms import code_points
from hvsm.stores.embedded.heaps import unload_heaps
from hvsm.stores.embedded.ranking import borrow_scratch, idle_scratch, rank_segment
from hvsm.stores.embedded.snapshot import EmbeddedSnapshot
from hvsm.stores.protocol import Ranking, Selection, Snapshot, Table

MAX_CHARACTERS = 1000
MAX_K = 1000

_Arguments = tuple[Any, ...]
_plans: WeakKeyDictionary[Snapshot, _Arguments] = WeakKeyDictionary()


@kernel
def _search(
    text: Array,
    k: int,
    scratch: _Arguments,
    lexicon: tuple[Array, Array],
    tagging: _Arguments,
    counting: _Arguments,
    curve: Floats,
    weighing: _Arguments,
    target: _Arguments,
) -> tuple[bool, Integers, Integers, Floats]:
    """Whether the lexicon knew every spelling, and if so the ranking."""
    heaps, heap_rows = np.zeros((1, k), np.uint64), np.empty((1, k), np.int64)
    lengths = np.empty(1, np.int64)
    lengths[0] = len(text)
    # With no room for new types, it stops at the first unknown spelling.
    size, bounds, types, _, _, _ = tokenize(text, lengths, *lexicon, 0, 0)
    if size == 0:
        stems, classes = tag_tokens(bounds, types, *tagging)
        bounds, keys, counts = count_tokens(bounds, stems, classes, classes, *counting)
        values = np.empty(len(counts))
        for entry in range(len(counts)):
            values[entry] = curve[counts[entry]]
        bounds, keys, values, _, boosts, sizes = weigh_terms(bounds, keys, values, *weighing)
        dense = np.empty((0, 0), np.float32)
        rank_segment(
            bounds, keys, boosts, values, sizes, dense, heaps, heap_rows, *scratch, *target
        )
    bounds, rows, scores = unload_heaps(heaps, heap_rows)
    return size == 0, bounds, rows, scores


def _plan(snapshot: Snapshot) -> _Arguments:
    """The last arguments of `_search`, or none where the index needs more than it does."""
    model = snapshot.model
    if (
        not isinstance(snapshot, EmbeddedSnapshot)
        or not isinstance(model.analyzer.tagger, BuiltinTagger)
        or len(snapshot.stored) != 1
        or model.analysis.word_lists
        or model.frequency.is_scaled
        or model.twins
    ):
        return ()
    scoring = model.scoring("search")
    (target,) = snapshot.targets(scoring, Selection(), is_dense=False)
    curve = model.frequency.curve(np.arange(MAX_CHARACTERS + 1))
    return model.analyzer.counting, curve, weighing_of(model, scoring), target.arguments


def search_directly(snapshot: Snapshot, text: str, k: int) -> list[Hit] | None:
    """The hits under the model's own settings, or None where the general way is needed."""
    plan = _plans.get(snapshot)
    if plan is None:
        plan = _plans[snapshot] = _plan(snapshot)
    if not plan or len(text) > MAX_CHARACTERS or k > MAX_K:
        return None
    model = snapshot.model
    tagger = cast(BuiltinTagger, model.analyzer.tagger)
    points, scratch = code_points(text), borrow_scratch()
    while True:
        worker = tagger.borrow_worker()
        is_known, bounds, rows, scores = _search(
            points, k, scratch, worker.lexicon.tables, worker.tables, *plan
        )
        tagger.idle.append(worker)
        if is_known:
            break
        tagger.tag([text])
    idle_scratch.append(scratch)
    ranking = Ranking(bounds, rows, scores, cast(Table, snapshot))
    return hits_of(model, None, [text], ranking, explained=False)[0]

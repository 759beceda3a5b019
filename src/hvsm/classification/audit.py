"""`audit`: the indexed documents whose neighbours vote against their label."""

import heapq
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hvsm import passages
from hvsm.arrays import Floats, row_of_entries
from hvsm.classification.shares import tally
from hvsm.errors import InputError
from hvsm.model import weigh
from hvsm.progress import Progress
from hvsm.query.options import check_count
from hvsm.query.stored import Stored, map_stored
from hvsm.stores.protocol import Needs, Selection, Snapshot

# A sharp vote of the nearest suggests a label. A mild vote of many then tells a wrong label, which
# has no support at all, from a label that is merely easy to confuse. The constants were chosen on
# the training splits of banking77, 20news and r52.
_NEAR, _SHARP = 30, 4
_WIDE, _MILD = 200, 3
_DOUBT = 0.003  # Added to the own label's share, since a share of 0 is partly luck.
_OWN_PASSAGES = 800  # Room for those among the hits.
_SHOWN_NEIGHBORS = 3


@dataclass(frozen=True, slots=True)
class Suspect:
    """`score` is the part of the vote that `suggested` wins against the weakest of `labels`.

    `neighbors` are the ids of the nearest documents that have the suggested label.
    """

    id: str
    labels: list[str]
    suggested: str
    score: float
    neighbors: list[str]


def audit(snapshot: Snapshot, selection: Selection, k: int, progress: Progress) -> list[Suspect]:
    """The k most suspect of the selected documents. Every other labelled document may vote."""
    check_count("k", k)
    if not snapshot.labels():
        raise InputError("No indexed document has a label; index some that do, then audit.")
    found: list[Suspect] = []
    done = 0
    for size, suspects in map_stored(
        lambda stored: (len(stored.ids), _suspects(snapshot, stored)),
        snapshot,
        passages.ids(snapshot, selection),
    ):
        found += suspects
        progress("Auditing", done := done + size)
    return heapq.nsmallest(k, found, lambda suspect: (-round(suspect.score, 6), suspect.id))


def _suspects(snapshot: Snapshot, stored: Stored) -> list[Suspect]:
    model, is_split = snapshot.model, passages.has_passages(snapshot)
    queries = weigh(model, stored.counts, model.scoring("classify"), vectors=stored.dense)
    depth = _WIDE + (_OWN_PASSAGES if is_split else 1)
    ranking = snapshot.rank(queries, depth, Selection(labelled_only=True), Needs.LABELS)
    rows, voters = np.unique(ranking.rows, return_inverse=True)
    ids, label_sets = ranking.table.ids(rows), ranking.table.labels(rows)
    ids = list(map(passages.parent_of, ids)) if is_split else ids
    asking, row_of = row_of_entries(ranking.bounds), {id_: n for n, id_ in enumerate(stored.ids)}
    is_other = np.array([row_of.get(id_, -1) for id_ in ids], np.int64)[voters] != asking
    places = np.cumsum(is_other)
    places -= np.append(0, places)[ranking.bounds[asking]]
    names = sorted({label for own in (*label_sets, *stored.labels) for label in own})

    def shares(neighbors: int, power: int) -> Floats:
        votes = ranking.scores**power * (is_other & (places <= neighbors))
        return tally(
            ranking.bounds, votes, voters, label_sets,
            support=np.zeros(len(stored.ids)), multi_label=True, labels=names,
        ).table()  # fmt: skip

    near, wide = shares(_NEAR, _SHARP), shares(_WIDE, _MILD)
    number, suspects = {name: place for place, name in enumerate(names)}, []
    for row, (id_, labels) in enumerate(zip(stored.ids, stored.labels, strict=True)):
        own = [number[label] for label in labels]
        least, near[row, own] = near[row, own].min(initial=np.inf), 0
        if own and near[row, best := near[row].argmax()] > least:
            score = wide[row, best] / (wide[row, best] + wide[row, own].min() + _DOUBT)
            hits = voters[slice(*ranking.bounds[row : row + 2])].tolist()
            backers = dict.fromkeys(ids[hit] for hit in hits if names[best] in label_sets[hit])
            shown = list(islice(backers, _SHOWN_NEIGHBORS))
            suspects.append(Suspect(id_, list(labels), names[best], float(score), shown))
    return suspects

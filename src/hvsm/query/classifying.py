"""`classify`: the nearest labelled documents vote."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from hvsm.errors import InputError
from hvsm.filters import Where
from hvsm.model import weigh
from hvsm.progress import Progress
from hvsm.query.hits import Hit, hits_of
from hvsm.query.options import answer_each, check_count, depth, select
from hvsm.space.alpha import Alpha
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Snapshot


@dataclass(frozen=True, slots=True)
class Classification:
    """`scores` are shares of the vote, largest first. `label` is None where nothing matches.

    Of labels with equal shares, the one with the nearer neighbour comes first.
    """

    label: str | None
    labels: list[str]
    scores: dict[str, float]
    neighbors: list[Hit]
    confidence: float | None = None


Classifier = Callable[[list[str], Counts], list[Classification]]


def classify(
    snapshot: Snapshot, texts: list[str], progress: Progress, **options: Any
) -> list[Classification]:
    return answer_each(snapshot.model, texts, classifier(snapshot, **options), progress)


def classifier(
    snapshot: Snapshot,
    *,
    k: int | None = None,
    where: Where | None = None,
    filter: Mapping[str, Any] | None = None,
    alpha: Alpha | None = None,
    explain: bool = False,
    method: str | None = None,
    min_confidence: float | None = None,
) -> Classifier:
    """Labels texts from their counts, in any thread. Only `explain` reads the texts."""
    model = snapshot.model
    if model.summary.documents and not model.summary.labels:
        raise InputError("No indexed document has a label; index some that do, then classify.")
    scoring = model.scoring("classify", alpha)
    selection = select(snapshot, where, filter, labelled_only=True)
    neighbors = depth(snapshot, model.settings.neighbors if k is None else check_count("k", k))
    needs = Needs.LABELS | (Needs.DOCUMENTS | Needs.COUNTS if explain else Needs.IDS)

    def answer(batch: list[str], counts: Counts) -> list[Classification]:
        queries = weigh(model, counts, scoring)
        ranking = snapshot.rank(queries, neighbors, selection, needs)
        labels = ranking.table.labels(ranking.rows)
        votes = (ranking.scores**model.settings.power).tolist()
        found = hits_of(model, queries, batch, ranking, explained=explain)
        return [
            _decide(labels[a:b], votes[a:b], hits, model.summary.multi_label)
            for (a, b), hits in zip(pairwise(ranking.bounds.tolist()), found, strict=True)
        ]

    return answer


def _decide(
    labels: list[tuple[str, ...]], votes: list[float], neighbors: list[Hit], multi_label: bool
) -> Classification:
    totals: dict[str, float] = {}
    for own, vote in zip(labels, votes, strict=True):
        for label in own:
            totals[label] = totals.get(label, 0.0) + vote
    whole = sum(votes)
    if not whole:
        return Classification(None, [], {}, neighbors)
    ranked = sorted(totals, key=totals.__getitem__, reverse=True)
    shares = {label: totals[label] / whole for label in ranked}
    others = [label for label in ranked[1:] if multi_label and shares[label] >= 0.4]
    return Classification(ranked[0], [ranked[0], *others], shares, neighbors)

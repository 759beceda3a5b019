"""A blend of the vote and the SVM, which follows the labels that have changed since `fit`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Array, Keys, row_of_entries
from hvsm.classification.shares import Shares, mixed, tally
from hvsm.classification.vote import nearest
from hvsm.model import Part
from hvsm.stores.protocol import Ranking

# Where the SVM's best label leads by this much, the ridge vote is not worth its time.
_CLEAR_LEAD = 0.8
# So many of the nearest neighbours are checked for labels that `fit` has not seen.
_CHECKED = 5
_ROUNDING = 0.02  # Of a similarity, since vectors are stored in bytes.


def label_digests(documents: Iterable[tuple[str, tuple[str, ...]]]) -> Keys:
    """A hash of each document's id and labels."""
    joined = ("\0".join((id_, *labels)) for id_, labels in documents)
    digests = (xxh3_64_intdigest(one.encode(errors="surrogatepass")) for one in joined)
    return np.fromiter(digests, np.uint64)


def is_hard(by_svm: Shares) -> Array:
    return by_svm.leads < _CLEAR_LEAD


def blended(by_vote: Shares, by_svm: Shares, svm_weight: float, *, multi_label: bool) -> Shares:
    """A text without neighbours gets no label."""
    return mixed(by_vote, by_svm, svm_weight * by_vote.is_answered, multi_label=multi_label)


@dataclass(frozen=True, slots=True)
class Blend:
    """`vote` holds the settings in which its vote differs from the model's.

    `seen` has the sorted digests of all documents that had labels at the time of the fit.
    """

    svm_weight: float
    vote: dict[str, Any]
    seen: Keys

    def part(self, **notes: Any) -> Part:
        return Part(
            {"svm_weight": self.svm_weight, "vote": self.vote, **notes}, {"seen": self.seen}
        )

    @classmethod
    def of(cls, part: Part) -> "Blend":
        return cls(part.meta["svm_weight"], part.meta["vote"], part.arrays["seen"])

    def shares(
        self, by_vote: Shares, by_svm: Shares, ranking: Ranking, power: float, *, multi_label: bool
    ) -> Shares:
        """Neighbours that were labelled since the fit count in two ways.

        The SVM knows nothing of them, so it gives way by their part of the nearest votes. And as
        they come closer to the text than any other, their own labels take over.
        """
        top = nearest(ranking, _CHECKED)
        labels = top.table.labels(top.rows)
        digests = label_digests(zip(top.table.ids(top.rows), labels, strict=True))
        is_new = self.seen.take(self.seen.searchsorted(digests), mode="clip") != digests
        shares = blended(by_vote, by_svm, self.svm_weight, multi_label=multi_label)
        if not is_new.any():
            return shares
        texts, votes = row_of_entries(top.bounds), top.scores**power
        cast = np.maximum(np.bincount(texts, votes, len(shares)), 1e-300)
        new_part = np.bincount(texts, votes * is_new, len(shares)) / cast
        shares = mixed(shares, by_vote, new_part, multi_label=multi_label)

        # The last neighbour stands for the older ones that may follow it.
        is_last = np.arange(len(texts)) + 1 == top.bounds[texts + 1]
        new, old = np.zeros((2, len(shares)))
        np.maximum.at(new, texts, top.scores * is_new)
        np.maximum.at(old, texts, top.scores * (~is_new | is_last))
        takeover = (new - old + _ROUNDING) / (np.maximum(1 - old, 0) + _ROUNDING)
        by_new = tally(
            top.bounds, votes * is_new * (top.scores >= new[texts]), np.arange(len(texts)), labels,
            support=new, multi_label=multi_label, labels=by_vote.labels,
        )  # fmt: skip
        return mixed(shares, by_new, takeover.clip(0, 1), multi_label=multi_label)

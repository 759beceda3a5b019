"""Near-copies: documents that share most of their three-word shingles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from tempfile import TemporaryFile
from typing import IO

import numpy as np
from xxhash import xxh3_64_intdigest

from hvsm import passages
from hvsm.analysis.analyzer import batched
from hvsm.arrays import Array, Integers, Keys, bounds_of
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError
from hvsm.grouping.linking import fewest_shared, linked_groups
from hvsm.grouping.shingles import shingles_of
from hvsm.progress import Progress
from hvsm.stores.protocol import Selection, Snapshot

# Below it, texts are no copies, and nearly every pair would have to be compared.
LEAST_THRESHOLD = 0.3
_BATCH_TEXTS = 4096
_MOST_COUNTERS = 1 << 26
_RARITY_SHIFT = np.uint64(58)


@dataclass(frozen=True, slots=True)
class Duplicates:
    """Documents of which each is a near-copy of at least one other. The ids are sorted."""

    ids: list[str]


def duplicates(
    snapshot: Snapshot, selection: Selection, threshold: float, progress: Progress
) -> list[Duplicates]:
    """The largest group first. A blank document is a copy of nothing."""
    if not (isinstance(threshold, Real) and LEAST_THRESHOLD <= threshold <= 1):
        raise InputError(
            f"The threshold is the share of text that copies have in common, from "
            f"{LEAST_THRESHOLD} to 1; it is {threshold!r:.40}."
        )
    ids: list[str] = []
    numbers: list[int] = []  # of each document's text, among the distinct ones

    def distinct_texts() -> Iterator[str]:
        seen: dict[int, int] = {}
        for document in passages.documents(snapshot, selection):
            if document.text and not document.text.isspace():
                fresh = len(seen)
                ids.append(document.id)
                numbers.append(seen.setdefault(xxh3_64_intdigest(document.text.encode()), fresh))
                if numbers[-1] == fresh:
                    yield document.text

    groups = _groups_of_texts(distinct_texts(), float(threshold), progress)[numbers]
    members: dict[int, list[str]] = {}
    for row in np.flatnonzero(np.bincount(groups)[groups] > 1).tolist():
        members.setdefault(groups[row], []).append(ids[row])
    found = sorted(map(sorted, members.values()), key=lambda own: (-len(own), own[0]))
    return list(map(Duplicates, found))


def _groups_of_texts(texts: Iterable[str], threshold: float, progress: Progress) -> Integers:
    """Shingles wait in temporary files, since they take more room than the texts."""
    with TemporaryFile() as every, TemporaryFile() as shared:
        batches, done = [], 0
        for bounds, hashes in on_all_cores(shingles_of, batched(texts, str, _BATCH_TEXTS)):
            every.write(hashes.data)
            batches.append(bounds)
            progress("Reading", done := done + len(bounds) - 1)
        lengths, sizes = _keep_shared(every, batches, shared, threshold, progress)
        if not lengths.any():
            return np.arange(done)
        members = np.asarray(np.memmap(shared, np.uint64, "r"))
        return linked_groups(bounds_of(lengths), members, sizes, threshold)


def _keep_shared(
    every: IO[bytes], batches: list[Integers], kept: IO[bytes], threshold: float, progress: Progress
) -> tuple[Integers, Integers]:
    """Write the shingles that may recur. Returns how many each text has, and how many in all."""

    def read() -> Iterator[tuple[Integers, Keys]]:
        every.seek(0)
        return ((own, np.frombuffer(every.read(8 * own[-1]), np.uint64)) for own in batches)

    # Shingles that share a counter only seem commoner than they are, which changes no result.
    total = sum(int(bounds[-1]) for bounds in batches)
    counters = np.zeros(min(1 << (2 * total).bit_length(), _MOST_COUNTERS), np.uint32)
    for _, hashes in read():
        np.add.at(counters, hashes.view(np.int64) & (len(counters) - 1), np.uint32(1))
    lengths, sizes, done = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for members, length, size in on_all_cores(
        lambda batch: _rarest_first(*batch, counters, threshold), read()
    ):
        kept.write(members.data)
        lengths.append(length)
        sizes.append(size)
        progress("Comparing", done := done + len(size))
    kept.flush()
    return np.concatenate(lengths), np.concatenate(sizes)


def _rarest_first(
    bounds: Integers, hashes: Keys, counters: Array, threshold: float
) -> tuple[Keys, Integers, Integers]:
    """Each text's distinct recurring shingles; none if it has too many others to be a copy."""
    counts, lengths = counters[hashes.view(np.int64) & (len(counters) - 1)], np.diff(bounds)
    recurring = np.diff(bounds_of(counts > 1)[bounds])
    may_match = recurring >= fewest_shared(lengths, threshold)
    chosen = np.flatnonzero((counts > 1) & np.repeat(may_match, lengths))
    rarity = (2 * np.log2(counts[chosen], dtype=np.float32)).astype(np.uint64)
    members = rarity << _RARITY_SHIFT | hashes[chosen] >> (np.uint64(64) - _RARITY_SHIFT)
    spans, is_new = bounds_of(recurring * may_match), np.ones(len(members), bool)
    starts, ends = spans[:-1][may_match], spans[1:][may_match]
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        members[start:end].sort()
    is_new[1:] = members[1:] != members[:-1]
    is_new[starts] = True
    distinct = np.diff(bounds_of(is_new)[spans])
    return members[is_new], distinct, distinct + lengths - recurring

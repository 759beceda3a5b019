"""Which segments to rewrite together. Tiers mean that a document is rewritten only a few times."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hvsm.space.postings import MAX_ROWS

# A segment is built in memory, so these bound the memory that indexing needs.
MAX_ENTRIES = 16_000_000
MAX_BYTES = 96_000_000
TIER = 8


@dataclass(frozen=True, slots=True)
class Size:
    rows: float = 0
    entries: float = 0
    bytes: float = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.rows + other.rows, self.entries + other.entries, self.bytes + other.bytes)

    def __mul__(self, share: float) -> "Size":
        return Size(round(self.rows * share), self.entries * share, self.bytes * share)

    @property
    def fits(self) -> bool:
        return self.rows <= MAX_ROWS and self.entries <= MAX_ENTRIES and self.bytes <= MAX_BYTES


def plan_merges(segments: Sequence[tuple[Size, float]], *, thorough: bool) -> Iterator[list[int]]:
    """Groups of positions in `segments`, each given with the share of it that is not deleted."""
    tiers: defaultdict[int, list[int]] = defaultdict(list)
    chosen = []
    for number, (size, live) in enumerate(segments):
        if live < (1.0 if thorough else 0.5):
            chosen.append(number)
        elif (size * (2 * live)).fits:
            tiers[int(math.log(max(size.rows * live, 1), TIER))].append(number)
    chosen += [n for tier in tiers.values() if thorough or len(tier) >= TIER for n in tier]
    groups: list[list[int]] = []
    total = Size()
    for number in sorted(chosen):
        size = segments[number][0] * segments[number][1]
        if not groups or not (total + size).fits:
            groups.append([])
            total = Size()
        groups[-1].append(number)
        total += size
    return (group for group in groups if len(group) > 1 or segments[group[0]][1] < 1)

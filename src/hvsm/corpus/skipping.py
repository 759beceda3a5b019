"""What a reading passed over, and how that is told."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

Kind = Literal["file", "row", "part"]

UNKNOWN_TYPE = "unknown file type; if it is plain text, give --input-format text"
_NAMED = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """Something that was passed over: a file or folder, a row, or a sheet or column of a file."""

    name: str
    reason: str
    kind: Kind

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class SkippedWarning(UserWarning):
    """Names what was passed over when no `on_skip` was given."""


def warn_of(skipped: Iterable[Skipped]) -> None:
    for line in summed_up(skipped):
        warnings.warn(f"passed over {line}", SkippedWarning, stacklevel=3)


def summed_up(skipped: Iterable[Skipped]) -> list[str]:
    """A line for each reason, however many files or rows it holds for."""
    groups: defaultdict[tuple[str, str], list[Skipped]] = defaultdict(list)
    for one in skipped:
        # What sets two files' reasons apart is in brackets, or is a list of their columns.
        cause = one.reason if one.kind == "row" else re.split(r" \(|; found", one.reason)[0]
        groups[one.kind, cause].append(one)
    return [
        f"{len(same):,} {kind}s ({cause}): {_examples(same)}" if same[1:] else str(same[0])
        for (kind, cause), same in groups.items()
    ]


def _examples(same: Sequence[Skipped]) -> str:
    names = [one.name for one in same]
    if same[0].reason == UNKNOWN_TYPE and len(names) > _NAMED:
        suffixes = Counter(PurePath(name).suffix.lower() for name in names)
        names = [f"{count:,} {suffix}" for suffix, count in suffixes.most_common()]
    return ", ".join(names[:_NAMED]) + (" and others" if names[_NAMED:] else "")

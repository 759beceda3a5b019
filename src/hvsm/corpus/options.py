"""What every reader is given: the user's options, and where to report what it skips."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from hvsm.corpus.columns import Columns
from hvsm.errors import InputError

Record = tuple[str, Mapping[str, Any]]
"""Where a row was read, and its values by column."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """Something that was passed over: a file or folder, a row, or a sheet or column of a file."""

    name: str
    reason: str
    kind: Literal["file", "row", "part"]

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class SkippedWarning(UserWarning):
    """Names what was passed over when no `on_skip` was given."""


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: Columns
    label_separator: str | None = None
    input_format: str | None = None
    encoding: str | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    accept_guesses: bool = False
    skip_bad_rows: bool = False
    on_skip: Callable[[Skipped], None] | None = None
    announced: set[str] = field(default_factory=set)  # the choices of columns that were logged

    def skip(self, kind: Literal["file", "row", "part"], name: str, reason: str) -> None:
        reason = reason.removeprefix(f"{name}: ").removesuffix(".")
        skipped = Skipped(name=name, reason=reason, kind=kind)
        if self.on_skip:
            self.on_skip(skipped)
        else:
            warnings.warn(f"passed over {skipped}", SkippedWarning, stacklevel=2)

    def bad_row(self, origin: str, problem: str) -> None:
        if self.skip_bad_rows:
            self.skip("row", origin, problem)
            return
        problem = problem.removeprefix(f"{origin}: ").removesuffix(".")
        raise InputError(
            f"{origin}: {problem}. Mend the row, or pass over such rows with --skip-bad-rows."
        ) from None

"""What every reader is given: the user's options, and where to report what it skips."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hvsm.corpus.columns import Columns
from hvsm.corpus.skipping import Kind, Skipped, warn_of
from hvsm.errors import InputError

Record = tuple[str, Mapping[str, Any]]
"""Where a row was read, and its values by column."""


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

    def skip(self, kind: Kind, name: str, reason: str) -> None:
        reason = reason.removeprefix(f"{name}: ").removesuffix(".")
        skipped = Skipped(name=name, reason=reason, kind=kind)
        if self.on_skip:
            self.on_skip(skipped)
        else:
            warn_of([skipped])

    def bad_row(self, origin: str, problem: str) -> None:
        if self.skip_bad_rows:
            self.skip("row", origin, problem)
            return
        problem = problem.removeprefix(f"{origin}: ").removesuffix(".")
        raise InputError(
            f"{origin}: {problem}. Mend the row, or pass over such rows with --skip-bad-rows."
        ) from None

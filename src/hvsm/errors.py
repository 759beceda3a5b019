"""Every failure that a user can mend. Each message names the value, the place and the remedy."""

from collections.abc import Sequence


class HvsmError(Exception):
    """The base of all hvsm errors."""


class InputError(HvsmError, ValueError):
    """A document, file, query or option that cannot be used."""


class MissingDependencyError(HvsmError):
    """An optional package or model is not installed."""


class IndexNotFoundError(HvsmError):
    """There is no index at the location."""


class IndexExistsError(HvsmError):
    """The location already holds an index, or something else that hvsm must not touch."""


class IndexBusyError(HvsmError):
    """Another writer holds the index."""


class DamagedIndexError(HvsmError):
    """The index is damaged, or was written in a newer format."""


class NewerIndexError(DamagedIndexError):
    """The index was written in a newer format."""


class OutdatedIndexError(HvsmError):
    """The index has an older format, and must be upgraded."""


class StorageError(HvsmError):
    """The disk or the server refused or failed an operation."""


class IncompleteWriteError(StorageError):
    """A write to a server was cut short. `ids` are those that it may not have stored or deleted."""

    def __init__(self, message: str, ids: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.ids = list(ids)

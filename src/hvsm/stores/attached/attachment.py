"""What the companion records about an attachment."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from hvsm.errors import IndexNotFoundError
from hvsm.stores.attached.changes import Positions
from hvsm.stores.attached.columns import Columns
from hvsm.stores.attached.mapping import label_fields
from hvsm.stores.server.companion import Companion, version_of

_ID = "attached-state"


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment:
    text_columns: list[str]
    label_column: str | None
    token: int  # random, so that nothing left by an earlier attachment passes for this one's
    indexes: list[str]  # all that have had fields added
    since: int = 0  # the revision from which every document must be encoded; 0 until counted
    counted: Positions = field(default_factory=dict)  # the writes that this revision counted
    predictions: list[str] = field(default_factory=list)  # the fields given to --write-labels
    is_filled: bool = False
    is_detaching: bool = False

    @property
    def columns(self) -> Columns:
        return Columns(tuple(self.text_columns), self.label_column)

    @property
    def owner(self) -> str:
        """Of its revisions."""
        return f"attached-{self.token}"

    @property
    def stamp(self) -> int:
        """A document with another stamp is encoded again."""
        return self.token + self.since

    @property
    def prediction_fields(self) -> list[str]:
        return [name for own in self.predictions for name in label_fields(own)]


def find(companion: Companion) -> Attachment | None:
    found = companion.get(_ID)
    return Attachment(**found["_source"]) if found else None


def current(companion: Companion) -> Attachment:
    attachment = find(companion)
    if attachment is None or attachment.is_detaching:
        raise _detached(companion, is_finished=attachment is None)
    return attachment


def create(companion: Companion, attachment: Attachment) -> None:
    """Nothing happens if another process was first."""
    companion.put(_ID, asdict(attachment), "op_type=create")


def change(companion: Companion, edit: Callable[[Attachment], Attachment]) -> Attachment:
    """Edit the newest record, whoever else is editing it."""
    while found := companion.get(_ID):
        edited = edit(Attachment(**found["_source"]))
        if companion.put(_ID, asdict(edited), version_of(found)):
            return edited
    raise _detached(companion, is_finished=True)


def _detached(companion: Companion, *, is_finished: bool) -> IndexNotFoundError:
    location = companion.client.address
    if is_finished:
        return IndexNotFoundError(f"hvsm has been detached from {location}.")
    return IndexNotFoundError(
        f"hvsm is being detached from {location}. If that was interrupted, run hvsm detach again."
    )

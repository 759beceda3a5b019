"""The store of an attached index. It is read as any other, and only its owner adds documents."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from typing import Any, NoReturn

from hvsm.errors import DamagedIndexError, IndexExistsError, InputError
from hvsm.mappings import fields
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached.filling import Filler
from hvsm.stores.attached.layout import AttachedLayout
from hvsm.stores.attached.writer import AttachedWriter
from hvsm.stores.protocol import Answer, Writer
from hvsm.stores.server.client import Client
from hvsm.stores.server.companion import Companion
from hvsm.stores.server.following import Follower
from hvsm.stores.server.revisions import Revisions
from hvsm.stores.server.snapshot import ServerSnapshot


class AttachedSnapshot(ServerSnapshot):
    def describe(self) -> dict[str, Any]:
        attachment = records.current(self.revisions.companion)
        bare = {"bool": {"must_not": {"exists": {"field": fields.path(fields.REVISION)}}}}
        return super().describe() | {
            "text_columns": attachment.text_columns,
            "label_column": attachment.label_column,
            "awaiting_sync": self.reader.counts_matching([bare])[0],
        }

    def check(self) -> None:
        """Documents that another program has written are no damage here."""
        self.revisions.verify()


class AttachedStore:
    is_attached = True

    def __init__(self, client: Client, progress: Progress) -> None:
        self.client, self.companion, self.location = client, Companion(client), str(client.address)
        self._progress = progress  # of the filling that ends a rebuild
        self._follower = Follower(self._open)
        self._revisions: Revisions | None = None
        self.filler = Filler(self.companion, self._follower.current)

    @classmethod
    def find(cls, client: Client, progress: Progress) -> "AttachedStore | None":
        attachment = records.find(Companion(client))
        if attachment and not attachment.is_filled and not attachment.is_detaching:
            logging.getLogger("hvsm").warning(
                "hvsm has not finished filling %s, so results may be incomplete. If it was "
                "interrupted, hvsm sync finishes it.",
                client.address,
            )
        return cls(client, progress) if attachment else None

    def exists(self) -> bool:
        return records.find(self.companion) is not None

    def read(self, job: Callable[[ServerSnapshot], Answer]) -> Answer:
        return self._follower.read(job)

    def write(
        self, start: Model | None = None, *, appends: bool = False
    ) -> AbstractContextManager[Writer]:
        if start:
            raise IndexExistsError(f"hvsm is attached to {self.location} already; open it.")
        if appends:
            self.replacing()
        return closing(AttachedWriter(self._follower, self._progress))

    def replacing(self) -> NoReturn:
        raise InputError(
            f"hvsm is only attached to {self.location}, and neither adds nor deletes documents "
            "there. Write with your own programs, and then run hvsm sync."
        )

    def salvage(self) -> NoReturn:
        raise self._damaged()

    def drop(self) -> NoReturn:
        raise InputError(
            f"hvsm did not create {self.location}, and will not remove it. To take hvsm's values "
            "out of it, run hvsm detach."
        )

    def close(self) -> None:
        self._follower.forget()
        self.client.close()

    def _open(self) -> ServerSnapshot:
        attachment, revisions = records.current(self.companion), self._revisions
        if revisions is None or revisions.owner != attachment.owner:
            revisions = self._revisions = Revisions(self.companion, attachment.owner)
        layout = AttachedLayout(self.client, attachment.columns)
        try:
            return AttachedSnapshot(self.client, layout, revisions)
        except DamagedIndexError:
            raise self._damaged() from None

    def _damaged(self) -> DamagedIndexError:
        return DamagedIndexError(
            f"hvsm's model of {self.location} is damaged, and your documents are not. Run hvsm "
            "detach, and attach again."
        )

"""attach and detach. Either can be cut short and run again."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hvsm.analysis.words import WordList
from hvsm.attaching.syncing import sync
from hvsm.errors import HvsmError, IndexExistsError, InputError
from hvsm.indexer.creation import check_same_choices, in_language_of, starting_model
from hvsm.mappings.fields import FIRST_REVISION
from hvsm.progress import Progress
from hvsm.stores.attached import attachment as records
from hvsm.stores.attached.attachment import Attachment
from hvsm.stores.attached.columns import Columns
from hvsm.stores.attached.emptying import empty
from hvsm.stores.attached.mapping import add_fields, derived_fields, leaves, path_of
from hvsm.stores.attached.store import AttachedStore
from hvsm.stores.attached.suitability import definitions_of, sample_of
from hvsm.stores.connection import Connection
from hvsm.stores.protocol import Store
from hvsm.stores.server.client import Client
from hvsm.stores.server.revisions import Revision, Revisions
from hvsm.stores.server.searching import search


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """What attach is about to add. `fields` are the paths and types of the new fields."""

    location: str
    indexes: list[str]
    documents: int
    fields: dict[str, str]
    companion: str


def attach(
    location: str,
    connection: Connection,
    text_columns: str | Sequence[str],
    label_column: str | None,
    choices: Mapping[str, Any],
    confirm: Callable[[Plan], bool] | None,
    progress: Progress,
) -> AttachedStore:
    if not connection.is_server(location):
        raise InputError(
            "attach needs an index on a server; give its URL, such as http://localhost:9200/NAME."
        )
    columns = _columns(text_columns, label_column)
    store = AttachedStore(Client.to(location, connection), progress)
    if not store.exists():
        _begin(store, columns, choices, confirm)
    if (own := records.current(store.companion).columns) != columns:
        raise IndexExistsError(
            f"hvsm is attached to {store.location} with the text in {', '.join(own.texts)} and "
            f"the labels in {own.label or 'no field'}. To change those, run hvsm detach first."
        )
    check_same_choices(store.read(lambda snapshot: snapshot.model), choices)
    sync(store, progress)
    return store


def detach(store: AttachedStore, progress: Progress) -> int:
    """Returns how many documents had values of hvsm's."""
    # This stops the followers first.
    attachment = records.change(store.companion, lambda own: replace(own, is_detaching=True))
    emptied = empty(store.client, attachment, progress)
    if store.companion.exists():  # It raises for an index that hvsm did not create.
        store.companion.remove()
    return emptied


def attached(store: Store, command: str) -> AttachedStore:
    if not isinstance(store, AttachedStore):
        raise InputError(
            f"hvsm is not attached to {store.location}, and {command} is only for an index that "
            "hvsm attach has joined."
        )
    return store


def _columns(texts: str | Sequence[str], label: str | None) -> Columns:
    names = (texts,) if isinstance(texts, str) else tuple(texts or ())
    if not names or not all(isinstance(name, str) and name for name in (*names, label or "-")):
        raise InputError("Name the field that holds the text, as in --text-column body.")
    if label in names:
        raise InputError(f"The field {label} cannot be both text and label; choose one.")
    return Columns(tuple(dict.fromkeys(names)), label or None)


def _begin(
    store: AttachedStore,
    columns: Columns,
    choices: Mapping[str, Any],
    confirm: Callable[[Plan], bool] | None,
) -> None:
    client, companion = store.client, store.companion
    if choices.get("passages"):
        raise InputError("Passages need documents of their own, so an attached index has none.")
    indexes = definitions_of(client)
    texts = [columns.document(hit).text for hit in sample_of(client, indexes, columns)]
    model = in_language_of(starting_model(**choices), texts)
    fields, had_companion = derived_fields(client, model), companion.exists()
    plan = Plan(
        location=store.location,
        indexes=sorted(indexes),
        documents=search(client, f"{path_of(client.address.name)}/_count", None)["count"],
        fields={path: own["type"] for path, own in leaves({"properties": fields})},
        companion=companion.name,
    )
    if confirm and not confirm(plan):
        raise InputError("Nothing was changed. Answer y, or pass --yes.")
    # Fields can never be removed, so they come after what can be undone.
    companion.ensure()
    try:
        add_fields(client, indexes, fields)
    except HvsmError:
        if not had_companion:
            companion.remove()
        raise
    attachment = Attachment(
        text_columns=list(columns.texts),
        label_column=columns.label,
        token=FIRST_REVISION + secrets.randbits(48),
        indexes=plan.indexes,
    )
    Revisions(companion, attachment.owner).publish(Revision.first(model, WordList.of(())))
    records.create(companion, attachment)

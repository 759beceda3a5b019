"""Takes hvsm's values out of the owner's documents."""

from collections.abc import Iterator

from hvsm.errors import StorageError
from hvsm.mappings import fields
from hvsm.mappings.schema import Json
from hvsm.progress import Progress
from hvsm.stores.attached import updates
from hvsm.stores.attached.attachment import Attachment
from hvsm.stores.attached.changes import refresh
from hvsm.stores.attached.mapping import add_fields, detached_fields, mark_in, path_of, short_name
from hvsm.stores.server import bulk
from hvsm.stores.server.client import Client, RefusedError
from hvsm.stores.server.companion import mappings_of
from hvsm.stores.server.refusals import forbids_scripts
from hvsm.stores.server.searching import pages, search

_REMOVE = "for (def name : params.names) { ctx._source.remove(name) }"
_MOST_ROUNDS = 20


def empty(client: Client, attachment: Attachment, progress: Progress) -> int:
    """Returns how many documents had values. Each index is read whole, past any alias's filter."""
    mark, done = short_name(client.address.name), 0
    for name in {client.address.name, *attachment.indexes}:
        for index, mapping in mappings_of(client, name).items():
            if mark_in(mapping) == mark:
                for written in _emptied(client, index, attachment.prediction_fields):
                    progress("Detaching", done := done + written)
                add_fields(client, [index], detached_fields())
    return done


def _emptied(client: Client, index: str, predictions: list[str]) -> Iterator[int]:
    names, has_scripts = [fields.DERIVED, *predictions], _has_scripts(client, index)
    held = [{"exists": {"field": name}} for name in (fields.path(fields.REVISION), *predictions)]
    body = {
        "query": {"bool": {"should": held}},
        "seq_no_primary_term": True,
        "_source": not has_scripts,  # A filter would also drop empty objects.
    }

    def action(hit: Json) -> bulk.Action:
        # An update without a script could only set the fields to null.
        if has_scripts:
            return updates.update(hit, {"script": {"source": _REMOVE, "params": {"names": names}}})
        return updates.replacement(hit, {k: v for k, v in hit["_source"].items() if k not in names})

    # A document that its owner writes meanwhile is left for the next round.
    for _ in range(_MOST_ROUNDS):
        refresh(client, index)
        rejected, is_empty = list[str](), True
        for hits in pages(client, path_of(index)[1:], body, primaries=True):
            written, own = updates.apply(client, index, map(action, hits))
            rejected, is_empty = rejected + own, False
            yield written
        if is_empty:
            return
        if rejected:
            break
    raise StorageError(
        f"Some documents in {index} still hold hvsm's values, because their updates were rejected "
        "or overtaken. Run hvsm detach again."
    )


def _has_scripts(client: Client, index: str) -> bool:
    probe = {"size": 1, "script_fields": {"one": {"script": "1"}}}
    try:
        search(client, f"{path_of(index)}/_search", probe)
    except RefusedError as error:
        if not forbids_scripts(error):
            raise
        return False
    return True

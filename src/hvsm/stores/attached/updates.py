"""Writes to the owner's documents, each on the condition that no one has written it since."""

import json
import logging
from collections.abc import Iterable

from hvsm.mappings.schema import Json
from hvsm.stores.attached.mapping import path_of
from hvsm.stores.server import bulk
from hvsm.stores.server.client import Client, json_line

_OVERTAKEN = (404, 409)
_UNFIT = (400, 413)  # Sending that document again would not help.


def update(hit: Json, body: Json) -> bulk.Action:
    return bulk.Action(hit["_id"], json_line({"update": _condition(hit)}) + json_line(body))


def replacement(hit: Json, source: Json) -> bulk.Action:
    """The document has been through its ingest pipeline already."""
    action = {"index": _condition(hit) | {"pipeline": "_none"}}
    return bulk.Action(hit["_id"], json_line(action) + f"{json.dumps(source)}\n".encode())


def apply(client: Client, index: str, actions: Iterable[bulk.Action]) -> tuple[int, list[str]]:
    """How many were written, and the ids that were rejected. A newer write is left to stand."""
    written, rejected, reason = 0, [], ""
    for action, result in bulk.results(client, path_of(index)[1:], actions, is_alias=False):
        if "error" not in result:
            written += 1
        elif result["status"] in _UNFIT:
            rejected.append(action.id)
            reason = client.reason(result["error"])
        elif result["status"] not in _OVERTAKEN:
            raise client.refusal(result["status"], result["error"])
    if rejected:
        logging.getLogger("hvsm").warning(
            "%s rejected the update of %s: %s.", client.address, bulk.named(rejected), reason
        )
    return written, rejected


def _condition(hit: Json) -> Json:
    own = {"_id": hit["_id"], "if_seq_no": hit["_seq_no"], "if_primary_term": hit["_primary_term"]}
    return own | {"routing": hit["_routing"]} if "_routing" in hit else own

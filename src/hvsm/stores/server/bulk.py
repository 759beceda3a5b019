"""Bulk writes in bounded memory. Every action can be repeated, and none fails unnoticed."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from hvsm.errors import StorageError
from hvsm.stores.server.client import TRANSIENT, Client, RefusedError, attempts, json_line

REQUEST_BYTES = 4 << 20
_SENDERS = 3
_NAMED = 5


@dataclass(frozen=True, slots=True)
class Action:
    id: str
    lines: bytes

    @classmethod
    def put(cls, id_: str, source: Any) -> "Action":
        return cls(id_, json_line({"index": {"_id": id_}}) + json_line(source))

    @classmethod
    def delete(cls, id_: str) -> "Action":
        return cls(id_, json_line({"delete": {"_id": id_}}))


def send(client: Client, alias: str, actions: Iterable[Action]) -> None:
    """Write through an alias, which a server never creates as it would a missing index."""
    running: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_SENDERS) as senders:
        for group in _grouped(actions):
            if len(running) == _SENDERS:
                running.popleft().result()
            running.append(senders.submit(_send, client, alias, group))
        for sending in running:
            sending.result()


def _grouped(actions: Iterable[Action]) -> Iterator[list[Action]]:
    group: list[Action] = []
    size = 0
    for action in actions:
        if group and size + len(action.lines) > REQUEST_BYTES:
            yield group
            group, size = [], 0
        group.append(action)
        size += len(action.lines)
    if group:
        yield group


def _send(client: Client, alias: str, actions: list[Action]) -> None:
    path = f"/{alias}/_bulk?require_alias=true&filter_path=error,items.*.status,items.*.error"
    for _ in attempts():
        try:
            items = client.request("POST", path, b"".join(a.lines for a in actions))["items"]
        except RefusedError as error:
            if error.status != 413:
                raise
            if len(actions) == 1:
                raise _rejected(client, actions, "it exceeds http.max_content_length") from None
            _send(client, alias, actions[::2])
            _send(client, alias, actions[1::2])
            return
        results = [result for item in items for result in item.values()]
        if len(results) != len(actions):
            raise StorageError(f"{client.address.server} left writes unanswered; try again.")
        failed = [pair for pair in zip(actions, results, strict=True) if "error" in pair[1]]
        if not failed:
            return
        lasting = [pair for pair in failed if pair[1]["status"] not in TRANSIENT]
        actions, result = [action for action, _ in lasting or failed], (lasting or failed)[0][1]
        if result["status"] == 403:
            raise client.refusal(403, result["error"])
        if lasting:
            break
    raise _rejected(client, actions, client.reason(result["error"]))


def _rejected(client: Client, actions: list[Action], reason: str) -> StorageError:
    names = ", ".join(repr(action.id) for action in actions[:_NAMED])
    more = f" and {len(actions) - _NAMED:,} more" if len(actions) > _NAMED else ""
    return StorageError(
        f"{client.address} rejected the document {names}{more}: {reason}. Mend that and run the "
        "command again, which completes it."
    )

"""Bulk writes in bounded memory. Every action can be repeated, and none fails unnoticed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from hvsm.errors import StorageError
from hvsm.mappings.schema import Json
from hvsm.stores.server.client import TRANSIENT, Client, RefusedError, attempts, json_line

REQUEST_BYTES = 4 << 20
_SENDERS = 3
_NAMED = 20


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


Outcome = tuple[Action, Json]


def send(client: Client, alias: str, actions: Iterable[Action]) -> None:
    """Raise at the first action that the server rejects."""
    for action, result in results(client, alias, actions):
        if "error" in result:
            if result["status"] == 403:
                raise client.refusal(403, result["error"])
            raise StorageError(
                f"{client.address} rejected the document {action.id!r}: "
                f"{client.reason(result['error'])}. Mend that and run the command again."
            )


def results(
    client: Client, alias: str, actions: Iterable[Action], *, is_alias: bool = True
) -> Iterator[Outcome]:
    """Each action and the server's last word on it, in order. A busy server is asked again.

    A server never creates an alias as it would a missing index.
    """
    path = f"/{alias}/_bulk?filter_path=error,items.*.status,items.*.error"
    path += "&require_alias=true" * is_alias
    groups = _grouped(actions)
    first = list(islice(groups, 2))
    if len(first) < 2:
        yield from _send(client, path, first[0]) if first else ()
        return
    running: deque[Future[list[Outcome]]] = deque()
    with ThreadPoolExecutor(_SENDERS) as senders:
        for group in chain(first, groups):
            if len(running) == _SENDERS:
                yield from running.popleft().result()
            running.append(senders.submit(_send, client, path, group))
        for sending in running:
            yield from sending.result()


def named(ids: Sequence[str]) -> str:
    """The first few ids, for a message."""
    more = f" and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else ""
    return ", ".join(map(repr, ids[:_NAMED])) + more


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


def _send(client: Client, path: str, actions: list[Action]) -> list[Outcome]:
    last: dict[int, Json] = {}
    waiting = list(range(len(actions)))
    for _ in attempts():
        answers = _answers(client, path, [actions[number].lines for number in waiting])
        last.update(zip(waiting, answers, strict=True))
        waiting = [number for number in waiting if last[number]["status"] in TRANSIENT]
        if not waiting:
            break
    return [(action, last[number]) for number, action in enumerate(actions)]


def _answers(client: Client, path: str, items: list[bytes]) -> list[Json]:
    answers: list[Json] = []
    while len(answers) < len(items):
        try:
            for reply in client.send_in_parts("POST", path, items[len(answers) :]):
                answers += [result for item in reply["items"] for result in item.values()]
        except RefusedError as error:
            if error.status != 413:
                raise
            answers.append({"status": 413, "error": {"reason": str(error)}})
        else:
            break
    if len(answers) != len(items):
        raise StorageError(f"{client.address.server} left writes unanswered; try again.")
    return answers

"""Searches that are complete or fail: a missing shard never makes a short answer."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from hvsm.errors import StorageError
from hvsm.mappings.fields import ELASTICSEARCH
from hvsm.mappings.schema import Json
from hvsm.stores.server.client import (
    TRANSIENT,
    Client,
    RefusedError,
    UnreachableError,
    attempts,
    json_line,
)

PAGE_HITS = 1000
_REQUEST_BYTES = 4 << 20
_REQUEST_HITS = 10_000
_KEEP_ALIVE = "15m"
_PRIMARY = "_primary"


def search(client: Client, path: str, body: Json | None) -> Json:
    """A reply of `_search`, `_count` or `_refresh` to which every shard has contributed."""
    for _ in attempts():
        reply: Json = client.request("POST", path, body)
        failure = _failure(client, reply)
        if not failure:
            return reply
        if failure.status not in TRANSIENT:
            break
    assert failure
    raise failure


def search_each(
    client: Client, index: str, bodies: Iterable[Json], *, primaries: bool = False
) -> Iterator[list[Json]]:
    """The hits of each body, several to a request."""
    return (reply["hits"]["hits"] for reply in replies(client, index, bodies, primaries=primaries))


def replies(
    client: Client, index: str, bodies: Iterable[Json], *, primaries: bool = False
) -> Iterator[Json]:
    """With `primaries`, no replica answers: under OpenSearch's segment replication they lag."""
    can_lag = primaries and client.engine != ELASTICSEARCH
    header = json_line({"preference": _PRIMARY} if can_lag else {})
    lines: list[bytes] = []
    size = hits = 0
    for body in bodies:
        lines.append(header + json_line(body))
        size, hits = size + len(lines[-1]), hits + body["size"]
        if size >= _REQUEST_BYTES or hits >= _REQUEST_HITS:
            yield from _search_together(client, index, lines)
            lines, size, hits = [], 0, 0
    if lines:
        yield from _search_together(client, index, lines)


def _search_together(client: Client, index: str, lines: list[bytes]) -> list[Json]:
    path = f"/{index}/_msearch"
    found: dict[int, Json] = {}
    for _ in attempts():
        waiting = [number for number in range(len(lines)) if number not in found]
        parts = client.send_in_parts("POST", path, [lines[number] for number in waiting])
        answers = [answer for part in parts for answer in part["responses"]]
        if len(answers) != len(waiting):
            raise StorageError(f"{client.address.server} left searches unanswered; try again.")
        for number, reply in zip(waiting, answers, strict=True):
            if not (failure := _failure(client, reply)):
                found[number] = reply
            elif failure.status in TRANSIENT:
                last = failure
            else:
                raise failure
        if len(found) == len(lines):
            return [found[number] for number in range(len(lines))]
    raise last


def pages(
    client: Client, index: str, body: Json, *, primaries: bool = False
) -> Iterator[list[Json]]:
    """Every hit once, as of one point in time. Unlike a scroll's, its requests can be repeated."""
    is_elasticsearch = client.engine == ELASTICSEARCH
    if is_elasticsearch:
        endpoint, key, order, options = "_pit", "id", "_shard_doc", ""
    else:
        endpoint, key, order = "_search/point_in_time", "pit_id", "_doc"
        options = "&allow_partial_pit_creation=false"
        options += f"&preference={_PRIMARY}" * primaries
    point = client.request("POST", f"/{index}/{endpoint}?keep_alive={_KEEP_ALIVE}{options}")[key]
    body = body | {"sort": [order], "track_total_hits": False}
    # Each shard has its own _doc numbers, so a page starts again at the last number seen.
    seen: set[tuple[str, str, Any]] = set()
    page = PAGE_HITS
    try:
        while True:
            size = page + len(seen)
            request = body | {"pit": {"id": point, "keep_alive": _KEEP_ALIVE}, "size": size}
            reply = _page(client, request) if page > 1 else search(client, "/_search", request)
            if reply is None:
                page //= 2
                continue
            point, hits = reply.get("pit_id", point), reply["hits"]["hits"]
            if fresh := [hit for hit in hits if _identity(hit) not in seen]:
                yield fresh
            if len(hits) < size:
                return
            last = hits[-1]["sort"][0]
            seen = {_identity(hit) for hit in hits if hit["sort"][0] == last}
            body["search_after"] = [last - 1]
    finally:
        with suppress(StorageError):  # It expires by itself.
            client.request("DELETE", f"/{endpoint}", {key: point if is_elasticsearch else [point]})


def _page(client: Client, body: Json) -> Json | None:
    """None if the page is too large for the server's memory."""
    try:
        reply: Json = client.request("POST", "/_search", body, once=True)
        failure = _failure(client, reply)
    except RefusedError as error:
        failure = error
    except UnreachableError:
        return search(client, "/_search", body)
    if failure and "circuit_breaking" in failure.detail:
        return None
    return search(client, "/_search", body) if failure else reply


def _identity(hit: Json) -> tuple[str, str, Any]:
    return hit["_index"], hit["_id"], hit.get("_routing")


def _failure(client: Client, reply: Json) -> RefusedError | None:
    if "error" in reply:
        return client.refusal(reply.get("status", 500), reply["error"])
    shards = reply["_shards"]
    if shards["failed"]:
        cause = (shards.get("failures") or [{}])[0].get("reason") or {}
        is_busy = any(word in str(cause) for word in ("rejected_execution", "circuit_breaking"))
        reason = f"{shards['failed']} of {shards['total']} shards failed"
        return client.refusal(429 if is_busy else 500, {"reason": reason, "caused_by": cause})
    if reply.get("timed_out"):
        return client.refusal(504, "the search timed out")
    # A refresh counts replicas that have no node, which a search does not.
    if shards["successful"] < shards["total"] and reply.keys() != {"_shards"}:
        return client.refusal(503, "some shards are not available")
    return None

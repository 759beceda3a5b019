"""What was written to an index since it was last read, by any program.

Each shard numbers its writes in `_seq_no`, so a position in each shard says what has been seen.
Writes may finish out of order, so a position never passes the shard's global checkpoint, up to
which every copy has every write.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from hvsm.errors import StorageError
from hvsm.mappings.fields import OPENSEARCH
from hvsm.mappings.schema import Json
from hvsm.stores.attached.mapping import path_of
from hvsm.stores.server.client import Client
from hvsm.stores.server.searching import search

PAGE_DOCUMENTS = 500
_STATISTICS = ",".join(
    f"indices.*.shards.*.{path}"
    for path in ("seq_no", "routing.primary", "commit.user_data.history_uuid")
)

Positions = dict[str, int]


@dataclass(frozen=True, slots=True)
class Shard:
    index: str
    number: str
    history: str  # changes when the shard is restored or made anew, and its numbers start again
    checkpoint: int
    last: int


def shards_of(client: Client) -> list[Shard]:
    path = f"{path_of(client.address.name)}/_stats/docs?level=shards&filter_path={_STATISTICS}"
    shards = []
    for index, statistics in client.request("GET", path).get("indices", {}).items():
        for number, copies in statistics["shards"].items():
            for copy in copies:
                if copy["routing"]["primary"] and "seq_no" in copy and "commit" in copy:
                    history, seen = copy["commit"]["user_data"]["history_uuid"], copy["seq_no"]
                    shards.append(
                        Shard(index, number, history, seen["global_checkpoint"], seen["max_seq_no"])
                    )
    if not shards:
        raise StorageError(f"No shard of {client.address} is open; try again when one is.")
    return shards


def refresh(client: Client, *indexes: str) -> None:
    search(client, f"{path_of(*indexes)}/_refresh", None)


def changed(
    client: Client, shards: list[Shard], positions: Positions, paths: list[str]
) -> Iterator[tuple[Shard, list[Json], int]]:
    """Pages of the documents written after `positions`, each with its shard's position after it.

    A page is empty where the writes were deletions. Of `_source`, hits have the `paths`.
    """
    behind = [shard for shard in shards if shard.last > positions.get(shard.history, -1)]
    for index in {shard.index for shard in behind}:
        refresh(client, index)
    for shard in behind:
        after = positions.get(shard.history, -1)
        while after < shard.last:
            hits = _page(client, shard, after, paths)
            after = hits[-1]["_seq_no"] if len(hits) == PAGE_DOCUMENTS else shard.last
            yield shard, hits, min(after, shard.checkpoint)


def _page(client: Client, shard: Shard, after: int, paths: list[str]) -> list[Json]:
    # OpenSearch's replicas may lag a refresh. The search goes by the alias, which may filter.
    copy = "%7C_primary" if client.engine == OPENSEARCH else ""
    path = f"{path_of(client.address.name)}/_search?preference=_shards:{shard.number}{copy}"
    written = {"range": {"_seq_no": {"gt": after, "lte": shard.last}}}
    body = {
        "query": {"bool": {"filter": [{"term": {"_index": shard.index}}, written]}},
        "sort": ["_seq_no"],
        "size": PAGE_DOCUMENTS,
        "seq_no_primary_term": True,
        "track_total_hits": False,
        "_source": paths,
    }
    hits: list[Json] = search(client, path, body)["hits"]["hits"]
    return hits

"""`hvsm sync --follow` under another program's writes, on the server at HVSM_TEST_URL.

Each write gives its document a word that no other has, and a reader searches for that word until it
finds the document. The follower is killed and started again as it works.
"""

import argparse
import os
import random
import string
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.corpora import load
from benchmarks.timing import table, timed
from hvsm import Index
from hvsm.stores import Connection
from hvsm.stores.attached.columns import Columns
from hvsm.stores.server.client import Client, json_line
from hvsm.stores.server.encoding import digest_of
from tests.servers.fixtures import temporary_location
from tests.servers.server import Server

TICK_SECONDS = 0.1
PATIENCE_SECONDS = 10
SHARES = {"add": 5, "replace": 1.5, "update": 2, "delete": 1.5}
COLUMNS = Columns(("body",), "topic")
MAPPING = {"properties": {"body": {"type": "text"}, "topic": {"type": "keyword"}}}


class Owner:
    """The program that owns the index. `sources` is what the index must hold."""

    def __init__(self, location, corpus):
        self.client, self.corpus = Client.to(location, Connection()), corpus
        self.random, self.written = random.Random(0), 0
        self.sources, self.unfound = {}, {}  # by id; `unfound` has the word and the time

    def request(self, method, path, body=None):
        return self.client.request(method, f"/{self.client.address.name}{path}", body)

    def write(self, kinds, *, is_watched=True):
        lines, words = [], {}
        found = sorted(self.sources.keys() - set(self.unfound))
        settled = self.random.sample(found, len(kinds) - kinds.count("add"))
        for kind in kinds:
            self.written += 1
            id_ = str(self.written) if kind == "add" else settled.pop()
            if kind == "delete":
                del self.sources[id_]
                lines.append({"delete": {"_id": id_}})
                continue
            document = self.random.choice(self.corpus)
            words[id_] = "q" + "".join(self.random.choices(string.ascii_lowercase, k=12))
            source = {"body": f"{document.text} {words[id_]}", "topic": document.labels[0]}
            self.sources[id_] = source
            if kind == "update":
                lines += [{"update": {"_id": id_, "retry_on_conflict": 3}}, {"doc": source}]
            else:
                lines += [{"index": {"_id": id_}}, source]
        sent = time.perf_counter()
        assert not self.request("POST", "/_bulk", b"".join(map(json_line, lines)))["errors"]
        if is_watched:
            self.unfound.update((id_, (word, sent)) for id_, word in words.items())

    def filled(self, ids):
        digests = [digest_of(COLUMNS.document({"_id": i, "_source": self.sources[i]})) for i in ids]
        body = {"query": {"ids": {"values": ids}}, "size": len(ids), "_source": False}
        reply = self.request("POST", "/_search", body | {"docvalue_fields": ["hvsm.digest"]})
        stored = {h["_id"]: h.get("fields", {}).get("hvsm.digest") for h in reply["hits"]["hits"]}
        return [id_ for id_, own in zip(ids, digests, strict=True) if stored.get(id_) == [own]]

    def differences(self):
        self.request("POST", "/_refresh")
        body = {"size": 10_000, "_source": {"excludes": ["hvsm"]}}
        hits = self.request("POST", "/_search", body)["hits"]["hits"]
        stored = {hit["_id"]: hit["_source"] for hit in hits}
        return sum(stored.get(id_) != self.sources.get(id_) for id_ in {*stored, *self.sources})


def keep_writing(owner, rate, seconds):
    start = time.perf_counter()
    for tick in range(round(seconds / TICK_SECONDS)):
        time.sleep(max(0, start + tick * TICK_SECONDS - time.perf_counter()))
        count = round(rate * TICK_SECONDS)
        owner.write(owner.random.choices(list(SHARES), list(SHARES.values()), k=count))
    return time.perf_counter() - start


def keep_killing(location, every, stop):
    command, kills = [sys.executable, "-m", "hvsm", "sync", "--follow", "-i", location], -1
    while not stop.is_set():
        with subprocess.Popen(command) as follower:
            stop.wait(every)
            follower.kill()
        kills += 1
    return kills


def watch(index, owner, writing):
    """The seconds from each write until a search found it."""
    delays, deadline = [], np.inf
    while (not writing.done() or owner.unfound) and time.perf_counter() < deadline:
        if writing.done():
            deadline = min(deadline, time.perf_counter() + PATIENCE_SECONDS)
        time.sleep(TICK_SECONDS)
        # Searching only for those that look filled leaves the cores to the follower.
        ready = {id_: owner.unfound[id_][0] for id_ in owner.filled(list(owner.unfound))}
        found = index.search(" ".join(ready.values()), len(ready), plain=True) if ready else []
        now = time.perf_counter()
        delays += [now - owner.unfound.pop(hit.id)[1] for hit in found if hit.id in ready]
    return delays


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--data", type=Path, required=True)
    options.add_argument("--documents", type=int, default=2000, help="in the index at first")
    options.add_argument("--rate", type=int, default=100, help="writes a second")
    options.add_argument("--seconds", type=float, default=25)
    options.add_argument("--kill-every", type=float, default=9, help="seconds")
    arguments = options.parse_args()
    server = Server.from_environment(os.environ)
    with temporary_location(server) as location, ThreadPoolExecutor() as threads:
        owner = Owner(location, load(arguments.data, "r52", "train"))
        settings = {"number_of_shards": 2, "number_of_replicas": 0}
        owner.request("PUT", "", {"settings": settings, "mappings": MAPPING})
        owner.write(["add"] * arguments.documents, is_watched=False)
        owner.request("POST", "/_refresh")
        index, attaching = timed(Index.attach, location, text_columns="body", label_column="topic")
        index.search("wheat")
        stop = threading.Event()
        killing = threads.submit(keep_killing, location, arguments.kill_every, stop)
        try:
            writing = threads.submit(keep_writing, owner, arguments.rate, arguments.seconds)
            delays = watch(index, owner, writing)
        finally:
            stop.set()
        row = {
            "Server": f"{server.engine} {server.version}",
            "Attach, documents/s": f"{arguments.documents / attaching:,.0f}",
            "Writes/s": f"{(owner.written - arguments.documents) / writing.result():.0f}",
            "Kills": str(killing.result()),
            "Median, s": f"{np.median(delays):.1f}",
            "Within 3 s": f"{np.mean(np.array(delays) <= 3):.1%}",
            "Longest, s": f"{max(delays):.1f}",
            "Never found": str(len(owner.unfound)),
            "Lost or overwritten": str(owner.differences()),
        }
    print(table(list(row), [list(row.values())]))


if __name__ == "__main__":
    main()

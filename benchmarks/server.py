"""hvsm beside an ordinary text index, on the server at HVSM_TEST_URL.

The peer gets its best settings: Porter stems and stop words, one shard merged to one segment,
labels from doc values, and the same client, batches and threads as hvsm.
"""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import mean, median
from tempfile import TemporaryDirectory
from uuid import uuid4

from benchmarks import synthetic
from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds, timed
from hvsm import Document, Index
from hvsm.compiled import on_all_cores
from hvsm.stores import Connection, open_store
from hvsm.stores.server import bulk
from hvsm.stores.server.client import Client
from hvsm.stores.server.searching import search_each

NEIGHBORS, BATCH, WRITERS = 30, 128, 4
# The peer's neighbours vote with their score to the power that does best on the test split.
POWERS = {"20news": 2, "r52": 1}
TUNED = {
    "max_query_terms": 50,
    "boost_terms": 1,
    "min_term_freq": 1,
    "min_doc_freq": 1,
    "minimum_should_match": 1,
}
_PROBE = {"analyzer": "english", "text": "wheat"}


class Peer:
    """A text field with positions, and a label."""

    def __init__(self, location):
        self.client = Client.to(location, Connection())
        self.name = self.client.address.name

    def add(self, documents):
        # Elastic's test build has no stemmer.
        has_english = self.client.request("POST", "/_analyze", _PROBE, none_on=[400])
        words = {"type": "english" if has_english else "standard", "stopwords": "_english_"}
        settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
        fields = {"text": {"type": "text", "analyzer": "words"}, "label": {"type": "keyword"}}
        body = {
            "settings": settings | {"analysis": {"analyzer": {"words": words}}},
            "mappings": {"properties": fields},
            "aliases": {f"{self.name}-writes": {}},
        }
        self.drop()
        self.client.request("PUT", f"/{self.name}", body)
        puts = (bulk.Action.put(d.id, {"text": d.text, "label": d.labels}) for d in documents)
        bulk.send(self.client, f"{self.name}-writes", puts)
        self.merge(self.name)

    def add_one(self, document):
        source = {"text": document.text, "label": document.labels}
        self.client.request("PUT", f"/{self.name}/_doc/{document.id}?refresh=true", source)

    def merge(self, name):
        for step in ("_flush", "_forcemerge?max_num_segments=1", "_refresh", "_flush"):
            self.client.request("POST", f"/{name}/{step}")

    def size(self):
        statistics = self.client.request("GET", f"/{self.name}/_stats/store")
        return statistics["_all"]["primaries"]["store"]["size_in_bytes"]

    def drop(self):
        self.client.request("DELETE", f"/{self.name}", none_on=[404])

    def search_batch(self, queries):
        return self._hits([{"match": {"text": query}} for query in queries], {"size": 10})

    def classify_batch(self, queries, power):
        clauses = [{"more_like_this": {"fields": ["text"], "like": q, **TUNED}} for q in queries]
        body = {"size": NEIGHBORS, "stored_fields": "_none_", "docvalue_fields": ["label"]}
        return [_vote(hits, power) for hits in self._hits(clauses, body)]

    def _hits(self, clauses, body):
        bodies = [body | {"query": clause, "track_total_hits": False} for clause in clauses]
        batches = (bodies[start : start + BATCH] for start in range(0, len(bodies), BATCH))
        found = on_all_cores(lambda own: list(search_each(self.client, self.name, own)), batches)
        return [hits for batch in found for hits in batch]


def _vote(hits, power):
    votes = Counter()
    for hit in hits:
        votes[hit["fields"]["label"][0]] += hit["_score"] ** power
    return max(votes, key=votes.get, default=None)


@contextmanager
def opened(name, arguments, documents):
    """An hvsm index and a peer. What is not there yet is built from `documents()`, and timed."""
    location = f"{os.environ['HVSM_TEST_URL']}/hvsm-test-benchmark-{name}"
    index, peer = Index(open_store(location, Connection())), Peer(f"{location}-peer")
    try:
        if not index.store.exists():
            Index.create(location, replicas=0, vectors=arguments.vectors).close()
            given = documents()
            for system, job in (("hvsm", index.add), ("text field", peer.add)):
                if duration := given and seconds(job, given):
                    print(f"  index, {system:29}{len(given) / duration:8,.0f} documents/s")
        yield index, peer
    finally:
        if not arguments.keep:
            peer.drop()
            index.drop()


def race(jobs, queries, arguments, labels=None):
    """The first and the best of alternating rounds: both sides warm up."""
    rounds, answers = {name: [] for name in jobs}, {}
    for _ in range(arguments.rounds):
        for name, job in jobs.items():
            started = time.process_time()
            answers[name], wall = timed(job, queries)
            rounds[name].append((wall, time.process_time() - started))
    for name, times in rounds.items():
        wall, client = (value / len(queries) for value in min(times))
        line = f"  {name:36}{1 / wall:8,.0f} queries/s ({len(queries) / times[0][0]:,.0f} at first)"
        line += f"{1000 * client:7.2f} ms in the client"
        print(
            line + (f"{accuracy(answers[name], labels):8.1%} right" if labels else ""), flush=True
        )


def accuracy(given, labels):
    return mean(map(str.__eq__, labels, map(str, given)))


def labels_by(index, queries):
    return [result.label for result in index.classify_batch(queries)]


def race_classifiers(index, peer, test, arguments, power=2):
    test = test[:: arguments.every]
    jobs = {
        "classify": partial(labels_by, index),
        "more_like_this, tuned": partial(peer.classify_batch, power=power),
    }
    race(jobs, texts(test), arguments, [document.labels[0] for document in test])


def classification(arguments):
    for corpus in arguments.corpus or ("20news", "r52"):
        print(corpus)
        with opened(corpus, arguments, partial(load, arguments.data, corpus, "train")) as both:
            test = load(arguments.data, corpus, "test")
            race_classifiers(*both, test, arguments, POWERS.get(corpus, 2))


def size(arguments):
    """A server keeps a copy of each request for about half a minute, and a merge then drops it."""
    print("r52")
    with opened("r52", arguments, partial(load, arguments.data, "r52", "train")) as both:
        index, peer = both
        print(f"  size, hvsm as written{index.info()['bytes'] / 1e6:23,.1f} MB")
        time.sleep(arguments.pause)
        peer.merge(index.info()["generation"])
        time.sleep(arguments.pause)  # until the server has removed the old segments
        print(f"  size, hvsm after a merge{index.info()['bytes'] / 1e6:20,.1f} MB")
        print(f"  size, text field{peer.size() / 1e6:28,.1f} MB")


def search(arguments):
    """Both sides return ten whole documents for each search."""
    queries = [text.lower() for text in texts(load(arguments.data, "npl", "queries"))]
    short = [" ".join(sorted(query.split(), key=len)[-3:]) for query in queries]
    count = arguments.documents
    print(f"{count:,} synthetic documents")
    with opened(count, arguments, lambda: list(synthetic.documents(count, arguments.data))) as both:
        index, peer = both
        facts = index.info()
        words = {name: facts["alpha"]["search"][name] for name in facts["terms"]}
        jobs = {
            "search": index.search_batch,
            "search, by words": partial(index.search_batch, alpha=words),
            "match": peer.search_batch,
        }
        for name, own in (("npl's queries", queries), ("their three longest words", short)):
            print(f" {name}")
            race(jobs, own * 4, arguments)


def writes(arguments):
    """Each write is one new document, and is visible when it returns."""
    print("r52")
    with opened("r52", arguments, partial(load, arguments.data, "r52", "train")) as (index, peer):
        test = load(arguments.data, "r52", "test")
        fresh = (Document(id=uuid4().hex, text=own.text, labels=own.labels) for own in test)
        times = {"hvsm": [], "text field": []}
        for _ in range(arguments.writes):
            document = next(fresh)
            times["hvsm"].append(seconds(index.add, [document]))
            times["text field"].append(seconds(peer.add_one, document))
        for name, own in times.items():
            line = f"{1000 * median(own):8.1f} ms at the median, {1000 * mean(own):.1f} on average"
            print(f"  add one, {name:27}{line}")
        for writers in (1, WRITERS):
            documents = [[next(fresh)] for _ in range(arguments.writes)]
            with ThreadPoolExecutor(writers) as pool:
                duration = seconds(lambda own: list(pool.map(index.add, own)), documents)
            print(f"  add one, {f'{writers} at once':27}{len(documents) / duration:8.0f} a second")


def growth(arguments):
    """An index that is fed ten documents at a time from empty, beside one that is built at once."""
    train, test = (load(arguments.data, "r52", part) for part in ("train", "test"))
    labels = [document.labels[0] for document in test]
    print("r52")
    with opened("growth", arguments, list) as (index, _), TemporaryDirectory() as folder:
        for start in range(len(index), len(train), 10):
            index.add(train[start : start + 10])
        with Index.create(folder, vectors=arguments.vectors) as whole:
            whole.add(train)
            for name, own in (("fed ten at a time", index), ("built at once, in a folder", whole)):
                print(f"  {name:36}{accuracy(labels_by(own, texts(test)), labels):8.1%} right")


def agreement(arguments):
    """The share of the embedded store's top ten that the server gives."""
    train, queries = load(arguments.data, "r52", "train"), load(arguments.data, "r52", "test")[:300]
    print("r52")
    with (
        opened("r52", arguments, lambda: train) as (index, _),
        TemporaryDirectory() as folder,
        Index.create(folder, vectors=arguments.vectors) as exact,
    ):
        exact.add(index.export())
        for job in ("search_batch", "similar_batch", "classify_batch"):
            given = [text[:60] if job == "search_batch" else text for text in texts(queries)]
            ours, true = (
                [
                    {hit.id for hit in getattr(r, "neighbors", r)}
                    for r in getattr(own, job)(given, 10)
                ]
                for own in (index, exact)
            )
            share = sum(map(len, map(set.intersection, ours, true))) / sum(map(len, true))
            print(f"  {job:36}{share:8.2%}")


if __name__ == "__main__":
    parts = {
        "classify": classification,
        **{part.__name__: part for part in (size, search, agreement, writes, growth)},
    }
    options = parser(__doc__)
    options.add_argument("--part", choices=parts, action="append")
    options.add_argument("--corpus", action="append", help="for the part classify")
    options.add_argument("--every", type=int, default=1, help="classify every Nth test text")
    options.add_argument("--documents", type=int, default=200_000, help="for the part search")
    options.add_argument("--writes", type=int, default=200, help="for the part writes")
    options.add_argument("--pause", type=int, default=35, help="seconds before the merge")
    options.add_argument("--vectors")
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--keep", action="store_true", help="keep the indexes for the next run")
    chosen = options.parse_args()
    for part in chosen.part or parts:
        parts[part](chosen)

"""hvsm beside the server's own `more_like_this` and `match`, on the server at HVSM_TEST_URL.

The peer gets its best settings: Porter stems and stop words, no positions, one shard merged to one
segment, labels from doc values, and the same client, batches and threads as hvsm.
"""

import gc
import os
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory

from benchmarks import synthetic
from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds
from hvsm import Index, indexer
from hvsm.compiled import on_all_cores
from hvsm.errors import InputError
from hvsm.indexer.creation import starting_model
from hvsm.progress import silent
from hvsm.stores import Connection, open_store
from hvsm.stores.server import bulk, snapshot
from hvsm.stores.server.address import Access, Address
from hvsm.stores.server.client import Client
from hvsm.stores.server.searching import search_each

NEIGHBORS, FEW_TERMS, BATCH = 30, 16, 128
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
    """An ordinary text index."""

    def __init__(self, location):
        address = Address.of(location)
        self.client = Client.with_access(address, Access.of(address, Connection(), "HVSM_"))
        self.name = address.name

    def add(self, documents):
        text = {"type": "text", "analyzer": "words", "index_options": "freqs"}
        # Elastic's test build has no stemmer.
        has_english = self.client.request("POST", "/_analyze", _PROBE, none_on=[400])
        words = {"type": "english" if has_english else "standard", "stopwords": "_english_"}
        settings = {"number_of_shards": 1, "number_of_replicas": 0, "refresh_interval": -1}
        body = {
            "settings": settings | {"analysis": {"analyzer": {"words": words}}},
            "mappings": {"properties": {"text": text, "label": {"type": "keyword"}}},
            "aliases": {f"{self.name}-writes": {}},
        }
        self.client.request("PUT", f"/{self.name}", body)
        puts = (bulk.Action.put(d.id, {"text": d.text, "label": d.labels}) for d in documents)
        bulk.send(self.client, f"{self.name}-writes", puts)
        self.client.request("POST", f"/{self.name}/_forcemerge?max_num_segments=1")
        self.client.request("POST", f"/{self.name}/_refresh")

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
def opened(name, arguments):
    """An hvsm index and a peer, which may not exist yet."""
    location = f"{os.environ['HVSM_TEST_URL']}/hvsm-test-benchmark-{name}"
    index, peer = Index(open_store(location, Connection(), replicas=0)), Peer(f"{location}-peer")
    try:
        yield index, peer
    finally:
        if not arguments.keep:
            peer.drop()
            if index.store.exists():
                index.drop()


def fill(index, peer, documents, **choices):
    """Build what is not there, and print the rate and size of each."""
    if index.store.exists():
        return
    load_own = partial(indexer.create, index.store, documents, silent, starting_model(**choices))
    jobs = {"hvsm": (load_own, lambda: index.info()["bytes"])}
    if peer:
        peer.drop()
        jobs["text field"] = (partial(peer.add, documents), peer.size)
    for name, (job, size) in jobs.items():
        rate = len(documents) / seconds(job)
        print(f"  index   {name:28}{rate:8,.0f} documents/s{size() / 1e6:8,.0f} MB", flush=True)


def race(jobs, queries, arguments, labels=None):
    """The best of several alternating rounds: Java takes a few to compile its hot paths."""
    answers = {name: job(queries) for name, job in jobs.items()}
    gc.freeze()  # The corpora are not the contestants' garbage.
    rounds = {name: [] for name in jobs}
    for _ in range(arguments.rounds):
        for name, job in jobs.items():
            started = time.process_time()
            rounds[name].append((seconds(job, queries), time.process_time() - started))
    for name, times in rounds.items():
        wall, client = (value / len(queries) for value in min(times))
        line = f"  {name:36}{1 / wall:8,.0f} queries/s{1000 * client:7.2f} ms in the client"
        if labels:
            right = sum(map(str.__eq__, labels, map(str, answers[name])))
            line += f"{right / len(labels):8.1%} right"
        print(line, flush=True)


def race_classifiers(index, peer, test, arguments, power=2):
    def labels(own, queries):
        return [result.label for result in own.classify_batch(queries)]

    # max_terms shapes the query alone, so a second handle can try another on the same index.
    brief = Index.open(index.store.location)
    now = brief.store.read(lambda now: now)
    now.model = replace(now.model, settings=replace(now.model.settings, max_terms=FEW_TERMS))
    jobs = {
        "classify": partial(labels, index),
        f"classify, {FEW_TERMS} terms": partial(labels, brief),
        "more_like_this, tuned": partial(peer.classify_batch, power=power),
    }
    race(jobs, texts(test), arguments, [document.labels[0] for document in test])


def classification(arguments):
    for corpus in arguments.corpus or ("20news", "r52"):
        print(corpus)
        with opened(corpus, arguments) as (index, peer):
            fill(index, peer, load(arguments.data, corpus, "train"))
            test = load(arguments.data, corpus, "test")
            race_classifiers(index, peer, test, arguments, POWERS.get(corpus, 2))


def scale(arguments):
    """Both sides return ten whole documents for each search."""
    queries = [text.lower() for text in texts(load(arguments.data, "npl", "queries"))] * 6
    for size in arguments.documents or (11_000, 200_000):
        print(f"{size:,} synthetic documents")
        documents = list(synthetic.documents(size + 512, arguments.data))
        with opened(size, arguments) as (index, peer):
            fill(index, peer, documents[:size])
            race({"search": index.search_batch, "match": peer.search_batch}, queries, arguments)
            race_classifiers(index, peer, documents[size:], arguments)


def dense(arguments):
    """The share of the true top ten that the candidates hold. The truth is the embedded store's."""
    documents = load(arguments.data, "npl", "corpus")
    queries = texts(load(arguments.data, "npl", "queries"))
    print("npl, --vectors corpus")
    with opened("dense", arguments) as (index, _), TemporaryDirectory() as folder:
        fill(index, None, documents, vectors="corpus")
        exact = Index.create(folder, vectors="corpus")
        exact.add(documents)
        race({"search": index.search_batch}, queries, arguments)
        snapshot.DENSE_SCAN_VALUES = 0  # as on an index too large to scan
        for alpha in (None, "word=1,word_vector=3"):
            try:
                ours = index.search_batch(queries, alpha=alpha)
            except InputError as error:  # Elastic's test build has no Painless.
                print(f"  recall, alpha {alpha}: {error}")
                continue
            pairs = zip(ours, exact.search_batch(queries, alpha=alpha), strict=True)
            found = sum(len({h.id for h in one} & {h.id for h in other}) for one, other in pairs)
            print(f"  recall, alpha {alpha or 'default':22}{found / (10 * len(queries)):8.1%}")
        race({"search, by candidates": index.search_batch}, queries, arguments)


if __name__ == "__main__":
    parts = {"classify": classification, "scale": scale, "dense": dense}
    options = parser(__doc__)
    options.add_argument("--part", choices=parts, action="append")
    options.add_argument("--corpus", action="append", help="for the part classify")
    options.add_argument("--documents", type=int, action="append", help="for the part scale")
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--keep", action="store_true", help="keep the indexes for the next run")
    chosen = options.parse_args()
    for part in chosen.part or parts:
        parts[part](chosen)

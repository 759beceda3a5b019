"""The embedded store has several ways to the top k. On a corpus that takes each, all agree."""

import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from hvsm import Document
from hvsm.model import compare
from hvsm.model.queries import EXCLUDED, REQUIRED
from hvsm.query.searches import searches
from hvsm.space.postings import MAX_ROWS
from tests.formulas import Corpus
from tests.samples import ROOT, assert_top, build, ids

WORDS = ["".join(letters) for letters in product("bdgkmp", "aou", "lnrtv", "aou", "bkm")]
ODDS = [1 / rank for rank in range(1, len(WORDS) + 1)]


def text(chooser, length):
    return " ".join(chooser.choices(WORDS, ODDS, k=length))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Three segments, with rows deleted from one."""
    chooser = random.Random(0)
    documents = [
        Document(id=str(n), text=text(chooser, chooser.randint(1, 20)), metadata={"odd": n % 2})
        for n in range(3000)
    ]
    with build(tmp_path_factory.mktemp("paths"), documents[:2000], vectors="none") as index:
        index.add(documents[2000:2500])
        index.add(documents[2500:])
        assert index.delete(ids(documents[:200])).recounted
        assert index.info()["segments"] == 3
        yield Corpus(index, documents[200:])


# A rare word has few postings, which are walked again, and frequent words are found by a scan.
# Where many documents have all the words, they are scored alone, by looking their rows up.
QUERIES = [
    WORDS[-1],
    WORDS[0],
    " ".join(WORDS[:2]),
    f"{WORDS[0]} {WORDS[40]}",
    " ".join(WORDS[300:304]),
    " ".join(WORDS[:5]),
    " ".join(WORDS[-150:]),
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_the_top_k_is_exact_however_it_is_found(corpus, query):
    expected = corpus.search(query)
    odd = {id_: score for id_, score in expected.items() if int(id_) % 2}
    for k in (1, 10, 47, 500):
        assert_top(corpus.index.search(query, k), expected, k, 1e-5)
        assert_top(corpus.index.search(query, k, where="odd=1"), odd, k, 1e-5)


def test_operators_give_what_scoring_every_document_gives(corpus):
    chooser, snapshot = random.Random(2), corpus.index.store.read(lambda now: now)
    model, documents = snapshot.model, list(corpus.index.export())
    counts = model.analyzer.count([document.text for document in documents])
    rows = np.arange(len(counts)).repeat(np.diff(counts.bounds))
    forms = ['"{} {}"', "{} {} -{}", '"{}" {} -{}', "{:.3}* {}", '{} -"{} {}"', "{} {} {}"]
    for form in forms * 8:
        query = form.format(*text(chooser, 3).split())
        queries = searches(snapshot, [query], model.scoring("search")).queries
        scores = compare(model, queries, 0, counts, None).scores
        for kind in (REQUIRED, EXCLUDED):
            for keys in queries.constraints.of(0, kind):
                holds = np.bincount(rows[np.isin(counts.keys, keys)], minlength=len(counts)) > 0
                scores *= holds == (kind == REQUIRED)
        expected = {d.id: score for d, score in zip(documents, scores, strict=True) if score}
        for k in (3, 60):
            assert_top(corpus.index.search(query, k), expected, k, 1e-5)


def test_one_search_equals_a_batch_to_the_bit_in_any_thread(corpus):
    chooser = random.Random(1)
    queries = [*QUERIES, "", "the", *(f"{text(chooser, 3)} unseen{n}" for n in range(200))]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(corpus.index.search, queries))
    together = corpus.index.search_batch(queries)
    assert alone == together
    assert [hits[-1].snippet for hits in alone if hits] == [h[-1].snippet for h in together if h]


def test_a_full_segment_and_the_one_after_it(tmp_path):
    """Its word is in every row, and it has enough lists for their keys to be stored short."""
    chooser = random.Random(3)
    words = [" ".join(chooser.choices(WORDS, k=12)) for _ in range(MAX_ROWS + 1)]
    documents = [Document(id=str(n), text=f"wheat {own}") for n, own in enumerate(words)]
    with build(tmp_path, documents, vectors="none") as index:
        snapshot = index.store.read(lambda now: now)
        assert [len(own.segment) for own in snapshot.stored] == [MAX_ROWS, 1]
        assert snapshot.stored[0].postings.bits >= 16
        keys = snapshot.model.analyzer.count(["wheat"]).keys
        assert snapshot.holders(keys[:1], ["wheat"]).tolist() == [MAX_ROWS + 1]
        for row in (0, MAX_ROWS - 1, MAX_ROWS):
            assert index.search(f'"wheat {words[row]}"')[0].document == documents[row]
            assert index.similar(documents[row].text)[0].score == pytest.approx(1)
        index.delete("0")
        index.rebuild()
        assert index.info()["segments"] == 1
        assert ids(index.search(words[-1], k=1)) == [str(MAX_ROWS)]


def test_counts_past_sixteen_bits_are_exact(tmp_path):
    texts = ["wheat " * 70_000 + "oats", "wheat " * 40_000, "wheat oats"]
    documents = [Document(id=str(n), text=own) for n, own in enumerate(texts)]
    with build(tmp_path, documents, tf="count", vectors="none") as index:
        hits = index.similar("wheat", alpha="word=1", measure="dot")
        assert (hits.scores / hits.scores[-1]).tolist() == pytest.approx([70_000, 40_000, 1])


@pytest.mark.slow
def test_the_kernels_stay_within_their_arrays(tmp_path):
    """Runs the tests of ranking again, with every kernel compiled to check its indexes."""
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = [__file__, "tests/stores/test_scores.py", "tests/search", "tests/vectors"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-k",
        "not opensearch and not elastic",
        *tests,
    ]
    done = subprocess.run(command, cwd=ROOT, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

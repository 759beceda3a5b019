"""The embedded store has several ways to the top k. On a corpus that takes each, all agree."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

from hvsm import Document
from tests.formulas import Corpus
from tests.samples import assert_top, build

WORDS = ["".join(letters) for letters in product("bdgkmp", "aou", "lnrtv", "aou", "bkm")]
ODDS = [1 / rank for rank in range(1, len(WORDS) + 1)]


def text(chooser, length):
    return " ".join(chooser.choices(WORDS, ODDS, k=length))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    chooser = random.Random(0)
    documents = [
        Document(id=str(n), text=text(chooser, chooser.randint(1, 20))) for n in range(3000)
    ]
    with build(tmp_path_factory.mktemp("paths"), documents) as index:
        yield Corpus(index, documents)


# A rare word has few postings, which are walked again; frequent words are found by a scan.
QUERIES = [
    WORDS[-1],
    WORDS[0],
    " ".join(WORDS[300:304]),
    " ".join(WORDS[:5]),
    " ".join(WORDS[-150:]),
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_the_top_k_is_exact_however_it_is_found(corpus, query):
    expected = corpus.search(query)
    for k in (1, 10, 47, 500):
        assert_top(corpus.index.search_batch([query], k)[0], expected, k, 1e-5)


def test_one_search_equals_a_batch_to_the_bit_in_any_thread(corpus):
    chooser = random.Random(1)
    queries = [*QUERIES, "", "the", *(f"{text(chooser, 3)} unseen{n}" for n in range(200))]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(corpus.index.search, queries))
    together = corpus.index.search_batch(queries)
    assert alone == together
    assert [hits[-1].snippet for hits in alone if hits] == [h[-1].snippet for h in together if h]

"""A shortlist by sign bits against comparing every vector, with the limits scaled down."""

import numpy as np
import pytest

from hvsm import Document, Index
from hvsm.stores.embedded import views
from tests.samples import build, ids

ROWS, SHORTLIST = 6000, 1200
RANDOM = np.random.default_rng(0)
# Like some encoders' vectors, these share a direction. Their width fills no whole word.
VECTORS = RANDOM.normal(size=(ROWS + 20, 100)) + 2 * RANDOM.normal(size=100)
QUERIES = [f"find {ROWS + number}" for number in range(20)]


def encode(texts):
    numbers = (text.strip('"').split()[-1] for text in texts)
    return VECTORS[[int(number) if number.isdigit() else 0 for number in numbers]]


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    location = tmp_path_factory.mktemp("sketches") / "index"
    documents = [
        Document(id=str(n), text=f"{'rare' if n % 500 else ''} {n}", metadata={"part": n % 4})
        for n in range(ROWS)
    ]
    exact = build(location, documents, vectors=encode, language="en")
    exact.add([Document(id="small segment", text=str(ROWS))])
    exact.delete("7")
    return exact, location


def test_a_shortlist_keeps_the_best_hits_and_pages_agree(indexes, monkeypatch):
    exact, location = indexes
    asked = [(query, {}) for query in (*QUERIES, "7", "rare 9")]
    asked += [(QUERIES[1], {"where": "part=3"}), (f"-rare {ROWS}", {})]
    expected = [exact.search(query, **options) for query, options in asked]
    assert len(exact.search(QUERIES[0], k=10_000)) == ROWS

    monkeypatch.setattr(views, "SKETCHED_FROM", ROWS)
    monkeypatch.setattr(views, "SHORTLIST", SHORTLIST)
    sketched = Index.open(location)
    missed = 0
    for (query, options), hits in zip(asked, expected, strict=True):
        found = {hit.id: hit.score for hit in sketched.search(query, **options)}
        assert len(found) == 10
        assert next(iter(found)) == hits[0].id
        assert all(found[hit.id] == pytest.approx(hit.score) for hit in hits if hit.id in found)
        missed += sum(hit.id not in found for hit in hits)
    assert missed <= 0.05 * 10 * len(asked)
    every = ids(sketched.search(QUERIES[0], k=10_000))
    assert 0.7 * SHORTLIST < len(every) < 1.3 * SHORTLIST
    assert ids(sketched.search(QUERIES[0], offset=900)) == every[900:910]

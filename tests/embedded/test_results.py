"""Results behave as lists, can be pickled, and keep nothing but their own content."""

import copy
import gc
import pickle
from pathlib import Path

import numpy as np
import pytest

from hvsm import Document, Index
from hvsm.errors import InputError
from tests.samples import ARTICLES, build, ids

QUERY = "wheat harvest after the drought"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    build(folder).close()
    return folder


def content(hit):
    return hit.id, hit.score, hit.document, hit.snippet, hit.highlights, hit.explanation


def test_hits_behave_as_a_list(folder):
    with Index.open(folder) as index:
        hits = index.search(QUERY, k=3)
        first, second, third = plain = list(hits)
        assert hits == plain == list(reversed(hits))[::-1] == hits[::-1][::-1]
        assert (hits[-1], hits[:2], len(hits), hits.index(third)) == (third, plain[:2], 3, 2)
        assert hits + [first] == [*plain, first]  # noqa: RUF005
        with pytest.raises(IndexError):
            index.search(QUERY, k=3)[3]
        hits.sort(key=lambda hit: hit.score)
        assert (hits.pop(), ids(hits)) == (first, [third.id, second.id])
        assert not index.search("")


def test_a_batch_gives_its_ids_and_scores_whole(folder):
    with Index.open(folder) as index:
        batch = index.search_batch([QUERY, ""], k=2)
        assert batch.ids.tolist() == [ids(batch[0]), [None, None]]
        assert batch.scores[0].tolist() == [hit.score for hit in batch[0]]
        assert np.isnan(batch.scores[1]).all()
        assert batch[0].ids.tolist() == ids(batch[0])


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_results_can_be_pickled_and_copied(location, clone):
    with build(location) as index:
        batch, label = index.search_batch([QUERY, "bank"], explain=True), index.classify(QUERY)
        expected = [list(map(content, hits)) for hits in batch]
        clones = clone(batch), clone(batch[1]), clone(batch[0][1]), clone(label)
        nearest = label.neighbors[0].document
    assert [list(map(content, hits)) for hits in clones[0]] == expected
    assert list(map(content, clones[1])) == expected[1]
    assert content(clones[2]) == expected[0][1]
    assert (clones[3].scores, clones[3].neighbors[0].document) == (label.scores, nearest)


def test_a_pickled_hit_holds_no_other_document(folder):
    with Index.open(folder) as index:
        hits = index.search(QUERY)
        assert hits[1].text[:30].encode() not in pickle.dumps(hits[0])


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="it reads Linux's list of maps")
@pytest.mark.parametrize("ending", ["close", "forget", "write"])
def test_kept_results_hold_no_file(tmp_path, ending):
    index = build(tmp_path)
    index.fit()
    names = [path.name for path in tmp_path.iterdir() if path.suffix in (".segment", ".model")]
    hit, label = index.search_batch([QUERY, "bank"])[0][0], index.classify(QUERY)
    gc.disable()
    try:
        if ending == "write":
            index.delete(ids(ARTICLES))
            index.add([Document(text="other")])
        elif ending == "close":
            index.close()
        else:
            del index
        assert not [name for name in names if name in Path("/proc/self/maps").read_text()]
    finally:
        gc.enable()
    assert hit.document == label.neighbors[0].document == ARTICLES[0]


def test_a_mistyped_keyword_is_named(folder):
    with Index.open(folder) as index:
        for call in (index.search, index.similar, index.classify, index.keywords):
            with pytest.raises(InputError, match=f"{call.__name__} has no option 'wher'"):
                call(QUERY, wher="year=2020")
        with pytest.raises(InputError, match="search has no option 'measure'"):
            index.search(QUERY, measure="dot")

"""Reading, recording and learning word vectors."""

import gzip
import shutil

import numpy as np
import pytest

from hvsm import Document, Index
from hvsm.errors import HvsmError, InputError
from hvsm.vectors import learning
from hvsm.vectors.files import read_vector_file
from hvsm.vectors.vocabulary import UNIT
from tests.samples import ARTICLES, ARTICLES_PATH, build, ids, numbered
from tests.vectors.samples import file_bytes, topical_vectors, write

SMALL = {"wheat": [3.0, 4.0, 0.0], "New_York": [0.0, -2.0, 0.0], "café": [1.0, 2.0, 2.0]}
DENSE_ONLY = {"word_vector": 1}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", ["glove", "text", "binary"])
def test_each_format_gives_the_same_unit_vectors(tmp_path, kind, pack):
    path = tmp_path / ("vectors.gz" if pack is gzip.compress else "vectors")
    path.write_bytes(pack(file_bytes(SMALL, kind)))
    words, matrix = read_vector_file(path)
    assert words == list(SMALL)
    expected = np.array([[0.6, 0.8, 0], [0, -1, 0], [1 / 3, 2 / 3, 2 / 3]])
    assert matrix / UNIT == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "2 to 4,096 numbers"),
        (b"wheat 1 2\nbarley 1\n", "line 2: expected a word and 2 numbers"),
        (b"wheat 1.0 2.0\nbarley 1.0 2.0 3.0\n", "line 2: expected"),
        (b"wheat 1 2\nbarley 1 nan\n", "'barley' is not finite"),
        (b"3 2\nwheat 1 2\n", "promises 3 words, and it has 1"),
        (b"1 99999\nwheat 1 2\n", "2 to 4,096 numbers"),
        (b"This is not a set of vectors.\n", "line 1"),
        (file_bytes(SMALL, "binary")[:-5], "entry 3: it is cut short"),
        (b"the 1 2\nof 2 1\n", "no vector for any word that is indexed"),
    ],
)
def test_a_bad_file_is_named_and_makes_no_index(tmp_path, content, message):
    (tmp_path / "bad.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        Index.create(tmp_path / "index", vectors=tmp_path / "bad.txt")
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("corpos", "no vector file"),
        ("spacy:", "no vector file"),
        ("spacy:no_such_pipeline", "no_such_pipeline"),
        ("spacy:en_core_web_sm", "no table of word vectors"),
    ],
)
def test_an_unusable_source_is_refused(tmp_path, source, message):
    with pytest.raises(HvsmError, match=message):
        Index.create(tmp_path / "index", vectors=source)


def test_a_spacy_pipeline_serves_like_a_file(tmp_path):
    import spacy

    vectors, pipeline = topical_vectors(), spacy.blank("en")
    for word, vector in vectors.items():
        pipeline.vocab.set_vector(word, vector.astype(np.float32))
    pipeline.to_disk(tmp_path / "pipeline")
    ours = build(tmp_path / "one", vectors=f"spacy:{tmp_path / 'pipeline'}").search("sorghum")
    theirs = build(tmp_path / "two", vectors=write(tmp_path / "v.txt", vectors)).search("sorghum")
    assert len(ours) > 5
    assert ids(ours) == ids(theirs)


def test_a_missing_or_different_set_is_an_error_until_it_is_found(hvsm, tmp_path):
    path = write(tmp_path / "vectors.txt", topical_vectors())
    hvsm("index", ARTICLES_PATH, "--vectors", "vectors.txt")
    assert Index.open(tmp_path / "index.hvsm").info()["vectors"] == str(path)
    before = hvsm("search", "sorghum").stdout
    moved = shutil.move(path, tmp_path / "moved.txt")
    assert "are missing" in hvsm("search", "sorghum", status=1).stderr
    assert hvsm("search", "sorghum", environment={"HVSM_VECTORS": str(moved)}).stdout == before

    write(path, topical_vectors() | {"sorghum": np.ones(12)})
    with Index.open(tmp_path / "index.hvsm") as index:
        with pytest.raises(InputError, match="differ from those"):
            index.add(numbered("More wheat."))
        assert len(index) == len(ARTICLES)


def test_a_damaged_or_unwritable_cache_changes_no_result(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("HVSM_CACHE", str(tmp_path / "cache"))
    path = write(tmp_path / "vectors.txt", topical_vectors())
    before = build(tmp_path / "index", vectors=path).search("sorghum")
    (cached,) = (tmp_path / "cache").iterdir()
    content = bytearray(cached.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 500] = bytes(500)
    cached.unlink()
    cached.write_bytes(content)
    assert Index.open(tmp_path / "index").search("sorghum") == before
    monkeypatch.setenv("HVSM_CACHE", str(path / "below a file"))
    assert Index.open(tmp_path / "index").search("sorghum") == before
    assert "cannot be cached" in caplog.text


def two_topics():
    """Each text has three of its topic's eight words."""
    random = np.random.default_rng(0)
    topics = {
        "crops": "wheat barley sorghum harvest tractor soil plough seed",
        "music": "violin piano cello concert orchestra melody flute opera",
    }
    return [
        Document(id=f"{name}{n}", text=", ".join(random.choice(words.split(), 3, replace=False)))
        for name, words in topics.items()
        for n in range(10)
    ]


def test_corpus_vectors_find_a_topic_without_the_word_and_live_in_the_index(location):
    documents = two_topics()
    build(location, documents, vectors="corpus").close()
    with Index.open(location) as index:
        hits = index.search("violin", k=20)
        assert any("violin" not in hit.text and hit.score > 0.01 for hit in hits)
        assert all(hit.id.startswith("music") for hit in hits if hit.score > 0.01)


def scores(index):
    return {hit.id: hit.score for hit in index.search("violin harvest", k=20)}


def approx_scores(index):
    return pytest.approx(scores(index), rel=1e-2, abs=1e-3)


def test_vectors_from_a_small_first_add_never_outlive_its_size(location, tmp_path, caplog):
    documents = two_topics()
    fresh = build(tmp_path / "fresh", documents, vectors="corpus")
    with build(location, documents[:4], vectors="corpus") as index:
        index.add(documents[4:])
        if location.startswith("http"):  # There, an add rewrites no other document.
            plain = build(tmp_path / "plain", documents, vectors="none")
            assert scores(index) == approx_scores(plain)
            assert "outgrown its corpus vectors" in caplog.text
            index.rebuild()
        assert scores(index) == approx_scores(fresh)
        assert index.search("violin", alpha=DENSE_ONLY)


def test_a_small_add_keeps_the_vectors_and_a_rebuild_learns_again(tmp_path):
    documents = two_topics()
    index = build(tmp_path / "index", documents[:10], vectors="corpus")
    index.add(documents[10:13])
    assert index.search(documents[10].text, alpha=DENSE_ONLY) == []
    index.rebuild()
    assert index.search(documents[10].text, alpha=DENSE_ONLY)


@pytest.mark.parametrize("texts", [[], [""], ["the of", "..."], ["wheat"], ["wheat", "Wheat!"]])
def test_corpus_vectors_of_next_to_nothing(tmp_path, texts):
    index = build(tmp_path / "index", numbered(*texts), vectors="corpus")
    matching = sum("wheat" in text.lower() for text in texts)
    assert len(index.search("wheat", expand=True)) == len(index.similar("wheat")) == matching
    assert [word.text for word in index.keywords("wheat")] == ["wheat"]


def test_the_sample_is_bounded_and_ignores_order(monkeypatch):
    monkeypatch.setattr(learning, "SAMPLE_CHARACTERS", 1000)
    texts = [document.text for document in ARTICLES]
    sample = learning.sample(texts)
    assert sample.is_full
    assert 800 < sum(map(len, sample.passages)) <= 1000
    assert learning.sample(texts[::-1] * 2).passages == sample.passages

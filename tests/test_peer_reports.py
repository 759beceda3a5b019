"""Faults that users have reported of similar tools, and the right behaviour for each.

Those not here are tested with their subject:

    edits, filters, a large k, empty texts, ids, several labels, long queries    stores/
    other scripts, million-character texts, failing workers, memory on a stream  analysis/
    another locale, broken rows                                                  cli/
"""

from itertools import permutations

import pytest

from hvsm import Document, Index
from hvsm.analysis.builtin import BuiltinTagger
from hvsm.corpus import read_documents
from hvsm.errors import InputError
from tests.samples import ARTICLES, build, ids, numbered


def test_unrelated_text_shows_a_low_similarity_and_can_be_refused(tmp_path):
    near, far = ARTICLES[0].text, "Quartz goblets, velvet zithers and one record " * 3
    with build(tmp_path) as index:
        assert index.classify(near).neighbors[0].score > 0.95  # Only its heaviest terms are asked.
        assert 0 < index.classify(far).neighbors[0].score < 0.3
        assert sum(index.classify(far).scores.values()) == pytest.approx(1)
        index.fit()
        sure, unsure = (result.confidence for result in index.classify_batch([near, far]))
        assert sure > unsure
        results = index.classify_batch([near, far], min_confidence=(sure + unsure) / 2)
        assert [result.label for result in results] == ["farming", None]


def test_a_tied_vote_depends_on_neither_label_names_nor_insertion_order(tmp_path):
    winners = set()
    for number, names in enumerate(permutations("abc")):
        documents = [
            Document(id=id_, text="wheat", labels=name)
            for id_, name in zip("xyz", names, strict=True)
        ]
        documents.sort(key=lambda document: document.labels)
        with build(tmp_path / str(number), documents) as index:
            result = index.classify("wheat")
            assert list(result.scores.values()) == pytest.approx([1 / 3] * 3)
            winners.add("xyz"[names.index(result.label)])
    assert len(winners) == 1


def test_one_near_neighbour_outvotes_two_far_ones(tmp_path):
    far = numbered("wheat bank loan rate", "wheat bond yield fund", labels="a")
    with build(tmp_path, [*far, Document(text="wheat harvest", labels="b")]) as index:
        assert index.classify("wheat harvest", k=3).label == "b"


def test_another_version_of_the_tagger_is_flagged(tmp_path, monkeypatch, caplog):
    with build(tmp_path) as index:
        stored = index.info()["tagger_version"]
    monkeypatch.setattr(BuiltinTagger, "version", "a later tagger")
    with Index.open(tmp_path) as index:
        assert index.search("wheat")
    assert f"analysed with {stored}, and this machine has a later tagger" in caplog.text


def test_results_do_not_depend_on_the_batch_size(tmp_path, monkeypatch):
    with build(tmp_path / "a") as whole:
        monkeypatch.setattr("hvsm.indexer.writing.BATCH_DOCUMENTS", 3)
        with build(tmp_path / "b") as pieces:
            assert pieces.similar(id="sport-1", k=40) == whole.similar(id="sport-1", k=40)


def test_a_byte_order_mark_a_huge_cell_and_a_nul(tmp_path):
    path, text = tmp_path / "a.csv", "oats " * 40_000 + "zebra"
    path.write_text(f"id,text\n007,{text}\n008,wheat\0barley\n", encoding="utf-8-sig")
    with build(tmp_path / "a", read_documents(path)) as index:
        assert index.get("007").text == text
        assert ids(index.search("zebra") + index.search("barley")) == ["007", "008"]


def test_k_past_the_limit_is_refused_by_name(tmp_path):
    with build(tmp_path, numbered(*["wheat"] * 10_001)) as index:
        assert len(index.search("wheat", k=10_000)) == 10_000
        with pytest.raises(InputError, match="10,000 hits deep"):
            index.search("wheat", k=10**12)

from dataclasses import replace

import numpy as np
import pytest

from hvsm import Document
from hvsm.classification import ridge
from hvsm.errors import InputError
from hvsm.space.weights import LEAD_TERMS
from hvsm.stores.protocol import Redo
from tests.formulas import Corpus
from tests.learning.corpora import topics
from tests.samples import ARTICLES, build, tolerance


def change(index, **settings):
    with index.store.write() as writer:
        writer.settle()
        model = replace(writer.model, settings=replace(writer.model.settings, **settings))
        writer.commit(model.recount(writer.blocks), churn=0, redo=Redo.NORMS)
    return index


@pytest.mark.parametrize("lead", [0.0, 2.0])
def test_shares_follow_the_formula(location, lead):
    index = change(build(location, dimensions="paper"), ridge=0.3, lead=lead, max_terms=0)
    corpus = Corpus(index, ARTICLES, alpha=index.info()["alpha"]["classify"])
    text = "Prices rose as the team and the bank studied water."

    def vector(text):
        own = {term: n for term, n in corpus.vector(text).items() if term[0] in corpus.alpha}
        return {
            term: own[term] * corpus.divergence(term) * (1 + lead * np.exp(-place / LEAD_TERMS))
            for place, term in enumerate(own)
        }

    result = index.classify(text)
    vectors = [*(vector(hit.text) for hit in result.neighbors), vector(text)]
    gram = np.array([[corpus.measure("cosine", a, b) + 0.3 for a in vectors] for b in vectors])
    votes = np.linalg.solve(gram[:-1, :-1] + 0.3 * np.eye(len(gram) - 1), gram[-1, :-1])
    totals = {}
    for hit, vote in zip(result.neighbors, votes, strict=True):
        totals[hit.labels[0]] = totals.get(hit.labels[0], 0) + vote
    whole = sum(total for total in totals.values() if total > 0)
    expected = {label: total / whole for label, total in totals.items() if total > 0}
    assert len(expected) > 1
    assert result.scores == pytest.approx(expected, abs=2e-3 + tolerance(index))


def test_vectors_take_part_in_the_regression(tmp_path):
    index, text = change(build(tmp_path / "i"), ridge=0.3), "Prices rose as the team studied water."
    result = index.classify(text, 12, alpha={"meaning": 1})
    model = index.store.read(lambda now: now.model)
    vectors = model.embed(model.analyzer.count([*(hit.text for hit in result.neighbors), text]))[0]
    gram = vectors @ vectors.T + 0.3
    votes = np.linalg.solve(gram[:-1, :-1] + 0.3 * np.eye(12), gram[-1, :-1])
    labels = np.array([hit.labels[0] for hit in result.neighbors])
    totals = np.array([votes[labels == label].sum() for label in result.scores])
    assert len(totals) > 1
    assert list(result.scores.values()) == pytest.approx(totals / totals.sum(), abs=0.02)


def test_copies_share_one_vote(tmp_path):
    copies = [Document(id=f"c{n}", text="wheat, barley, oil", labels=["copy"]) for n in range(20)]
    near = Document(id="near", text="wheat, barley, oats, rye", labels=["near"])
    index = change(build(tmp_path / "i", [*copies, near]), weighting="idf", power=0.1)
    assert index.classify("wheat, barley, oats").label == "copy"
    assert change(index, ridge=0.3).classify("wheat, barley, oats").label == "near"


def test_a_batch_answers_as_single_queries_do_though_it_forgets(tmp_path, monkeypatch):
    monkeypatch.setattr(ridge, "_REMEMBERED_BYTES", 5000)
    index = change(build(tmp_path / "i", topics(200)), ridge=0.3, neighbors=100)
    texts = ["", "zzz", *(document.text for document in topics(80, seed=1))]
    batch = index.classify_batch(texts)
    for text, result in zip(texts, batch, strict=True):
        assert result.scores == pytest.approx(index.classify(text).scores, abs=1e-5)
    assert [result.label for result in batch[:2]] == [None, None]
    assert len(batch[2].neighbors) == 30
    assert len(index.classify(texts[2], k=50).neighbors) == 50


def test_where_limits_the_voters_and_k_is_bounded(tmp_path):
    index = change(build(tmp_path / "i", topics(1100)), ridge=0.3)
    assert index.classify("wheat and cargo", where=["label=sea"]).scores == {"sea": 1.0}
    with pytest.raises(InputError, match="at most 1,000 neighbours"):
        index.classify("wheat", k=1001)

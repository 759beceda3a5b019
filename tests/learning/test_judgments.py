import random

import ir_measures
import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.learning.corpora import ADJECTIVES, NOUNS, opinions
from tests.samples import build

DOCUMENTS = opinions(90)


def judged(count, seed):
    """A document is relevant if it has the query's adjective, whatever the nouns."""
    chance, queries, qrels = random.Random(seed), [], {}
    for number in map(str, range(count)):
        adjective = chance.choice(ADJECTIVES["good"] + ADJECTIVES["bad"])
        text = f"The {', the '.join(chance.sample(NOUNS, 12))}. It was very {adjective}."
        queries.append(Document(id=number, text=text))
        qrels[number] = {d.id: 1 for d in DOCUMENTS if adjective in d.text}
    return queries, qrels


def ndcg(index, queries, qrels):
    run = {q.id: {hit.id: hit.score for hit in index.search(q.text)} for q in queries}
    return ir_measures.pytrec_eval.calc_aggregate([ir_measures.nDCG @ 10], qrels, run).popitem()[1]


def test_search_learns_from_judgments(location):
    index, (queries, qrels) = build(location, DOCUMENTS), judged(30, 0)
    before, unseen, vote = ndcg(index, queries, qrels), judged(30, 1), index.classify("superb barn")
    unseen_before = ndcg(index, *unseen)
    outcome = index.fit(queries=queries, qrels=qrels).outcomes["search"]
    assert outcome.before["ndcg"] == pytest.approx(before, abs=0.02)
    assert outcome.after["ndcg"] > before + 0.1
    assert ndcg(index, *unseen) > unseen_before + 0.1
    facts = index.info()
    assert (facts["alpha"]["search"], facts["slope"]) == (outcome.alpha, outcome.settings["slope"])
    assert (facts["search_fitted"], facts["fit_options"]) == (True, None)
    assert index.classify("superb barn").scores == pytest.approx(vote.scores)


def test_defaults_stay_and_labels_leave_search_alone(tmp_path):
    index, (queries, qrels) = build(tmp_path / "i", DOCUMENTS), judged(12, 0)
    default = index.info()["alpha"]["search"]
    alpha = index.fit(queries=queries, qrels=qrels).outcomes["search"].alpha
    index.fit(method="knn")
    assert index.info()["alpha"]["search"] == alpha != default
    exact = [Document(id=query.id, text=query.text.split()[-1]) for query in queries]
    assert index.fit(queries=exact, qrels=qrels).outcomes["search"].kept_defaults
    assert index.info()["alpha"]["search"] == default


def test_judgments_that_do_not_fit(tmp_path):
    index, (queries, qrels) = build(tmp_path / "i", DOCUMENTS), judged(8, 0)
    with pytest.raises(InputError, match="same query ids"):
        index.fit(queries=queries, qrels={"other": {"o1": 1}})
    with pytest.raises(InputError, match="ids of the indexed documents"):
        index.fit(queries=queries, qrels={id_: {"unknown": 1} for id_ in qrels})

import math
import random
from dataclasses import replace

import pytest

from hvsm import Document
from hvsm.errors import InputError
from hvsm.evaluation.bm25 import bm25_hits
from hvsm.progress import silent
from tests.samples import ARTICLES, build, ids, numbered

QUERIES = [
    Document(id="dry", text="drought and rain on the harvest"),
    Document(id="rates", text="the bank raises interest rates and prices"),
    Document(id="none", text="xylophone"),
]
QRELS = {
    "dry": {"farming-2": 2, "farming-4": 1, "farming-1": 0, "sport-1": -1},
    "rates": {"finance-3": 1, "farming-1": 3, "lost": 1},
    "none": {"sport-2": 1},
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build(tmp_path_factory.mktemp("retrieval") / "index")


def mean_scores(rank, k=10):
    """nDCG, average precision and recall, written out; `rank` gives a query's ids in order."""
    totals = dict.fromkeys(("ndcg", "map", "recall"), 0)
    for query in QUERIES:
        grades = {id_: grade for id_, grade in QRELS[query.id].items() if grade > 0}
        found = [grades.get(id_, 0) for id_ in rank(query.text)]
        gain, ideal = (
            sum(grade / math.log2(place + 2) for place, grade in enumerate(own[:k]))
            for own in (found, sorted(grades.values(), reverse=True))
        )
        places = [place for place, grade in enumerate(found, 1) if grade]
        totals["ndcg"] += gain / ideal
        totals["map"] += sum(seen / place for seen, place in enumerate(places, 1)) / len(grades)
        totals["recall"] += len(places) / len(grades)
    return pytest.approx({name: total / len(QUERIES) for name, total in totals.items()})


def values(evaluation, side="value"):
    return {key: getattr(score, side) for key, score in evaluation.scores.items()}


def test_scores_are_those_of_search(location):
    with build(location) as index:
        evaluation = index.evaluate(queries=QUERIES, qrels=QRELS)
        assert values(evaluation) == mean_scores(lambda text: ids(index.search(text, 100)))
        texts = [query.text for query in QUERIES]
        ranked = index.store.read(lambda now: list(bm25_hits(now, texts, 100, silent)))
    assert values(evaluation, "baseline") == mean_scores(dict(zip(texts, ranked, strict=True)).get)
    assert (evaluation.task, evaluation.size, evaluation.unanswered) == ("retrieval", 3, 1)
    assert evaluation.queries[0].id == "none"
    hits = next(query.hits for query in evaluation.queries if query.id == "dry")
    assert {hit.id for hit in hits if hit.is_right} == {"farming-2", "farming-4"}


@pytest.mark.parametrize("options", [{"expand": True}, {"alpha": "verb=1"}])
def test_the_options_of_search_apply(index, options):
    evaluation = index.evaluate(queries=QUERIES, qrels=QRELS, k=2, **options)
    assert values(evaluation) == mean_scores(lambda q: ids(index.search(q, 100, **options)), k=2)
    assert evaluation.scores["ndcg"].name == "nDCG@2"


def test_the_baseline_is_bm25(tmp_path):
    draw = random.Random(0)
    words = ["bank", "card", "loan", "rain", "goal", "ship", "wheat", "team"]
    texts = [draw.choices(words, range(1, 9), k=length) for length in range(1, 30)]

    def score(text):
        total, half = 0, 1.5 * (0.25 + 0.75 * len(text) / 15)
        for word in ("bank", "bank", "loan", "team"):
            holders = sum(word in other for other in texts)
            idf = math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
            total += idf * text.count(word) / (text.count(word) + half)
        return total

    index = build(tmp_path / "index", numbered(*map(" ".join, texts)))
    query = "the banks of a bank, loan and team"
    (found,) = index.store.read(lambda now: list(bm25_hits(now, [query], 10, silent)))
    assert [score(texts[int(id_)]) for id_ in found] == sorted(map(score, texts))[:-11:-1]


def test_passages_count_for_their_document(tmp_path):
    long = [replace(d, text=f"{'Nothing to report. ' * 80}\n\n{d.text}") for d in ARTICLES]
    index = build(tmp_path / "index", long, passages=True)
    assert values(index.evaluate(queries=QUERIES, qrels=QRELS)) == mean_scores(
        lambda text: [hit.parent for hit in index.search(text, 100, group=True)]
    )


def test_the_baseline_needs_no_word_dimension(index, tmp_path):
    paper = build(tmp_path / "paper", dimensions="paper")
    ours, theirs = (own.evaluate(queries=QUERIES, qrels=QRELS) for own in (paper, index))
    assert values(ours, "baseline") == pytest.approx(values(theirs, "baseline"))


def test_any_id_and_depth_will_do(tmp_path):
    index = build(tmp_path / "odd", [Document(id=f"a\0{n}", text="wheat " * n) for n in (1, 2)])
    query, qrels = Document(id="q", text="wheat"), {"q": {"a\x001": 1, "\ud800": 1}}
    assert index.evaluate(queries=[query], qrels=qrels, k=10**30).scores["recall"].value == 0.5


def test_what_is_left_out_is_said(index):
    queries = [*QUERIES, Document(id="unjudged", text="wheat")]
    evaluation = index.evaluate(queries=queries, qrels=QRELS | {"unasked": {"sport-1": 1}})
    assert evaluation.size == 3
    assert [note.split(": ")[1] for note in evaluation.notes[:-1]] == [
        "1 ('unjudged').", "1 ('unasked').", "1 ('lost').",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qrels": {"7": {"sport-1": 1}}}, "No query has a judgment"),
        ({"qrels": {"dry": {"17": 1}}}, "No relevant document, such as '17'"),
        ({"qrels": {"dry": {"sport-1": 0}}}, "No document is judged relevant"),
        ({"qrels": {"dry": {"sport-1": "yes"}}}, "whole number"),
        ({"qrels": {"dry": {"sport-1": 10**12}}}, "whole number up to"),
        ({"qrels": {"dry": ["sport-1"]}}, "qrels must be"),
        ({"queries": QUERIES * 2}, "on two queries"),
        ({"queries": ["drought"]}, "queries must be"),
        ({"queries": []}, "no queries"),
        ({"queries": None}, "give the queries too"),
        ({"method": "svm"}, "method is for classification"),
        ({"folds": 3}, "folds is for cross-validation"),
        ({"k": 0}, "k must be"),
        ({"depth": 3}, "no option 'depth'"),
    ],
)
def test_bad_input_is_refused(index, options, message):
    with pytest.raises(InputError, match=message):
        index.evaluate(**{"queries": QUERIES, "qrels": QRELS} | options)

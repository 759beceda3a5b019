"""search, similar, classify and analyze in each format, beside the Python API's answers."""

import csv
import io

import ir_measures
import pytest

from tests.samples import ARTICLES_PATH

QUERIES = "id,text\nq1,wheat harvest\nq2,\nq3,the striker scored\n"
TEXTS = {"q1": "wheat harvest", "q2": "", "q3": "the striker scored"}


def pairs(hits):
    return [(hit["id"], hit["score"]) if type(hit) is dict else (hit.id, hit.score) for hit in hits]


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.out)))


@pytest.mark.parametrize("job", ["search", "similar"])
def test_hits_in_each_format(cli, articles, job):
    expected = {id_: pairs(getattr(articles, job)(text, k=2)) for id_, text in TEXTS.items()}
    ranked = [(q, rank, *hit) for q, hits in expected.items() for rank, hit in enumerate(hits, 1)]
    assert len(ranked) == 4

    def run(format):
        return cli(job, "--queries", "-", "-k", 2, "--format", format, stdin=QUERIES)

    assert [(r["query"], pairs(r["hits"])) for r in run("jsonl").records] == list(expected.items())
    rows = rows_of(run("csv"))
    assert [(r["query"], int(r["rank"]), r["id"], float(r["score"])) for r in rows] == ranked
    assert list(ir_measures.read_trec_run(run("trec").out)) == [
        (query, id_, pytest.approx(score)) for query, _, id_, score in ranked
    ]
    table = run("table").out
    reason = "The query has no word" if job == "search" else "No document matches."
    assert f"Query q2\n{reason}" in table
    assert all(
        f"{rank} {score:.4f} {id_}" in " ".join(table.split()) for _, rank, id_, score in ranked
    )


def test_a_hit_carries_its_labels_metadata_and_snippet(cli, articles):
    (record,) = cli("search", "wheat", "--where", "year<=2020", "-k", 1, "-f", "JSONL").records
    (hit,) = record["hits"]
    assert (hit["id"], hit["labels"]) == ("farming-1", ["farming"])
    assert hit["metadata"] == {"year": 2020}
    assert hit["snippet"] == articles.get("farming-1").text
    assert hit["snippet"] in cli("search", "wheat").out
    assert hit["snippet"] not in cli("search", "wheat", "--no-snippets").out


def test_options_reach_the_query(cli, articles):
    text = "a record wheat harvest"
    for arguments, hits in [
        (["search", text, "--alpha", "noun=1"], articles.search(text, alpha={"noun": 1})),
        (["search", text, "--expand"], articles.search(text, expand=True)),
        (["search", text, "--offset", 2], articles.search(text, offset=2)),
        (["similar", text, "--measure", "Dot"], articles.similar(text, measure="dot")),
        (["similar", "--id", "sport-1"], articles.similar(id="sport-1")),
    ]:
        assert pairs(cli(*arguments, "-f", "jsonl").records[0]["hits"]) == pairs(hits) != []


def test_distances_are_named_and_sort_rightly_in_a_trec_run(cli, articles):
    arguments = ("similar", "--id", "sport-1", "--measure", "euclidean")
    assert cli(*arguments).out.split()[:2] == ["#", "distance"]
    scores = [hit.score for hit in ir_measures.read_trec_run(cli(*arguments, "-f", "trec").out)]
    assert scores == sorted(scores, reverse=True) != []


def test_explanations_add_up(cli, articles):
    arguments = ("search", "wheat harvest", "--explain", "-k", 1)
    (hit,) = cli(*arguments, "-f", "jsonl").records[0]["hits"]
    dimensions, terms = hit["explanation"]["dimensions"], hit["explanation"]["terms"]
    assert sum(dimensions.values()) == pytest.approx(hit["score"])
    assert sum(term["score"] for term in terms) == pytest.approx(hit["score"])
    assert f"pair {dimensions['pair']:.4f} wheat harvest" in " ".join(cli(*arguments).out.split())


def test_classifications_in_each_format(cli, articles):
    def run(format):
        return cli("classify", "--queries", "-", "--format", format, stdin=QUERIES)

    records = run("jsonl").records
    assert [(r["query"], r["label"], r["labels"]) for r in records] == [
        *(("q1", "farming", ["farming"]), ("q2", None, []), ("q3", "sport", ["sport"]))
    ]
    for record, result in zip(records, articles.classify_batch(TEXTS.values()), strict=True):
        assert record["scores"] == result.scores
        assert pairs(record["neighbors"]) == pairs(result.neighbors)
    assert [row["label"] for row in rows_of(run("csv"))] == ["farming", "", "sport"]
    lines = run("table").out.splitlines()
    assert [line.split()[1] for line in lines] == ["label", "farming", "-", "sport"]
    assert cli("classify", "the striker scored").out.startswith("Label: sport\n")
    assert cli("classify", "zzyzx").out == "No label: no document matches.\n"


def test_queries_without_ids_are_numbered_and_no_queries_give_no_lines(cli, articles):
    records = cli("search", "--queries", "-", "-f", "jsonl", stdin="wheat\n\nbank\n").records
    assert [(r["query"], bool(r["hits"])) for r in records] == [
        *(("1", True), ("2", False), ("3", True))
    ]
    output = cli("search", "--queries", "-", "-f", "jsonl")
    assert output.out == ""
    assert "no queries" in output.err


def test_analyze_needs_no_index_and_counts_characters(cli, tmp_path):
    text = "🌾 The café closes"
    (record,) = cli("analyze", text, "-f", "jsonl").records
    tokens = [(t["text"], t["start"], t["dimension"]) for t in record["tokens"]]
    assert tokens[1:] == [("The", 2, "other"), ("café", 6, "noun"), ("closes", 11, "verb")]
    rows = rows_of(cli("analyze", text, "-f", "csv"))
    assert [(row["text"], int(row["start"]), row["dimension"]) for row in rows] == tokens
    assert "2   The     other  stop word" in cli("analyze", text).out
    assert not list(tmp_path.iterdir())


def test_a_server_shows_one_request_for_each_query(cli, server_location):
    cli("index", ARTICLES_PATH, "-i", server_location)
    for job in ("search", "similar", "classify"):
        arguments = (job, "--queries", "-", "--show-request", "-i", server_location)
        output = cli(*arguments, stdin="wheat\nbank\n")
        assert ["query" in body for body in output.records] == [True, True]
        assert output.err.count("POST /") == 2

from tests.samples import ARTICLES_PATH


def test_the_table_and_the_report(cli, articles, tmp_path):
    evaluation = articles.evaluate()
    accuracy, table = evaluation.scores["accuracy"], cli("evaluate", "--report", "report.html").out
    assert f"Accuracy {accuracy.value:.4f} {accuracy.baseline:.4f}" in " ".join(table.split())
    assert table.splitlines()[-4].startswith(min(evaluation.labels, key=lambda own: own.f1).label)
    assert f"{accuracy.value:.1%}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_test_file_and_judgments(cli, articles, tmp_path):
    done = cli("evaluate", ARTICLES_PATH, "--format", "jsonl")
    assert done.records[0]["accuracy"] == 1
    assert "Warning: Test ids that are also in the index" in done.err

    (tmp_path / "qrels.txt").write_text("1 0 farming-3 1\n")
    search = ("evaluate", "--queries", "-", "--qrels", "qrels.txt", "--format", "jsonl")
    assert cli(*search, stdin="milking robots\n").records[0]["ndcg"] == 1
    assert "missing.csv" in cli("evaluate", "missing.csv", status=1).err

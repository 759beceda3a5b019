"""How often the best passage holds the answer, and what indexing an unchanged folder costs.

python -m benchmarks.sources [--only passages|folder] [--files N]
"""

import subprocess
import sys
import tempfile
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

from benchmarks.corpora import load, parser, texts
from benchmarks.timing import seconds, table
from hvsm import Document, Index
from hvsm.corpus import read_documents, read_qrels


def passage_accuracy(data: Path, corpus: str, gap: str, folder: Path) -> list[str]:
    """XQuAD's paragraphs are joined into articles for hvsm, and given to bm25s as they are."""
    import bm25s
    import Stemmer

    paragraphs, queries = load(data, corpus, "corpus"), load(data, corpus, "queries")
    qrels = read_qrels(data / corpus / "qrels.txt")
    right = [next(iter(qrels[query.id])) for query in queries]
    articles, spans = defaultdict(str), {}
    for paragraph in paragraphs:
        article = paragraph.id.split("-")[0]
        start = len(articles[article])
        spans[paragraph.id] = article, start, start + len(paragraph.text)
        articles[article] += paragraph.text + gap

    with Index.create(folder, passages=True) as index:
        index.add(Document(id=id_, text=text) for id_, text in articles.items())
        inside = sum(
            hit.parent == article and start <= hit.start and hit.end <= end
            for hits, id_ in zip(index.search_batch(texts(queries), 1), right, strict=True)
            for article, start, end in [spans[id_]]
            for hit in hits
        )
        count = index.info()["passages"]

    options = {"stopwords": "en", "stemmer": Stemmer.Stemmer("english"), "show_progress": False}
    peer = bm25s.BM25(csc_backend="scipy", auto_compile=False)
    peer.index(bm25s.tokenize(texts(paragraphs), **options), show_progress=False)
    best = peer.retrieve(bm25s.tokenize(texts(queries), **options), k=1, show_progress=False)
    first = sum(
        paragraphs[row].id == id_ for (row,), id_ in zip(best.documents, right, strict=True)
    )
    return [repr(gap), str(count), f"{inside / len(right):.3f}", f"{first / len(right):.3f}"]


def folder_times(data: Path, files: int, scratch: Path) -> list[list[str]]:
    folder = scratch / "files"
    for number, post in enumerate(islice(cycle(load(data, "20news", "train")), files)):
        (folder / post.labels[0]).mkdir(parents=True, exist_ok=True)
        (folder / post.labels[0] / f"{number}.txt").write_text(post.text, encoding="utf-8")
    with Index.create(scratch / "warm") as warm:  # This loads the compiled code.
        warm.add(islice(read_documents(folder), 100))
    index = Index.open_or_create(scratch / "python")
    command = [sys.executable, "-m", "hvsm", "index", folder, "-i", scratch / "command"]
    jobs = {
        "`add`": lambda: index.add(read_documents(folder)),
        "`hvsm index`, start to exit": lambda: subprocess.run(
            command, capture_output=True, check=True
        ),
    }
    rows = []
    for name, job in jobs.items():
        first, again = seconds(job), seconds(job)
        rows.append([name, f"{first:.2f}", f"{again:.2f}", f"{again / first:.2f}"])
    return rows


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["passages", "folder"])
    arguments.add_argument("--files", type=int, default=10_000)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "folder":
            rows = [
                passage_accuracy(options.data, "xquad-en", gap, Path(scratch, str(len(gap))))
                for gap in ("\n\n", "\n")
            ]
            print(table(["Joined by", "Passages", "hvsm", "bm25s"], rows))
        if options.only != "passages":
            rows = folder_times(options.data, options.files, Path(scratch))
            print(table(["Seconds", "First", "Unchanged", "Ratio"], rows))


if __name__ == "__main__":
    main()

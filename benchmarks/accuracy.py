"""The built-in tagger beside spaCy's, and the scores beside their formulas."""

import re
import tempfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks import tagging
from benchmarks.corpora import load, parser
from benchmarks.timing import seconds
from hvsm import Index
from hvsm.analysis import english
from hvsm.model.model import shared_analyzer
from tests.formulas import Corpus

SPACY = "en_core_web_sm"


def built(documents, scratch: Path, **options) -> Index:
    index = Index.create(tempfile.mkdtemp(dir=scratch), **options)
    index.add(documents)
    return index


def tagger(data: Path, scratch: Path) -> None:
    ours = [tagging.accuracy(data, tagging.builtin, case) for case in (str, str.lower, str.upper)]
    theirs = tagging.accuracy(data, tagging.pipeline(SPACY), str)
    print("Tagging ud: {:.2f}, in lower case {:.2f}, in capitals {:.2f};".format(*ours), end=" ")
    print(f"{SPACY} {theirs:.2f}")


def _words(text: str, without=()) -> str:
    dropped = {*without, *english.BASE_FORMS}
    return " ".join(word for word in re.findall("[a-z]+", text.lower()) if word not in dropped)


def formulas(data: Path, scratch: Path) -> None:
    documents, queries = load(data, "cranfield", "corpus"), load(data, "cranfield", "queries")
    # The plain version knows no names, no typos, and no function words that carry a query.
    documents = [replace(document, text=_words(document.text)) for document in documents]
    carrying = set(f"{english.DECISIVE} {english.PARTICLES} {english.HOMOGRAPHS}".split())
    index, error = built(documents, scratch, vectors="none"), 0.0
    plain = Corpus(index, documents)
    asked = (_words(query.text, carrying) for query in queries)
    for text in islice((text for text in asked if not index.search(text).note), 20):
        for ours, expected in ((index.search, plain.search), (index.similar, plain.similar)):
            scores = expected(text)
            error = max(error, *(abs(hit.score / scores[hit.id] - 1) for hit in ours(text, 100)))
    print(f"Largest relative error against the formulas, on cranfield: {error:.1e}")


def indexing(data: Path, scratch: Path) -> None:
    documents = load(data, "20news", "train")
    built(documents[:100], scratch)
    times = []
    for _ in range(5):
        shared_analyzer.cache_clear()
        times.append(seconds(built, documents, scratch))
    ours, theirs = median(times), seconds(built, documents, scratch, tagger=f"spacy:{SPACY}")
    print(f"Indexing 20news: {ours:.2f} s; with {SPACY} {theirs:.0f} s; {theirs / ours:.0f}x")


def main() -> None:
    parts = {part.__name__: part for part in (tagger, formulas, indexing)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](options.data, Path(scratch))


if __name__ == "__main__":
    main()

"""What the speed benchmarks feed every system: a file of documents, and rounds of queries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import orjson

SYNTHETIC = {"10k": 10_000, "100k": 100_000, "1m": 1_000_000}
JUDGED = ("cranfield", "npl", "cacm", "scifact")
LABELLED = ("20news", "r52", "banking77")
CORPORA = (*LABELLED, *JUDGED, *SYNTHETIC)
BATCH = 1000

# These would be operators to one system and noise to another, so no system sees them.
_OPERATORS = re.compile(r'["*~]|(?<!\S)[-+]')


@dataclass
class Workload:
    """`short` are queries of a few words, and `whole` are documents to compare or label.

    `judgments` has the relevant ids of each short query, and `answers` the label of each whole
    document, where the corpus knows them.
    """

    name: str
    source: Path
    size: int
    short: list[str]
    whole: list[str]
    judgments: list[dict[str, int]] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)

    def rows(self) -> Iterator[dict]:
        with self.source.open("rb") as lines:
            yield from map(orjson.loads, lines)

    def rounds(self, kind: str, scale: float = 1) -> list[list[str]]:
        """Batches of "short" or "whole" texts, the same for every system.

        A large corpus gets fewer. Texts come again when they run out; no system caches answers.
        """
        most = 20_000 if kind == "short" else 6_000
        count = max(1, round(scale * min(most, most * 200_000 // self.size)))
        texts = list(islice(cycle(getattr(self, kind)), count))
        return [texts[first : first + BATCH] for first in range(0, count, BATCH)]


def workload(name: str, data: Path, cache: Path) -> Workload:
    source, rest = cache / f"{name}.jsonl", cache / f"{name}.queries.json"
    if not rest.exists():
        documents, fields = _made(name, data)
        cache.mkdir(parents=True, exist_ok=True)
        fields["short"] = [_OPERATORS.sub(" ", text) for text in fields["short"]]
        fields["size"] = 0
        with source.open("wb") as lines:
            for document in documents:
                row = {"id": document.id, "text": document.text}
                row |= {"label": document.labels[0]} if document.labels else {}
                lines.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
                fields["size"] += 1
        rest.write_bytes(orjson.dumps(fields))
    return Workload(name, source, **orjson.loads(rest.read_bytes()))


def _made(name: str, data: Path):
    from benchmarks import synthetic
    from benchmarks.corpora import load, texts
    from hvsm.corpus.qrels import read_qrels

    if name in JUDGED:
        documents, qrels = load(data, name, "corpus"), read_qrels(data / name / "qrels.txt")
        queries = [query for query in load(data, name, "queries") if query.id in qrels]
        judgments = [qrels[query.id] for query in queries]
        whole = [text for text in texts(documents) if text.strip()]
        return documents, {"short": texts(queries), "whole": whole, "judgments": judgments}
    test = load(data, name if name in LABELLED else "20news", "test")
    short = list(dict.fromkeys(map(_headline, texts(test))))
    if name in LABELLED:
        answers = [document.labels[0] for document in test]
        return load(data, name, "train"), {"short": short, "whole": texts(test), "answers": answers}
    short[::40] = islice(cycle(texts(load(data, "npl", "queries"))), len(short[::40]))
    whole = texts(list(synthetic.documents(6000, data, seed=1)))
    return synthetic.documents(SYNTHETIC[name], data), {"short": short, "whole": whole}


def _headline(text: str) -> str:
    """A post's subject, or else the text's first line."""
    subject = re.search(r"(?m)^Subject: (?:Re: *)*(.*\w.*)", text)
    return subject[1] if subject else text.strip().partition("\n")[0]

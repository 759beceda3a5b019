"""What the speed benchmark feeds every system: a file of documents, and rounds of queries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import orjson

from benchmarks import synthetic
from benchmarks.corpora import load, texts

SYNTHETIC = {"10k": 10_000, "100k": 100_000, "1m": 1_000_000}
CORPORA = ("20news", "npl", *SYNTHETIC)
ROUNDS = 5


@dataclass
class Workload:
    """The first round of queries warms a system up. No round repeats another, except npl's."""

    name: str
    source: Path
    size: int
    short: list[list[str]]
    whole: list[list[str]]

    def rows(self) -> Iterator[dict]:
        with self.source.open("rb") as lines:
            yield from map(orjson.loads, lines)


def workload(name: str, data: Path, cache: Path) -> Workload:
    posts, physics = load(data, "20news", "test"), texts(load(data, "npl", "queries"))
    subjects = (re.search(r"(?m)^Subject: (?:Re: *)*(.*\w.*)", post.text) for post in posts)
    short = list(dict.fromkeys(found[1] for found in subjects if found))
    if name == "20news":
        documents, whole = load(data, name, "train"), texts(posts)
        size = len(documents)
    elif name == "npl":
        documents = load(data, name, "corpus")
        size, short, whole = len(documents), physics * 5 * (ROUNDS + 1), texts(documents)
    else:
        size = SYNTHETIC[name]
        documents, short = synthetic.documents(size, data), short + physics
        unseen = synthetic.documents(min(6000, 600_000_000 // size), data, seed=1)
        whole = texts(list(unseen))
    source = cache / f"{name}.jsonl"
    if not source.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (draft := source.with_suffix(".draft")).open("wb") as lines:
            for document in documents:
                label = "".join(islice(document.labels, 1)) or "physics"
                lines.write(
                    orjson.dumps({"id": document.id, "text": document.text, "label": label})
                )
                lines.write(b"\n")
        draft.rename(source)
    return Workload(name, source, size, _rounds(short), _rounds(whole))


def _rounds(queries: list[str]) -> list[list[str]]:
    return [queries[first :: ROUNDS + 1] for first in range(ROUNDS + 1)]

"""Small corpora, and what it means for two answers to agree."""

from pathlib import Path

import pytest

from hvsm import Document, Index
from hvsm.corpus import read_documents

ROOT = Path(__file__).parents[1]
ARTICLES_PATH = ROOT / "examples" / "articles.jsonl"
ARTICLES = list(read_documents(ARTICLES_PATH))


def build(location, documents=ARTICLES, **options):
    index = Index.create(location, **options)
    index.add(documents)
    return index


def numbered(*texts, **fields):
    return [Document(id=str(number), text=text, **fields) for number, text in enumerate(texts)]


def ids(hits):
    return [hit.id for hit in hits]


def tolerance(index):
    """Servers keep nine bits of a weight."""
    return 5e-3 if index.store.location.startswith("http") else 1e-5


def assert_top(hits, expected, k, within, *, smallest_first=False):
    """The hits are the best k of {id: score}; only those that close may change places."""
    best = sorted(expected.values(), reverse=not smallest_first)[:k]
    assert [hit.score for hit in hits] == pytest.approx(best, rel=within, abs=1e-6)
    assert [expected[hit.id] for hit in hits] == pytest.approx(best, rel=2 * within, abs=1e-6)
    assert len(set(ids(hits))) == len(hits)

"""Tiny sets of word vectors, and files that hold them."""

import re

import numpy as np

from tests.samples import ARTICLES

TOPICS = sorted({document.labels[0] for document in ARTICLES})
# Words that no article uses.
UNUSED = {"sorghum": "farming", "wicket": "sport", "annuity": "finance"}


def topical_vectors(width=12):
    """Most of the articles' words, each near its first article's topic. Topics oppose in pairs."""
    random = np.random.default_rng(0)
    axes = np.eye(width)[:2] * 4
    centres = dict(zip(TOPICS, [*axes, *-axes], strict=True))
    topics = {}
    for document in ARTICLES:
        for word in re.findall(r"[a-z]+", document.text.lower()):
            topics.setdefault(word, document.labels[0])
    topics = {word: topic for word, topic in topics.items() if len(word) != 9} | UNUSED
    return {
        word: (centres[topic] + random.normal(size=width)).round(3)
        for word, topic in topics.items()
    }


def file_bytes(vectors, kind="glove"):
    width = len(next(iter(vectors.values())))
    header = b"" if kind == "glove" else b"%d %d\n" % (len(vectors), width)
    if kind == "binary":
        rows = (w.encode() + b" " + np.array(v, "<f4").tobytes() for w, v in vectors.items())
    else:
        rows = (" ".join([w, *map(str, v)]).encode() for w, v in vectors.items())
    return header + b"\n".join(rows) + b"\n"


def write(path, vectors, kind="glove"):
    path.write_bytes(file_bytes(vectors, kind))
    return path

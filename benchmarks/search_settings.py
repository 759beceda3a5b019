"""Compares starting settings for search on training splits, with no human judgments.

A thread's subject, or a sentence of its first post, should find the thread's other posts. A story's
title, or a sentence taken out of it, should find the story.
"""

import random
import re
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from benchmarks.corpora import load, parser
from hvsm import Document, Index
from hvsm.model import weigh
from hvsm.stores.protocol import Needs, Selection

QUERIES, TOP = 1200, 10
QUOTED = re.compile(r"^\s*[>|:]|writes:|wrote:|^In article")


def sentences(text):
    parts = re.split(r"(?<=[.!?])\s+", " ".join(text.split()))
    return [part for part in parts if 8 <= len(part.split()) <= 30]


def threads(posts, chooser):
    """The texts, then two lists of queries with the rows that each should find."""
    bodies, members, openings, taken = [], defaultdict(set), [], set()
    for row, post in enumerate(posts):
        head, _, body = post.text.partition("\n\n")
        lines = body.split("\n--")[0].split("\n")
        bodies.append("\n".join(line for line in lines if not QUOTED.search(line)))
        subject = re.search(r"(?m)^Subject: (?:Re: *)*(.*)", head)
        members[subject[1].strip().lower() if subject else str(row)].add(row)
    for subject, rows in members.items():
        if len(rows) >= 3 and (own := sentences(bodies[min(rows)])):
            shared = [len(set(sentence.lower().split()) & set(subject.split())) for sentence in own]
            openings.append((own[np.argmax(shared)], rows - {min(rows)}))
            bodies[min(rows)] = ""
            taken.add(min(rows))
    return bodies, [(s, rows - taken) for s, rows in members.items() if len(rows) > 1], openings


def stories(documents, chooser):
    bodies, titles, excerpts = [], [], []
    for row, document in enumerate(documents):
        title, _, body = document.text.partition("\n")
        body = " ".join(body.split())
        if len(own := sentences(body)) >= 3:
            excerpts.append((chooser.choice(own), {row}))
            titles.append((title, {row}))
            body = body.replace(excerpts[-1][0], "")
        bodies.append(body)
    return bodies, titles, excerpts


def ndcg(snapshot, queries, changes, slope):
    model, gains = snapshot.model, 1 / np.log2(np.arange(2, TOP + 2))
    scoring = replace(model.scoring("search", model.alpha("similar") | changes), slope=slope)
    weighted = weigh(model, model.analyzer.count([text for text, _ in queries]), scoring)
    ranking = snapshot.rank(weighted, TOP, Selection(), Needs.IDS)
    total = 0.0
    for (_, good), (first, end) in zip(queries, pairwise(ranking.bounds), strict=True):
        found = np.isin(ranking.rows[first:end], list(good))
        total += gains[: end - first] @ found / gains[: len(good)].sum()
    return total / len(queries)


def main():
    data, chooser, tasks = parser(__doc__).parse_args().data, random.Random(0), []
    with tempfile.TemporaryDirectory() as scratch:
        for corpus, pose in (("20news", threads), ("reuters", stories)):
            texts, *kinds = pose(load(data, corpus, "train"), chooser)
            index = Index.create(f"{scratch}/{corpus}")
            index.add(Document(id=str(row), text=text) for row, text in enumerate(texts))
            snapshot = index.store.read(lambda now: now)
            tasks += [(snapshot, chooser.sample(own, min(len(own), QUERIES))) for own in kinds]
        for slope, noun, phrase in product((0.5, 0.6, 0.7), (0.4, 0.6, 0.8), (0.4, 0.6, 0.8)):
            mean = np.mean([ndcg(*task, {"noun": noun, "phrase": phrase}, slope) for task in tasks])
            print(f"slope {slope}, noun {noun}, phrase {phrase}: nDCG@10 {mean:.4f}")


if __name__ == "__main__":
    main()

"""Corpora of any size, recombined from the sentences of 20news and npl with a fixed seed.

A document is a few sentences of one label, and a few made-up words drawn from a power law, so that
the vocabulary keeps growing with the corpus. The first n documents are the same for every size.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corpora import load
from hvsm import Document

SENTENCES, MADE_UP_WORDS = 5, 3
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_AT_ONCE = 10_000


def _made_up(number: int) -> str:
    word = "x"
    while number:
        number, syllable = divmod(number, len(_SYLLABLES))
        word += _SYLLABLES[syllable]
    return word


def documents(n: int, data: Path, seed: int = 0) -> Iterator[Document]:
    pools = defaultdict(list)
    for source in load(data, "20news", "train") + load(data, "npl", "corpus"):
        for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n", source.text):
            words = sentence.split()
            if 4 <= len(words) <= 60:
                pools[source.labels[0] if source.labels else "physics"].append(" ".join(words))
    labels, random = sorted(pools), np.random.default_rng(seed)
    for first in range(0, n, _AT_ONCE):
        chosen = random.integers(len(labels), size=_AT_ONCE).tolist()
        places = random.random((_AT_ONCE, SENTENCES)).tolist()
        ranks = (random.zipf(1.15, (_AT_ONCE, MADE_UP_WORDS)) % 2**40).tolist()
        for row in range(min(_AT_ONCE, n - first)):
            label = labels[chosen[row]]
            parts = [pools[label][int(place * len(pools[label]))] for place in places[row]]
            text = " ".join([*parts, *map(_made_up, ranks[row])])
            yield Document(id=f"s{first + row}", text=text, labels=[label])

import random

import pytest

from hvsm import Document
from tests.samples import build


def generated(count, rng):
    """Ten topics that share most of their words, so that some documents are misjudged."""
    for number in range(count):
        topic = number % 10
        words = (
            f"w{int(rng.paretovariate(0.4)) % 2000 + (200 * topic + 50) * (rng.random() < 0.15)}"
            for _ in range(30)
        )
        yield Document(id=str(number), text=" ".join(words), labels=f"topic {topic}")


def test_twenty_batches_sorted_by_label_classify_like_one(tmp_path):
    rng = random.Random(0)
    train = sorted(generated(1000, rng), key=lambda document: document.labels)
    test = list(generated(2000, rng))

    def accuracy(index):
        results = index.classify_batch(document.text for document in test)
        return sum(r.label in d.labels for r, d in zip(results, test, strict=True)) / len(test)

    with build(tmp_path / "once", train) as once, build(tmp_path / "fed", []) as fed:
        for start in range(0, 1000, 50):
            fed.add(train[start : start + 50])
        assert 0.5 < accuracy(once) < 0.99
        assert accuracy(fed) == pytest.approx(accuracy(once), abs=0.005)

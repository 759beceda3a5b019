"""Any string can be analysed. The slow test repeats that with Numba's bounds checks on."""

import os
import random
import subprocess
import sys

import pytest

from hvsm.analysis import Analysis, Analyzer

ROUNDS = int(os.environ.get("HVSM_FUZZ_ROUNDS", "300"))
PIECES = [
    *"aZn 1.,-–'’\n\r\t\0_é\u0301\u00ad\u200d\ufe0f\u2028\x85\ud800\U0010ffff日ｶﾞ한🌾İßﷺ½",
    *("n't", "'s", "'ll", "'r", "\n\n", "the", "wheat", "1,0", "-" * 40, "x" * 300),
    *("aB", "K9", "-\n", "::", "@", "/", "++", "#", "--", "__", "WHO", "May"),
]


def random_text(rng):
    pieces = [*PIECES, *(chr(rng.randrange(limit)) for limit in (0x3000, 0x20000, 0x110000))]
    return "".join(rng.choices(pieces, k=rng.choice([0, 1, 2, 3, 8, 60])))


def test_random_text():
    rng, analyzer = random.Random(0), Analyzer(Analysis.choose(stop_words="none"))
    for _ in range(ROUNDS):
        texts = [random_text(rng) for _ in range(rng.randint(1, 5))]
        counts = analyzer.count(texts)
        for row, (text, tokens) in enumerate(zip(texts, analyzer.tokens(texts), strict=True)):
            assert tokens == analyzer.tokens([text])[0]
            end = 0
            for token in tokens:
                assert token.text
                assert token.start >= end
                end = token.start + len(token.text)
            alone, own = analyzer.count([text]), slice(*counts.bounds[row : row + 2])
            assert counts.keys[own].tolist() == alone.keys.tolist()
            assert counts.counts[own].tolist() == alone.counts.tolist()


def test_more_distinct_words_than_the_lexicon_holds():
    text = " ".join(f"w{number}" for number in range(300_000))
    counts = Analyzer(Analysis.choose(dimensions="paper")).count([text, "w7"])
    assert counts.bounds.tolist() == [0, 300_000, 300_001]


@pytest.mark.slow
def test_with_bounds_checks(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    environment = os.environ | checked | {"HVSM_FUZZ_ROUNDS": "20000"}
    command = [sys.executable, "-m", "pytest", "-q", __file__]
    assert subprocess.run(command, env=environment).returncode == 0

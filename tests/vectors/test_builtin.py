"""The built-in vectors against their makers' tokenizer and table, and as an index's default."""

import importlib.util
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from hvsm import Index
from hvsm.errors import InputError
from hvsm.vectors import builtin
from tests.samples import ARTICLES, build, ids, numbered

PACKAGE = Path(importlib.util.find_spec("wordllama").origin).parent
TEXTS = [document.text for document in ARTICLES]


def embed(*texts):
    return builtin.load().embed(texts, False)[0]


@pytest.fixture(scope="module")
def plain_vector():
    path = PACKAGE / "tokenizers/l2_supercat_tokenizer_config.json"
    tokenizer = Tokenizer.from_file(str(path)).compile()
    table = load_file(PACKAGE / "weights/l2_supercat_256.safetensors")["embedding.weight"]
    table = np.rint(table.astype(np.float32) * (127 / float(np.abs(table).max())))

    def vector(text):
        text = " ".join(text.lower().split())
        pieces = tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        total = table[pieces].sum(axis=0)
        return total / (np.linalg.norm(total) or 1)

    return vector


def test_a_vector_is_the_sum_of_the_text_s_pieces(plain_vector):
    texts = [
        *TEXTS,
        "Don't pay $1,299.50 for pneumonoultramicroscopic zqxjkvbwpfzqxjkvbwpf (ever)!",
    ]
    expected = np.array(list(map(plain_vector, texts)))
    for _ in ("split", "remembered"):
        assert embed(*texts) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.text("aehnstIT 19.,'-<>\n\t", max_size=40), max_size=4))
def test_any_characters_are_split_as_the_tokenizer_splits_them(plain_vector, texts):
    for text, vector in zip(texts, embed(*texts), strict=True):
        assert vector == pytest.approx(plain_vector(text), abs=1e-5)


def test_case_accents_and_typography_change_nothing():
    typed = "The café’s “ﬁnal” offer – €5"
    forms = typed.upper(), unicodedata.normalize("NFD", typed), f"\ufeff {typed}\r\n"
    assert (embed(typed, *forms) == embed('the cafe\'s "final" offer - €5')).all()


@pytest.mark.parametrize("text", ["", " \n", "\0", "🙂", "\ud800"])
def test_a_text_without_pieces_has_no_vector(text):
    assert not embed("wheat", text)[1].any()


@pytest.mark.parametrize("text", ["x" * 100_000, "ﬃ" * 1000, "=" * 999, "a" + "\u0301" * 99])
def test_long_runs_are_read_to_their_end(text):
    alone, followed = embed(text, text + " wheat" * 100_000)
    assert np.linalg.norm(alone) == pytest.approx(1)
    assert followed @ embed("wheat")[0] > 0.7


def test_threads_agree():
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: embed(*TEXTS * 20), range(8)))
    assert all((vectors == found[0]).all() for vectors in found)


def test_they_are_the_default_for_english_alone(tmp_path):
    german = numbered("Die Bauern haben den Weizen geerntet, und die Preise sind gestiegen.")
    choices = {
        "english": (ARTICLES, {}, "builtin"),
        "off": (ARTICLES, {"vectors": "none"}, None),
        "paper": (ARTICLES, {"dimensions": "paper"}, None),
        "detected": (german, {}, None),
        "stated": (ARTICLES, {"language": "de"}, None),
        "asked": (german, {"vectors": "builtin"}, "builtin"),
    }
    for name, (documents, options, expected) in choices.items():
        with Index.create(tmp_path / name, **options) as index:
            index.add(documents)
            assert index.info()["vectors"] == expected, name


def test_they_order_what_the_words_found_and_find_nothing_else(location):
    texts = ["The vet treated the puppy.", "The vet treated the invoice.", "A dog and a hound."]
    with build(location, numbered(*texts)) as index:
        assert ids(index.search("vet canine")) == ["0", "1"]
        assert ids(index.search("vet billing")) == ["1", "0"]
        (hit,) = index.search("vet canine", k=1, explain=True)
        assert "meaning" in {part.dimension for part in hit.explanation.terms}


def test_another_table_is_an_error(tmp_path, monkeypatch):
    build(tmp_path / "index").close()
    monkeypatch.setattr(builtin.load(), "fingerprint", "another")
    with pytest.raises(InputError, match="vectors in wordllama differ"):
        Index.open(tmp_path / "index").search("wheat")


def test_a_search_imports_none_of_the_slow_packages(tmp_path):
    build(tmp_path / "index").search("wheat")
    script = "import sys, hvsm; hvsm.Index.open(sys.argv[1]).search('wheat'); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "index"], text=True)
    assert "hvsm.vectors.builtin" in output
    assert {"wordllama", "tokenizers", "huggingface_hub"}.isdisjoint(output.split())

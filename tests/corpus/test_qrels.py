import pytest

from hvsm.corpus import read_qrels
from hvsm.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        "01 0 a 1\n01  Q0 b -1\n\n2 0 a 0\n",
        "01\t0\ta\t1\r\n01\t0\tb\t-1\r\n2\t0\ta\t0".encode("utf-16"),
        "01\ta\t1\n01\tb\t-1\n2\ta\t0.0\n",
    ],
)
def test_trec_and_beir(write, content):
    assert read_qrels(write("qrels", content)) == {"01": {"a": 1, "b": -1}, "2": {"a": 0}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0 a 1\n1 0 b high\n", "line 2: expected"),
        ("1 Q0 a 1 0.9 run\n", "line 1: expected"),
        ("1 0 a 1\n1 0 a 2\n", "line 2: document 'a' has two different judgments"),
        ("", "holds no judgments"),
    ],
)
def test_refusals(write, content, message):
    with pytest.raises(InputError, match=message):
        read_qrels(write("qrels", content))

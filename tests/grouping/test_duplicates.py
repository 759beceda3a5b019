import random
import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hvsm import Document
from hvsm.errors import InputError
from hvsm.grouping import duplicates as module
from hvsm.progress import silent
from tests.samples import ARTICLES, build, numbered

STORY = ARTICLES[0].text


def plain_groups(texts, threshold):
    """Every pair compared, and the links followed."""
    words = [re.findall(r"[a-z0-9]+", text.lower()) for text in texts]
    sets = [{tuple(own[at : at + 3]) for at in range(max(len(own) - 2, 1))} for own in words]
    groups = [frozenset([row]) for row in range(len(texts))]
    for a, b in combinations(range(len(texts)), 2):
        if words[a] and len(sets[a] & sets[b]) / len(sets[a] | sets[b]) >= threshold:
            for row in (joined := groups[a] | groups[b]):
                groups[row] = joined
    return set(groups)


def found_groups(texts, threshold):
    numbers = module._groups_of_texts(texts, threshold, silent)
    return {frozenset(np.flatnonzero(numbers == number).tolist()) for number in numbers}


def groups(index, *arguments, **options):
    return [group.ids for group in index.duplicates(*arguments, **options)]


@given(
    st.lists(st.lists(st.sampled_from(["a", "B", "b,", "7"]), max_size=12).map(" ".join)),
    st.sampled_from([0.3, 0.5, 2 / 3, 0.8, 1.0]),
)
def test_groups_are_those_of_comparing_every_pair(texts, threshold):
    assert found_groups(texts, threshold) == plain_groups(texts, threshold)


@pytest.mark.parametrize("threshold", [0.5, 0.8, 0.9])
def test_edited_copies_across_batches_and_shared_counters(monkeypatch, threshold):
    monkeypatch.setattr(module, "_BATCH_TEXTS", 16)
    monkeypatch.setattr(module, "_MOST_COUNTERS", 1024)
    draw, texts = random.Random(0), [document.text for document in ARTICLES[:6]]
    texts = [" ".join(re.findall("[a-z]+", text)) for text in texts]
    for number in range(200):
        words = draw.choice(texts).split()
        at = draw.randrange(len(words))
        words[at : at + draw.randrange(3)] = [f"w{number}"] * draw.randrange(2)
        texts.append(" ".join(words))
    expected = plain_groups(texts, threshold)
    assert found_groups(texts, threshold) == expected
    assert 1 < len(expected) < len(texts)


def test_copies_in_each_store(location):
    copies = [
        Document(id="same", text=STORY, metadata={"year": 1999}),
        Document(id="loud", text=STORY.upper().replace(" ", "\n")),
        Document(id="longer", text=f"{STORY} More follows."),
        Document(id="other", text=ARTICLES[1].text),
    ]
    with build(location, [*copies, *ARTICLES], vectors="none") as index:
        assert groups(index) == [["farming-1", "longer", "loud", "same"], ["farming-2", "other"]]
        assert groups(index, 1)[0] == ["farming-1", "loud", "same"]
        assert groups(index, where="year<=2020") == [["farming-1", "same"]]
        index.delete("other")
        assert len(groups(index)) == 1


def test_blank_short_and_unspaced_texts(tmp_path):
    chinese = "今年春天干旱小麦收成下降了五分之一农民担心明年还会缺水"
    texts = ["", "", " ", " ", "Thanks!", "thanks", "no", "?", "!", chinese, f"{chinese}啊"]
    index = build(tmp_path / "index", numbered(*texts), vectors="none")
    assert groups(index) == [["10", "9"], ["4", "5"]]
    assert groups(build(tmp_path / "empty", [])) == []


def test_documents_in_passages_are_compared_whole(tmp_path):
    texts = [document.text for document in ARTICLES]
    one, other = "\n\n".join(texts[:20]), "\n\n".join(texts[10:])
    index = build(tmp_path / "index", numbered(one, f"News\n\n{one}", other), passages=True)
    assert groups(index) == [["0", "1"]]


@pytest.mark.parametrize("threshold", [80, 0, -1, float("nan"), "0.8"])
def test_a_bad_threshold_is_refused(tmp_path, threshold):
    with pytest.raises(InputError, match=r"from 0\.3 to 1"):
        build(tmp_path / "index", []).duplicates(threshold)

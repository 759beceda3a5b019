from dataclasses import replace
from itertools import chain

import pytest

from hvsm.errors import InputError
from tests.grouping.inbox import INBOX, THEMES
from tests.samples import ARTICLES, build, numbered


def themes(topics):
    return {frozenset(topic.ids) for topic in topics}


def expected_themes():
    return {frozenset(id_ for id_ in THEMES if THEMES[id_] == own) for own in THEMES.values()}


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    return build(tmp_path_factory.mktemp("topics") / "index", INBOX)


def test_topics_depend_on_neither_store_nor_order(location, inbox):
    with build(location, INBOX[::-1]) as index:
        topics = index.topics(3)
    assert topics == inbox.topics(3)
    assert themes(topics) == expected_themes()


def test_the_number_is_chosen_and_each_is_named(inbox):
    topics = inbox.topics()
    assert themes(topics) == expected_themes()
    assert [topic.topic for topic in topics] == [1, 2, 3]
    assert [len(topic.ids) for topic in topics] == [9, 9, 8]
    for word in ("parcel", "password", "card"):
        assert sum(word in topic.keywords[:3] for topic in topics) == 1


@pytest.mark.parametrize("options", [{"vectors": "none"}, {"dimensions": "paper"}])
def test_other_kinds_of_index(tmp_path, options):
    assert themes(build(tmp_path / "index", INBOX, **options).topics(3)) == expected_themes()


def test_documents_outside_the_sample_get_a_topic(inbox, monkeypatch):
    monkeypatch.setattr("hvsm.grouping.topics.SAMPLE_DOCUMENTS", 20)
    assert themes(inbox.topics(3)) == expected_themes()


def test_passages_go_with_their_document(tmp_path):
    long = [replace(document, text="\n\n".join([document.text] * 30)) for document in INBOX]
    assert themes(build(tmp_path / "index", long, passages=True).topics(3)) == expected_themes()


def test_where_and_one_topic(tmp_path):
    (topic,) = build(tmp_path / "index").topics(1, where="label=sport")
    assert set(topic.ids) == {d.id for d in ARTICLES if d.labels == ("sport",)}
    assert topic.keywords


@pytest.mark.parametrize("vectors", ["none", "builtin"])
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([], []),
        (["", " "], []),
        (["wheat"], [["0"]]),
        (["wheat rain"] * 5, [list("01234")]),
        (["wheat", "", "wheat", "goal"], [["0", "2"], ["3"]]),
    ],
)
def test_piles_with_little_to_sort(tmp_path, texts, expected, vectors):
    index = build(tmp_path / "index", numbered(*texts), vectors=vectors)
    assert [topic.ids for topic in index.topics(4)] == expected
    assert sorted(i for topic in index.topics() for i in topic.ids) == sorted(chain(*expected))


@pytest.mark.parametrize(("k", "message"), [(0, "at least 1"), (501, "at most 500")])
def test_a_bad_number_is_refused(inbox, k, message):
    with pytest.raises(InputError, match=message):
        inbox.topics(k)

"""Adding, replacing and deleting, in both stores."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from hvsm import Document, Index
from hvsm.errors import IndexExistsError, IndexNotFoundError, InputError
from tests.formulas import Corpus
from tests.samples import ARTICLES, assert_top, build, ids, numbered, tolerance


def test_an_index_must_exist_to_open_and_must_not_to_create(location):
    with pytest.raises(IndexNotFoundError, match="no index"):
        Index.open(location)
    with Index.create(location) as index:
        assert (len(index), index.search("wheat"), index.classify("wheat").label) == (0, [], None)
        with pytest.raises(IndexExistsError):
            Index.create(location)
        index.drop()
    with pytest.raises(IndexNotFoundError):
        Index.open(location)


def test_edits_and_a_rebuild_equal_a_fresh_build(location):
    changed = Document(id="sport-1", text="The wheat harvest was late.", labels=["farming"])
    with build(location, ARTICLES[:20], vectors="none") as index:
        changes = index.add([*ARTICLES[20:], changed])
        assert (changes.added, changes.replaced, changes.documents) == (12, 1, 32)
        changes = index.delete(["farming-1", "nothing", "farming-1"])
        assert (changes.deleted, changes.missing, changes.documents) == (1, ["nothing"], 31)
        assert ids(index.search("wheat")) == ["sport-1", "farming-6"]
        index.rebuild()
        kept = [changed, *(d for d in ARTICLES if d.id not in ("sport-1", "farming-1"))]
        query = "late wheat harvest and a record"
        assert_top(index.search(query), Corpus(index, kept).search(query), 10, tolerance(index))
        assert {d.id: d for d in index.export()} == {d.id: d for d in kept}


def test_a_recount_waits_for_enough_change_or_a_new_label(location):
    with build(location, numbered(*(f"wheat field {n}" for n in range(60)), labels="a")) as index:
        assert not index.add([Document(id="x", text="barley", labels="a")]).recounted
        assert ids(index.search("barley")) == ["x"]
        assert index.add([Document(id="y", text="striker", labels="b")]).recounted
        assert index.classify("striker").label == "b"
        assert not index.delete(["0", "1"]).recounted
        assert index.delete(["2", "3"]).recounted


def test_one_id_on_two_documents_is_refused_and_changes_nothing(location):
    with build(location, ARTICLES[:3]) as index:
        twins = [Document(id="a", text=text, origin=f"row {text}") for text in ("one", "two")]
        with pytest.raises(InputError, match=r"'a'.*row one and row two"):
            index.add([ARTICLES[5], *twins])
        assert len(index) == 3
        changes = index.add([twins[0], twins[0]])
        assert (changes.added, changes.repeated, changes.documents) == (1, 1, 4)


def test_a_source_that_fails_leaves_the_index_as_it_was(location):
    def source():
        yield from numbered(*(f"word{number}" for number in range(5000)))
        raise InputError("broken row")

    with build(location, ARTICLES[:3]) as index:
        with pytest.raises(InputError, match="broken row"):
            index.add(source())
        assert sorted(index.export(), key=lambda document: document.id) == ARTICLES[:3]


def test_ids_labels_and_metadata_come_back_exactly(location):
    names = [
        "007",
        "a/b.c d",
        "x" * 512,
        '"; DROP',
        "ગુજરાતી",
        "_all",
        "*",
        " padded ",
        "a\nb",
        "../%2F",
    ]
    metadata = {"a.b": 1, "a": {"b": [None, 2.5]}, "": "", "text": "ü", "big": 2**60 + 1}
    documents = [Document(id=n, text="wheat", labels=[n, "z"], metadata=metadata) for n in names]
    with build(location, documents) as index:
        assert {hit.id: hit.document for hit in index.search("wheat", k=20)} == {
            document.id: document for document in documents
        }
        assert [index.get(name) for name in (*names, "7")] == [*documents, None]
        assert index.delete(names).deleted == len(names)


def test_another_handle_sees_each_commit_and_the_analysis(location):
    with (
        build(location, numbered("the wheat"), stop_words="none") as one,
        Index.open(location) as two,
    ):
        assert ids(two.search("the")) == ["0"]
        one.add([Document(id="1", text="the barley")])
        assert ids(two.search("barley")) == ["1"]


def test_random_edits_match_a_dictionary(location):
    words = ["wheat", "bank", "striker", "planet", "record"]
    names = st.sampled_from("abcdefghijkl")
    is_server = location.startswith("http")

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.index, self.expected = Index.create(location, vectors="none"), {}

        @rule(
            given=st.dictionaries(names, st.lists(st.sampled_from(words), max_size=4), min_size=1)
        )
        def add(self, given):
            documents = {id_: Document(id=id_, text=" ".join(own)) for id_, own in given.items()}
            changes = self.index.add(documents.values())
            assert changes.replaced == len(documents.keys() & self.expected.keys())
            self.expected |= documents

        @rule(given=st.sets(names, max_size=5))
        def delete(self, given):
            assert set(self.index.delete(sorted(given)).missing) == given - self.expected.keys()
            self.expected = {id_: d for id_, d in self.expected.items() if id_ not in given}

        @rule()
        def rebuild_and_reopen(self):
            self.index.rebuild()
            self.index.close()
            self.index = Index.open(location)
            if self.expected:
                scores = Corpus(self.index, self.expected.values()).search("wheat bank")
                assert_top(self.index.search("wheat bank", k=20), scores, 20, tolerance(self.index))

        @invariant()
        def holds_what_was_put(self):
            assert {document.id: document for document in self.index.export()} == self.expected
            assert len(self.index) == len(self.expected)
            for word, hits in zip(words, self.index.search_batch(words, k=20), strict=True):
                assert sorted(ids(hits)) == sorted(
                    i for i, d in self.expected.items() if word in d.text
                )

        def teardown(self):
            self.index.drop()
            self.index.close()

    run_state_machine_as_test(
        Machine,
        settings=settings(
            max_examples=3 if is_server else 15, stateful_step_count=12 if is_server else 30
        ),
    )

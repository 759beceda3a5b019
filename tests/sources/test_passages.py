"""An index of passages behaves as one of whole documents, in both stores."""

from dataclasses import replace

import pytest

from hvsm import Document, Index
from hvsm.corpus import read_documents
from hvsm.stores.server import read_index
from tests.corpus import samples

FILLER = " The miller counted his sacks by the door." * 10


def manual(id_, *topics, **others):
    text = "\n\n".join(f"# {topic.title()}\n\nAbout {topic}.{FILLER}" for topic in topics)
    return Document(id=id_, text=text + "\n", **others)


CROPS = manual("crops", "rye", "oats", "rye and oats", labels=["farm"], metadata={"year": 1})
BREAD = manual("bread", "ovens", "rye flour and sourdough", labels=["food"])


@pytest.fixture
def index(location):
    with Index.create(location, vectors="none", passages=True) as index:
        assert index.add([CROPS, BREAD]).added == 2
        yield index


def test_a_hit_is_a_passage_and_grouping_keeps_the_best_of_each_document(index):
    (hit,) = index.search("ovens")
    assert (hit.parent, hit.heading, hit.page, hit.labels) == ("bread", "Ovens", None, ("food",))
    assert (hit.text, hit.metadata) == (BREAD.text[hit.start : hit.end], {})
    every = index.search("rye")
    assert [hit.parent for hit in every] == ["crops", "crops", "bread"]
    assert index.search("rye", k=2, group=True) == [every[0], every[2]]
    assert index.search("rye", k=1, offset=1, group=True) == [every[2]]
    assert {hit.parent for hit in index.search("rye", where="year=1")} == {"crops"}
    assert {hit.parent for hit in index.similar(id="crops")} == {"bread"}


def test_all_else_goes_by_whole_documents(index):
    assert (len(index), index.get("crops"), index.get("none")) == (2, CROPS, None)
    facts = index.info()
    assert (facts["documents"], facts["passages"]) == (2, 5)
    assert facts["labels"] == {"farm": 1, "food": 1}
    assert list(index.export(where="label=farm")) == [CROPS]

    shorter, new = manual("crops", "barley", "hops"), manual("new", "kilns", "malt")
    changes = index.add([shorter, new, new])
    assert (changes.added, changes.replaced, changes.repeated, changes.documents) == (1, 1, 1, 3)
    assert not index.search("oats")
    changes = index.delete(["bread", "new#passage-2"])
    assert (changes.deleted, changes.missing, changes.documents) == (1, ["new#passage-2"], 2)
    assert not index.search("sourdough")
    index.add([replace(new, text="Only kilns.")], passages=False)
    assert index.rebuild().documents == 2
    assert {d.id: d.text for d in index.export()} == {"crops": shorter.text, "new": "Only kilns."}


def test_a_folder_is_split_later_and_pruned_whole(location, write, caplog):
    long = write("docs/long.txt", manual("", *["rye"] * 20).text)
    write("docs/scan.pdf", samples.pdf("Wheat rose", "Oil fell"))
    with Index.create(location, vectors="none") as index, caplog.at_level("INFO", "hvsm"):
        index.add(read_documents(long.parent))
        assert "--passages" in caplog.text
        assert index.add(read_documents(long.parent), passages=True).replaced == 2
        assert index.search("oil")[0].page == 2
        long.unlink()
        changes = index.add(read_documents(long.parent), prune=True)
        assert (changes.unchanged, changes.deleted, changes.documents) == (1, 1, 1)
        assert not index.search("rye")


def test_an_index_on_a_server_is_a_source_of_whole_documents(index, location, tmp_path):
    if not location.startswith("http"):
        pytest.skip("a folder is exported instead")
    with Index.open_or_create(tmp_path / "copy", vectors="none") as copy:
        copy.add(read_index(location, destination=location))
        assert sorted(copy.export(), key=str) == sorted([BREAD, CROPS], key=str)
        index.delete("bread")
        narrow = read_index(location, destination=location, source_query={"match_all": {}})
        assert copy.add(narrow, prune=True).deleted == 0
        assert copy.add(read_index(location, destination=location), prune=True).deleted == 1

"""A folder or a table that is indexed again, in both stores."""

import shutil

import pytest

from hvsm import Document, Index
from hvsm.corpus import Source, read_documents
from hvsm.errors import InputError


@pytest.fixture
def index(location):
    with Index.create(location, vectors="none", language="en") as index:
        yield index


def texts(index):
    return {document.id: document.text for document in index.export()}


def numbers(changes):
    return changes.added, changes.replaced, changes.unchanged, changes.deleted


def test_a_file_never_replaces_one_from_another_place(index, write, tmp_path):
    old, new = write("2023/report.txt", "wheat"), write("2024/report.txt", "barley")
    write("2024/other.txt", "oats")
    index.add(read_documents(old.parent))
    for documents in (read_documents(new.parent), read_documents(new), list(read_documents(new))):
        with pytest.raises(InputError, match=r"2024.report\.txt.*from .*2023\b.*--replace"):
            index.add(documents)
    assert list(index.export()) == [Document(id="report.txt", text="wheat")]
    old.write_text("rye")
    assert index.add(read_documents(old)).replaced == 1
    moved = shutil.move(old.parent, tmp_path / "moved")
    assert index.add(read_documents(moved)).replaced == 1
    index.add(read_documents(new.parent), replace=True)
    assert texts(index) == {"report.txt": "barley", "other.txt": "oats"}


def test_a_row_replaces_by_its_id_and_says_so_if_it_came_from_elsewhere(index, write, caplog):
    index.add(read_documents(write("a.csv", "id,text\n1,wheat\n2,rye\n")))
    index.add(read_documents(write("b.csv", "id,text,label\n1,oats,\n2,rye,crop\n")))
    assert texts(index) == {"1": "oats", "2": "rye"}
    assert "not known to be from this source: '1'." in caplog.text


def test_only_changed_files_are_read_and_only_vanished_documents_pruned(index, write, monkeypatch):
    folder = write("docs/a.txt", "wheat").parent
    gone, table = write("docs/b.txt", "rye"), write("docs/c.csv", "id,text\n1,x\n1,x\n2,y\n3,z\n")
    index.add([read_documents(folder), read_documents(write("docs-2/d.txt", "oats").parent)])
    index.add([Document(id="own", text="barley")])
    with monkeypatch.context() as patch:
        patch.setattr("hvsm.corpus.files.open_stream", None)
        assert numbers(index.add(read_documents(folder), prune=True)) == (0, 0, 5, 0)
    index.delete(["2", "a.txt"])
    assert numbers(index.add(read_documents(folder))) == (2, 2, 1, 0)
    gone.unlink()
    table.write_text("id,text\n1,changed\n2,y\n")
    assert index.add(read_documents(folder)).vanished == ["3", "b.txt"]
    assert numbers(index.add(read_documents(folder), prune=True)) == (0, 0, 3, 2)
    assert texts(index) == {
        "a.txt": "wheat", "1": "changed", "2": "y", "d.txt": "oats", "own": "barley"
    }  # fmt: skip
    assert index.info()["fields"] == []
    assert index.search("wheat")[0].metadata == {}


def test_what_could_not_be_read_has_not_vanished(index, write):
    folder = write("docs/a.txt", "wheat").parent
    write("docs/drafts/b.txt", "rye")
    write("docs/c.txt", "oats")
    write("docs/d.csv", "id,text\n1,x\n2,y\n")
    index.add(read_documents(folder))
    write("docs/c.txt", bytes(range(32)) * 4)
    write("docs/d.csv", "id,text\n1,x\n2,y,broken\n")
    for _ in range(2):
        source = read_documents(folder, exclude=["drafts"], skip_bad_rows=True, on_skip=print)
        assert index.add(source, prune=True).documents == 5
    shutil.rmtree(folder)
    folder.mkdir()
    with pytest.raises(InputError, match="holds no documents"):
        index.add(read_documents(folder), prune=True)
    assert len(index) == 5


def test_any_named_source_can_be_pruned_and_a_filter_deletes(index):
    documents = [Document(id=str(n), text="wheat", metadata={"n": n}) for n in range(5)]
    index.add(Source("crm", documents))
    assert index.add(Source("crm", documents[1:]), prune=True).deleted == 1
    assert documents[1].metadata == {"n": 1}
    with pytest.raises(InputError, match="where documents came from"):
        index.add(documents, prune=True)
    for where in ("m!=1", [], {}):
        with pytest.raises(InputError):
            index.delete(where=where)
    assert index.delete(where="n>2").deleted == 2
    assert sorted(texts(index)) == ["1", "2"]


@pytest.mark.parametrize("location", ["embedded"], indirect=True)
class TestInOneStore:
    def test_other_options_read_a_file_again(self, index, write):
        path = write("a.csv", "id,text,team\n1,wheat,farm\n")
        index.add(read_documents(path))
        index.add(read_documents(path, label_column="team"))
        assert index.get("1").labels == ("farm",)

    def test_a_changed_file_cannot_take_the_id_of_an_unchanged_one(self, index, write):
        index.add(read_documents(folder := write("docs/b.csv", "id,text\n1,wheat\n").parent))
        write("docs/a.csv", "id,text\n1,rye\n")
        with pytest.raises(InputError, match="'1' is on two different documents"):
            index.add(read_documents(folder))

    def test_the_bookkeeping_key_is_refused(self, index):
        with pytest.raises(InputError, match="hvsm's own"):
            index.add([Document(text="a", metadata={"_hvsm": 1})])

    @pytest.mark.parametrize(
        ("old", "new", "said"),
        [
            ("sport", "Sport", "'Sport' and 'sport'"),
            ("1", "1.0", "'1' and '1.0'"),
            ("a", "b;c", "--label-separator ';'"),
            ("oil", "oil, gas", "--label-separator ','"),
            ("1.1", "1.10", ""),
            ("grain", "oil, gas", ""),
        ],
    )
    def test_labels_that_look_like_slips_are_named(self, index, caplog, old, new, said):
        for label in (old, new):
            index.add([Document(text="wheat", labels=[label])])
        assert said in caplog.text if said else not caplog.text

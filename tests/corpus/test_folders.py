import gzip
import os
from pathlib import Path

import pytest

from hvsm.corpus import SkippedWarning, read_documents, read_qrels, read_queries
from hvsm.document import Document
from hvsm.errors import InputError
from tests.corpus import samples


def test_ids_are_paths_and_labels_are_first_subfolders(write, tmp_path):
    write("top.txt", "one")
    write("grain/2020/a.TXT.gz", gzip.compress(b"two"))
    write("pétrole/53068", "thrée".encode("cp1252"))
    expected = [
        Document(id="grain/2020/a.TXT.gz", text="two", labels=["grain"]),
        Document(id="pétrole/53068", text="thrée", labels=["pétrole"]),
        Document(id="top.txt", text="one"),
    ]
    assert list(read_documents(tmp_path)) == expected
    assert list(read_queries(tmp_path)) == expected


def test_rows_of_data_files_take_the_folders_label_unless_they_have_their_own(write, tmp_path):
    write("grain/a.csv", "id,text\n1,wheat\n")
    write("grain/b.jsonl", '{"id": 2, "text": "oil", "label": "crude"}')
    documents = read_documents(tmp_path)
    assert [(doc.id, doc.labels) for doc in documents] == [("1", ("grain",)), ("2", ("crude",))]


@pytest.mark.parametrize(
    ("patterns", "ids"),
    [
        ({"include": ["*.md"]}, ["A.MD", "drafts/b.md", "guide/drafts/c.md"]),
        ({"include": "guide/"}, ["guide/d.txt", "guide/drafts/c.md"]),
        ({"exclude": ["drafts", "*.png"]}, ["A.MD", "guide/d.txt"]),
        ({"include": ["**/*.md"], "exclude": ["drafts/*"]}, ["A.MD", "guide/drafts/c.md"]),
    ],
)
def test_patterns_choose_files_without_a_word(write, tmp_path, patterns, ids):
    for name in ("A.MD", "drafts/b.md", "guide/drafts/c.md", "guide/d.txt", "e.png"):
        write(name, "wheat")
    assert [d.id for d in read_documents(tmp_path, on_skip=pytest.fail, **patterns)] == ids


def test_a_broken_row_in_a_folder_is_an_error(write, tmp_path):
    write("a.csv", "id,text\n1,a,b\n")
    with pytest.raises(InputError, match=r"a\.csv, line 2"):
        list(read_documents(tmp_path))


def test_everything_passed_over_is_named(write, tmp_path):
    folder = write("docs/a.txt", "wheat").parent
    contents = {
        ".git/config": "x",
        "binary": bytes(range(32)) * 4,
        "broken.docx": "x",
        "index/hvsm.lock": "",
        "index/notes.txt": "x",
        "package.json": '{"name": "x"}',
        "photo.png": "x",
        "scan.pdf": samples.pdf(""),
    }
    for name, content in contents.items():
        write(f"docs/{name}", content)
    (folder / "leak.txt").symlink_to(write("private.txt", "secret"))
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.txt")
    skipped = []
    assert [doc.id for doc in read_documents(folder, on_skip=skipped.append)] == ["a.txt"]
    reasons = {
        ".git": "hidden",
        "binary": "binary data",
        "broken.docx": "cannot be read as a Word document",
        "index": "an hvsm index",
        "leak.txt": "out of the folder",
        "loop": "a link to a folder",
        "package.json": "no column is named",
        "photo.png": "unknown file type",
        "pipe.txt": "not a regular file",
        "scan.pdf": "holds no text",
    }
    assert [Path(item.name).name for item in skipped] == list(reasons)
    for item, reason in zip(skipped, reasons.values(), strict=True):
        assert reason in item.reason
    with pytest.warns(SkippedWarning) as warnings:
        list(read_documents(folder))
    assert len(warnings) == len(reasons)
    with pytest.raises(InputError, match="is an index"):
        list(read_documents(folder / "index"))


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.txt", "one\r\ntwo\n", "one\ntwo\n"),
        (
            "a.md",
            "# Oil\n\n**W**heat [rose](http://x.test)\n\n    a < b\n",
            "Oil\nWheat rose\na < b",
        ),
        (
            "a.html",
            "<title>Oil</title><style>p{}</style><p><b>W</b>heat\n&amp; rye<br>rose<![x]>"
            "<script>hidden()</script><!-- no --><td>a<td>b",
            "Oil\nWheat & rye\nrose\na\nb",
        ),
        ("a.pdf", samples.pdf("Wheat rose", "Oil fell"), "Wheat rose\n\nOil fell"),
        ("a.docx", samples.word("Café", "rose", cells=["in a table"]), "Café\nrose\nin a table"),
    ],
    ids=["txt", "md", "html", "pdf", "docx"],
)
def test_a_file_of_prose_is_one_document(write, tmp_path, name, content, text):
    path = write(name, content)
    assert list(read_documents(path)) == [Document(id=name, text=text)]
    assert list(read_documents(tmp_path)) == [Document(id=name, text=text)]


def test_beir_layout(write, tmp_path):
    write("corpus.jsonl", '{"_id": "d1", "title": "Oil", "text": "rose", "metadata": {"url": "u"}}')
    write("queries.jsonl", '{"_id": "q1", "text": "oil", "metadata": {}}')
    qrels = write("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq1\td 1\t2\n")
    skipped = []
    assert list(read_documents(tmp_path, on_skip=skipped.append)) == [
        Document(id="d1", text="Oil\n\nrose", metadata={"url": "u"})
    ]
    assert [Path(item.name).name for item in skipped] == ["qrels", "queries.jsonl"]
    assert list(read_queries(tmp_path, on_skip=skipped.append)) == [Document(id="q1", text="oil")]
    assert read_qrels(qrels) == {"q1": {"d 1": 2}}


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("", ""),
        ("<!-- nothing -->", ""),
        ("<div>" * 5000 + "deep" + "</div>" * 5000 + "end", "deep\nend"),
        ('<meta charset="iso-8859-1"><p>café</p></html>after', "café\nafter"),
        ('<?xml version="1.0" encoding="utf-8"?><p>café</p>', "café"),
        ("<p>" + "é&eacute;日<b>x</b>" * 30_000, "éé日x" * 30_000),
    ],
    ids=["empty", "comment", "deep", "charset", "xhtml", "long"],
)
def test_odd_html_loses_no_text(write, content, text):
    assert [document.text for document in read_documents(write("a.html", content))] == [text]


def test_word_links_insertions_and_footnotes_are_read(write):
    (document,) = read_documents(write("a.docx", samples.revised_word()))
    assert document.text == "see link added\na note"

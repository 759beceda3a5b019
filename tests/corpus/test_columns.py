import datetime
import json

import pytest

from hvsm.corpus import SkippedWarning, documents_from_records, read_documents, read_queries
from hvsm.document import Document
from hvsm.errors import InputError


def convert(*rows, **options):
    records = ((f"row {number}", row) for number, row in enumerate(rows, 1))
    return list(documents_from_records(records, **options))


def test_usual_names_in_any_case_and_the_rest_is_metadata():
    row = {"Doc ID": 7, "BODY": "wheat", "Title": "Exports", "Category": "grain", "year": 2020}
    assert convert(row) == [
        Document(id="7", text="Exports\n\nwheat", labels=["grain"], metadata={"year": 2020})
    ]


def test_every_usual_text_column_is_searched_and_named(caplog):
    row = {
        "abstract": "b",
        "description": "c",
        "summary": "a",
        "review": {"stars": 4},
        "query": "q",
    }
    with caplog.at_level("INFO", "hvsm"):
        first, _ = convert(row | {"id": 1, "tag": "x"}, row | {"id": 2, "tag": "y", "year": 1})
    assert (first.text, first.metadata) == ("a\n\nb\n\nc", {"query": "q", "review": {"stars": 4}})
    (message,) = caplog.messages
    assert "id is 'id', the text is 'summary' + 'abstract' + 'description'" in message
    assert "labels are 'tag'" in message


@pytest.mark.parametrize(
    "header", ["query,label,share,labels,nearest", "query,rank,id,score,labels,metadata,snippet"]
)
def test_results_are_not_taken_for_documents(write, header):
    with pytest.raises(InputError, match=r"hvsm's own results.*--keep-columns"):
        list(read_documents(write("a.csv", f"{header}\n{header}\n")))


@pytest.mark.parametrize("header", ["label,hvsm_guess,hvsm_id", "HVSM Label,Hvsm Guess,HVSM_ID"])
def test_only_checked_guesses_are_labels(write, header):
    path = write("a.csv", f"text,{header}\nrye,a,a,1\noats,b,a,2\nhops,a,,3\nmalt,,a,4\n")
    documents = read_documents(path, on_skip=print)
    assert [(d.id, d.labels, d.metadata) for d in documents] == [
        ("2", ("b",), {}),
        ("3", ("a",), {}),
    ]


def test_chosen_columns_win_and_are_joined_in_the_order_given():
    row = {"id": "x", "sku": "A1", "text": "unused", "a": "one", "b": "two", "subject": "s"}
    assert convert(row, id_column="SKU", text_columns=["b", "a"], label_column="subject") == [
        Document(id="A1", text="two\n\none", labels=["s"], metadata={"id": "x", "text": "unused"})
    ]


def test_a_column_chosen_as_label_does_not_leak_into_the_text():
    (document,) = convert({"subject": "grain", "text": "wheat"}, label_column="subject")
    assert (document.text, document.labels) == ("wheat", ("grain",))


def test_nested_columns_by_path():
    row = {"post": {"body": "wheat", "views": 3}, "about": {"topic": "grain"}}
    (document,) = convert(row, text_columns=["post.body"], label_column="about.topic")
    assert (document.text, document.labels) == ("wheat", ("grain",))
    assert document.metadata == {"post": {"views": 3}}


def test_a_row_without_id_gets_the_content_hash():
    assert convert({"text": "a"}, {"id": None, "text": "a"}) == [Document(text="a")] * 2


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("oil, gas", ("oil, gas",)),
        ('["oil, gas", "grain"]', ("oil, gas", "grain")),
        ("['oil', 'grain']", ("oil", "grain")),
        ("['oil' 'grain'\n 'rye']", ("oil", "grain", "rye")),
        ("[np.str_('oil'), np.str_(\"o'b\")]", ("oil", "o'b")),
        ("('oil',)", ("oil",)),
        ("{'oil', 'grain'}", ("oil", "grain")),
        ('[ "\\ud83c\\udf3e", "a\\/b" ]', ("🌾", "a/b")),
        ("[3, 1.10]", ("3", "1.10")),
        ("[3 14]", ("3", "14")),
        ("[oil, grain]", ("oil", "grain")),
        ("(other, misc)", ("(other, misc)",)),
        (" oil ", ("oil",)),
        ([" oil", "grain\t", " "], ("oil", "grain")),
        ("[draft]", ("[draft]",)),
        ('["unclosed', ('["unclosed',)),
        ("[]", ()),
        ("", ()),
        (None, ()),
        (0, ("0",)),
        (False, ("false",)),
        (["a", 2, "a"], ("a", "2")),
    ],
)
def test_labels(cell, labels):
    assert convert({"text": "a", "label": cell})[0].labels == labels


def test_label_separator():
    (document,) = convert({"text": "a", "label": "oil, gas | grain"}, label_separator="|")
    assert document.labels == ("oil, gas", "grain")


def test_metadata_becomes_json_values():
    row = {"text": "a", "day": datetime.date(2020, 3, 1), "gap": float("nan"), "none": None}
    assert convert(row)[0].metadata == {"day": "2020-03-01"}


def test_a_metadata_object_never_overwrites_a_column():
    row = {"text": "a", "year": 1, "metadata": {"year": 2}}
    assert convert(row)[0].metadata == {"year": 1, "metadata": {"year": 2}}


@pytest.mark.parametrize(
    "options", [{"id_column": "typo"}, {"label_column": "typo"}, {"text_columns": ["text", "typo"]}]
)
@pytest.mark.parametrize("skip", [False, True])
def test_a_mistyped_column_is_refused(options, skip):
    with pytest.raises(InputError, match=r"no column is named 'typo'.*'text'"):
        convert({"text": "a"}, skip_bad_rows=skip, on_skip=print, **options)


def test_no_text_column_lists_the_columns():
    with pytest.raises(InputError, match=r"row 1: .*found 'name', 'notes'.*--text-column"):
        convert({"name": "a", "notes": "b"})


def test_without_on_skip_a_skipped_row_is_warned_of():
    with pytest.warns(SkippedWarning, match="row 2: expected text or a number"):
        documents = convert({"text": "a"}, {"text": {"en": "b"}}, skip_bad_rows=True)
    assert [document.text for document in documents] == ["a"]


def test_ids_come_back_exactly_as_given(write):
    ids = ["x" * 300, " padded ", "007", "é/日本", "A", "a"]
    path = write("a.jsonl", "\n".join(json.dumps({"id": id_, "text": "t"}) for id_ in ids))
    assert [document.id for document in read_documents(path)] == ids


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "wheat\n\n oil \n\n\n"),
        ("q.csv", "query\nwheat\n\noil\n\n"),
        ("q.csv", "text,year\nwheat,1\n,\noil,2\n,\n"),
        ("q.jsonl", '{"text": "wheat"}\n\n{"text": null}\n{"text": "oil"}\n'),
        ("q.json", '["wheat", "", "oil"]'),
    ],
)
def test_queries_keep_empty_rows_and_are_numbered(write, name, content):
    queries = read_queries(write(name, content))
    assert [(query.id, query.text) for query in queries] == [
        ("1", "wheat"),
        ("2", ""),
        ("3", "oil"),
    ]


def test_queries_keep_ids_labels_and_repeats(write):
    path = write("q.csv", "qid,title,query,label\n9,t,wheat,grain\n,t,wheat,grain\n")
    assert [(query.id, query.text, query.labels) for query in read_queries(path)] == [
        ("9", "wheat", ("grain",)),
        ("2", "wheat", ("grain",)),
    ]

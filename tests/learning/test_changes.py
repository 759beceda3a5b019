"""What `classify` makes of documents that were added, corrected or deleted after a fit."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.learning.corpora import topics
from tests.samples import build

DOCUMENTS = topics(120, noise=1)
AT_SEA = "The harbour and the vessel and the anchor."


def fitted(location, documents=DOCUMENTS):
    index = build(location, documents)
    index.fit(vote="plain")
    return index


def test_corrected_new_and_deleted_labels_take_effect_at_once(location):
    index = fitted(location)
    result, others = index.classify(AT_SEA), [document.text for document in DOCUMENTS[1:]]
    assert (result.label, len(result.neighbors) >= 10) == ("sea", True)
    assert pickle.loads(pickle.dumps(result)) == result
    before = [result.label for result in index.classify_batch(others)]

    wrong = DOCUMENTS[0]
    correct = min({"sea", "farm"} - set(wrong.labels))
    new = Document(id="new", text="The violin and the cello and the harbour.", labels=["music"])
    index.add([replace(wrong, labels=[correct]), new])
    assert index.classify(wrong.text).label == correct
    assert index.classify("A violin or a cello in the harbour").label == "music"
    after = [result.label for result in index.classify_batch(others)]
    assert sum(map(str.__ne__, before, after)) <= 3

    index.delete(where=["label=sea"])
    for method in (None, "knn", "svm"):
        assert "sea" not in index.classify(AT_SEA, method=method).scores
    assert index.classify(AT_SEA, method="svm").confidence < 0.5


def test_nothing_deleted_survives_a_rebuild(tmp_path):
    secret = [
        Document(id=f"s{n}", text=f"The zeppelin {n}", labels=["classified"]) for n in range(8)
    ]
    index = fitted(tmp_path / "i", [*DOCUMENTS, *secret])
    index.delete([document.id for document in secret])
    index.rebuild()
    files = (path for path in Path(tmp_path, "i").rglob("*") if path.is_file())
    assert not any(b"classified" in path.read_bytes() for path in files)
    ours, fresh = (own.store.read(lambda now: now.model) for own in (index, fitted(tmp_path / "f")))
    assert ours.contents()[0] == fresh.contents()[0]
    assert ours.parts["svm"].arrays["keys"].tolist() == fresh.parts["svm"].arrays["keys"].tolist()


def test_a_rebuild_forgets_a_fit_that_cannot_be_repeated(tmp_path, caplog):
    index = fitted(tmp_path / "i")
    index.delete(where=["label!=sea"])
    index.rebuild()
    assert "no longer fitted" in caplog.text
    assert (index.info()["fit_options"], index.classify(AT_SEA).scores) == (None, {"sea": 1.0})
    with pytest.raises(InputError, match="no SVM yet"):
        index.classify(AT_SEA, method="svm")


def test_one_label_among_many_documents_is_found_before_any_recount(tmp_path):
    index = build(tmp_path / "i", [replace(document, labels=[]) for document in topics(3000)])
    with pytest.raises(InputError, match="No indexed document has a label"):
        index.classify("wheat")
    index.add([Document(id="one", text="violin", labels=["music"])])
    assert index.store.read(lambda now: now.model.summary.labels) == {}
    assert index.classify("violin").label == "music"
    index.delete("one")
    with pytest.raises(InputError, match="No indexed document has a label"):
        index.classify("violin")

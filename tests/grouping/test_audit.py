from collections import Counter
from dataclasses import replace

import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.grouping.inbox import INBOX, THEMES
from tests.samples import build, numbered

MISLABELLED = [replace(d, labels=(THEMES | {"m10": "delivery"})[d.id]) for d in INBOX]


def test_the_wrong_label_comes_first_with_the_vote_written_out(location):
    with build(location, MISLABELLED, vectors="none") as index:
        first, *rest = index.audit()
        voters = index.classify(index.get(first.id).text, len(INBOX)).neighbors
        others = [hit for hit in voters if hit.id != first.id]
        votes = Counter()
        for hit in others:
            votes[hit.labels[0]] += hit.score**3
        assert first.neighbors == [hit.id for hit in others if hit.labels == ("billing",)][:3]
        assert index.audit(1) == [first]
        assert first not in index.audit(where="label=billing")
    assert (first.id, first.labels, first.suggested) == ("m10", ["delivery"], "billing")
    whole = votes["billing"] + votes["delivery"] + 0.003 * votes.total()
    assert first.score == pytest.approx(votes["billing"] / whole, rel=1e-3)
    assert all(s.score <= first.score and s.suggested not in s.labels for s in rest)


def test_a_document_in_passages_does_not_vote_for_itself(tmp_path):
    long = [replace(document, text="\n\n".join([document.text] * 30)) for document in MISLABELLED]
    first = build(tmp_path / "index", long, passages=True).audit()[0]
    assert (first.id, first.suggested) == ("m10", "billing")
    assert {*first.neighbors} <= {document.id for document in INBOX}


def test_one_wrong_label_among_several(tmp_path):
    documents = [
        *numbered("wheat harvest", "wheat price", "wheat crop", labels=["grain", "wheat"]),
        Document(id="odd", text="wheat field", labels=["grain", "ship"]),
        Document(id="alone", text="tanker", labels=["ship"]),
        Document(id="bare", text="wheat"),
    ]
    suspects = build(tmp_path / "index", documents, vectors="none").audit()
    assert [(suspect.id, suspect.suggested) for suspect in suspects] == [("odd", "wheat")]


def test_no_labels_and_no_rows_are_refused(tmp_path):
    index = build(tmp_path / "index", numbered("wheat"))
    with pytest.raises(InputError, match="No indexed document has a label"):
        index.audit()
    with pytest.raises(InputError, match="k must be"):
        index.audit(0)

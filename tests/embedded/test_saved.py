"""An index saved in each format still opens. If this fails, the format needs a new number."""

import shutil

import pytest

from hvsm import Index
from hvsm.stores.protocol import FORMAT_VERSION
from tests.embedded.save_fixture import DOCUMENTS, SAVED
from tests.formulas import Corpus
from tests.samples import assert_top, ids


@pytest.mark.parametrize("format", range(1, FORMAT_VERSION + 1))
def test_a_saved_index(tmp_path, format):
    with Index.open(shutil.copytree(SAVED / f"format-{format}", tmp_path / "copy")) as index:
        assert index.info(check=True)["segments"] == 2
        assert {d.id: d for d in index.export()} == {d.id: d for d in DOCUMENTS}
        assert ids(index.search("wheat harvest")) == ["007", "ü", "late"]
        assert ids(index.search("harvest", where="day>=2021-09")) == ["late"]
        assert ids(index.similar(id="007", k=1)) == ["ü"]
        assert index.classify("strikers score").label == "sport"
        assert index.add(DOCUMENTS[:1]).replaced == 1
        index.rebuild()
        expected = Corpus(index, DOCUMENTS).similar("wheat harvest")
        assert_top(index.similar("wheat harvest"), expected, 10, 1e-5)

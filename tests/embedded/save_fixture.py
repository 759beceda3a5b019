"""Saves small indexes in today's format: `python -m tests.embedded.save_fixture`.

Run it once for each format. A released format's folders must never be saved again.
"""

import shutil
from pathlib import Path

from hvsm import Document, Index
from hvsm.stores.protocol import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")
DOCUMENTS = [
    Document(id="007", text="The wheat harvest fell.", labels="farm", metadata={"year": 2020}),
    Document(id="ü", text="Farmers harvest wheat and barley.", labels="farm"),
    Document(id="3", text="The striker scored twice.", labels="sport", metadata={"year": 2021}),
    # Enough that one more edit causes no recount or merge.
    *(Document(id=f"match {n}", text=f"Team {n} won.", labels="sport") for n in range(50)),
    Document(id="late", text="A late harvest.", labels="farm", metadata={"day": "2021-09-30"}),
]
GONE = Document(id="gone", text="Wheat is gone.", labels="farm")
FITTED = [*DOCUMENTS[:7], DOCUMENTS[-1]]
CHOICES = {
    "dimensions": {"crop": ["wheat", "barley"]},
    "stop_words": ["twice"],
    "tf": "log",
    "vectors": "corpus",
}
FIT_OPTIONS = {"weighting": "rf", "cost": 2.0}


def save(folder):
    """Two segments, one of them with a deleted document."""
    with Index.create(folder) as index:
        index.add([*DOCUMENTS[:-1], GONE])
        index.add(DOCUMENTS[-1:])
        index.delete("gone")


def save_fitted(folder):
    with Index.create(folder, **CHOICES) as index:
        index.add([*FITTED, GONE])
        index.fit(**FIT_OPTIONS)
        index.delete("gone")


if __name__ == "__main__":
    for suffix, saver in (("", save), ("-fitted", save_fitted)):
        target = SAVED / f"format-{FORMAT_VERSION}{suffix}"
        shutil.rmtree(target, ignore_errors=True)
        saver(target)

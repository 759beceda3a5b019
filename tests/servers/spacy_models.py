"""Makes the spaCy models of the tests importable: `python -m tests.servers.spacy_models`."""

import sysconfig
from pathlib import Path

from tests.servers.downloads import spacy_model

MODELS = ["en_core_web_sm", "de_core_news_sm"]
VERSION = "3.8.0"

if __name__ == "__main__":
    folders = "".join(f"{spacy_model(name, VERSION)}\n" for name in MODELS)
    Path(sysconfig.get_path("purelib"), "hvsm-test-models.pth").write_text(folders)

"""The benchmark corpora: folders of JSON Lines with `id`, `text` and perhaps `label`."""

import argparse
from pathlib import Path

from hvsm import Document
from hvsm.corpus import read_documents


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments.add_argument("--cache", type=Path, default=Path(".cache/benchmarks"))
    return arguments


def load(data: Path, corpus: str, part: str) -> list[Document]:
    (path,) = Path(data, corpus).glob(f"{part}.jsonl*")
    return list(read_documents(path))


def texts(documents: list[Document]) -> list[str]:
    return [document.text for document in documents]

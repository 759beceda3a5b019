"""Has spaCy tag the training text, and keeps its answers."""

import gzip
import json
from pathlib import Path

from scripts.tagger.texts import paragraphs

TEACHER = "en_core_web_lg"


def taught(corpora: Path, cache: Path) -> list[tuple[str, list[int], list[str]]]:
    """Each paragraph with the offset and the Penn Treebank tag of its tokens."""
    if not cache.exists():
        import spacy

        nlp = spacy.load(TEACHER, enable=["tok2vec", "tagger"])
        rows = [
            (doc.text, [token.idx for token in doc], [token.tag_ for token in doc])
            for doc in nlp.pipe(paragraphs(corpora), batch_size=128)
        ]
        cache.write_bytes(gzip.compress(json.dumps(rows).encode(), 1))
    return json.loads(gzip.decompress(cache.read_bytes()))

"""The tagger's training text: openly licensed corpora of nltk_data, as plain paragraphs."""

import html
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path


def read(paths: Iterable[Path]) -> Iterator[str]:
    return (path.read_text(errors="ignore") for path in sorted(paths))


def matches(paths: Iterable[Path], pattern: str) -> list[str]:
    return [found for text in read(paths) for found in re.findall(pattern, text)]


def rejoin(tokenized: str) -> str:
    """Undo a corpus's tokenization, so that the teacher reads ordinary text."""
    text = re.sub(r"``\s*|\s*''", '"', " ".join(tokenized.split()))
    return re.sub(r" (?=[.,;:!?)%]|n't\b|'(?:s|re|ve|ll|d|m)\b)|(?<=[($]) ", "", text)


def paragraphs(corpora: Path) -> list[str]:
    """Up to a quota of words from each source, in a fixed random order."""
    lines, prose = r"[^\n]+", r"(?m)^\w[^\n_]{30,}"
    masc = matches(corpora.glob("masc_tagged/*/*.txt"), r"(?s)\S.*?(?:\n\s*\n|\Z)")
    framenet = matches(corpora.glob("framenet_v17/lu/*.xml"), r"<text>(.*?)</text>")
    glosses = matches(corpora.glob("wordnet31/data.*"), r"\| (.*)")
    biology = matches(corpora.glob("biocreative_ppi/bc_sentences.xml"), r"<sentence .*")
    sources = [
        (700_000, [rejoin(re.sub(r"_\S+", "", text)) for text in masc]),
        (3_200_000, [rejoin(html.unescape(text)) for text in framenet]),
        (1_100_000, [part.strip(' "') for gloss in glosses for part in gloss.split(";")]),
        (50_000, [rejoin(re.sub(r"<.*?>", "", text)) for text in biology]),
        (200_000, map(rejoin, matches(corpora.glob("product_reviews_?/*.txt"), r"##(.*)"))),
        (200_000, map(rejoin, matches(corpora.glob("comparative_sentences/labeled*"), prose))),
        (250_000, matches(corpora.glob("pros_cons/Integrated*"), r">(.+)</")),
        (250_000, matches(corpora.glob("state_union/*.txt"), lines)),
        (250_000, matches(corpora.glob("gutenberg/[ac]*.txt"), r"(?s)\S.*?\n\s*\n")),
    ]
    shuffler = random.Random(0)
    chosen = []
    for quota, texts in sources:
        distinct = sorted({" ".join(text.split()) for text in texts} - {""})
        shuffler.shuffle(distinct)
        for text in distinct:
            quota -= text.count(" ") + 1
            if quota < 0:
                break
            chosen.append(text)
    shuffler.shuffle(chosen)
    return chosen

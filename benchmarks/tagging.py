"""Tagging accuracy on the English Web Treebank's test split: five classes, words, raw text."""

import gzip
from pathlib import Path

from hvsm.analysis import Analysis, Analyzer

CLASSES = {"NOUN": "noun", "PROPN": "noun", "VERB": "verb", "AUX": "verb"}
CLASSES |= {"ADJ": "adjective", "ADV": "adverb"}


def sentences(data: Path):
    """Each sentence's text, with the offset and class of its words."""
    with gzip.open(data / "ud" / "en_ewt-ud-test.conllu.gz", "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")
    for block in blocks:
        lines = block.split("\n")
        text = next(line for line in lines if line.startswith("# text = ")).split(" = ", 1)[1]
        words, at = [], 0
        for number, form, _, tag, *_ in (line.split("\t") for line in lines if line[0] != "#"):
            if number.isdigit() and (start := text.find(form, at)) >= 0:
                at = start + len(form)
                if tag not in ("PUNCT", "SYM") and any(map(str.isalnum, form)):
                    words.append((start, at, CLASSES.get(tag, "other")))
        yield text, words


def builtin(texts):
    """Each text's tokens as start, end and class."""
    tagged = Analyzer(Analysis.choose()).tokens(texts)
    return [[(t.start, t.start + len(t.text), t.dimension) for t in tokens] for tokens in tagged]


def pipeline(name: str):
    """A whole spaCy pipeline as a tagger; its parser improves the parts of speech."""
    import spacy

    return lambda texts: [
        [(t.idx, t.idx + len(t), CLASSES.get(t.pos_, "other")) for t in document]
        for document in spacy.load(name).pipe(texts)
    ]


def accuracy(data: Path, tag, case) -> float:
    """A word takes the class of the first token that overlaps it, and is wrong without one."""
    gold = list(sentences(data))
    marks = [
        next((kind for first, last, kind in tokens if first < end and last > start), None)
        == expected
        for (_, words), tokens in zip(gold, tag([case(text) for text, _ in gold]), strict=True)
        for start, end, expected in words
    ]
    return 100 * sum(marks) / len(marks)

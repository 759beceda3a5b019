"""Runs each job once, so that no caller waits while code is compiled or a model is loaded."""

from contextlib import suppress
from itertools import islice

from hvsm.errors import InputError
from hvsm.index import Index
from hvsm.records import classification_record, ranking_record

_WORDS = 30


def warm(index: Index) -> None:
    stored = [document.text[:1000] for document in islice(index.export(), 1)]
    words = [
        *(word for word in " ".join(stored).lower().split()[:_WORDS] if word.isalpha()),
        "ready",
    ]
    text = " ".join(words)
    # A phrase, a prefix and a word that needs mending each have code of their own.
    for query in (text, f'"{text}"', f"{max(words, key=len)}*", f"{max(words, key=len)}q"):
        ranking_record("", index.search(query, explain=True), with_snippets=True)
    index.search(text, where='label!=""')
    ranking_record("", index.similar(text), with_snippets=True)
    index.keywords(text)
    with suppress(InputError):  # There may be no labels.
        classification_record("", index.classify(text))

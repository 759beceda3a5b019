"""Keywords for people: the best scored words and phrases, readable and without repeats."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypedDict, Unpack

import numpy as np

from hvsm import passages
from hvsm.arrays import Floats, Keys
from hvsm.errors import InputError
from hvsm.keywords import scoring
from hvsm.keywords.labels import LabelUsage
from hvsm.keywords.nearest import NearestWords
from hvsm.keywords.phrases import Phrase, candidates
from hvsm.progress import Progress, silent
from hvsm.query.options import check_count, check_texts
from hvsm.stores.protocol import Snapshot

# English plurals that stemming does not bring back to their singular.
_PLURALS = {
    "men": "man", "children": "child", "people": "person", "mice": "mouse", "feet": "foot",
    "teeth": "tooth", "geese": "goose", "ives": "ife", "lves": "lf", "eaves": "eaf",
    "yses": "ysis", "theses": "thesis", "crises": "crisis", "trices": "trix", "dices": "dex",
    "tices": "tex", "teria": "terion", "mena": "menon",
}  # fmt: skip
_PLURAL_ENDING = re.compile(rf"(?:{'|'.join(_PLURALS)})\b")


@dataclass(frozen=True, slots=True)
class Keyword:
    """A word or phrase in lower case. One that is `absent` comes from vectors alone."""

    text: str
    score: float
    absent: bool = False


class KeywordOptions(TypedDict, total=False):
    # How many nearest words stand for a phrase; 0 ranks the phrases themselves. That is the
    # default unless the index has corpus, spaCy or file vectors.
    neighbors: int | None


def of_texts(
    snapshot: Snapshot,
    texts: Iterable[str],
    k: int,
    progress: Progress = silent,
    **options: Unpack[KeywordOptions],
) -> list[list[Keyword]]:
    """The best k keywords of each text, best first. A text without words has none."""
    model, k = snapshot.model, check_count("k", k)
    search = _search(snapshot, **options)
    found = candidates(model.analyzer, check_texts(texts))
    if search:
        scored = scoring.score_words(model, found, search)
        ranked = ((text, _as_phrases(stems, scores)) for text, stems, scores in scored)
    else:
        weigh = partial(scoring.relevance_of, model)
        ranked = ((text, scoring.score_phrases(text.parts(), weigh)) for text in found)
    keywords = []
    for text, ranking in ranked:
        keywords.append(_choose(ranking, k, text.spelling, search))
        progress("Finding keywords", len(keywords))
    return keywords


def of_document(
    snapshot: Snapshot, id_: str, k: int, **options: Unpack[KeywordOptions]
) -> list[Keyword]:
    document = passages.get(snapshot, id_)
    if document is None:
        raise InputError(f"No document has the id {id_!r}; ids are matched exactly.")
    return of_texts(snapshot, [document.text], k, **options)[0]


def of_label(
    snapshot: Snapshot, label: str, k: int, **options: Unpack[KeywordOptions]
) -> list[Keyword]:
    """What sets the label's documents apart from the rest; the score is per document."""
    k, search = check_count("k", k), _search(snapshot, **options)
    usage = LabelUsage.of(snapshot, label)
    return _choose(usage.ranking(search), k, usage.spellings.get, search)


def _search(snapshot: Snapshot, *, neighbors: int | None = None) -> NearestWords | None:
    model = snapshot.model
    if neighbors is None:
        neighbors = scoring.NEIGHBORS if model.dense_dimensions and not model.encodes_texts else 0
    if not scoring.check_neighbors(neighbors):
        return None
    if not model.dense_dimensions:
        raise InputError("Neighbours need vectors; create the index with --vectors corpus.")
    return scoring.nearest_words(model, snapshot.words, neighbors)


def _as_phrases(stems: Keys, scores: Floats) -> Iterator[tuple[Phrase, float]]:
    return (((int(stem),), float(score)) for stem, score in zip(stems, scores, strict=True))


def _choose(
    ranking: Iterable[tuple[Phrase, float]],
    k: int,
    spell: Callable[[Phrase], str | None],
    search: NearestWords | None,
) -> list[Keyword]:
    """The first k that share no word, in any form, with a better one."""
    keywords: list[Keyword] = []
    used: set[int | str] = set()
    for phrase, score in ranking:
        if len(keywords) == k or score <= 0:
            break
        if not used.isdisjoint(phrase):
            continue
        text = written = spell(phrase)
        if text is None:
            assert search is not None
            text = search.vocabulary.word(
                search.vocabulary.stems.find(np.array(phrase, np.uint64))[0]
            )
        singulars = _PLURAL_ENDING.sub(lambda ending: _PLURALS[ending[0]], text).split()
        if used.isdisjoint(singulars) and (len(text) > 1 or not text.isascii()):
            used.update(phrase, singulars)
            keywords.append(Keyword(text, score, written is None))
    return keywords

"""Any spaCy pipeline as a tagger, with the language's Snowball stemmer or else its lemmas."""

import multiprocessing
import os
import re
import signal
import threading
import time
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from typing import Any

import numpy as np
import Stemmer

from hvsm.analysis import stop_words as stop_lists
from hvsm.analysis import tagged as classes
from hvsm.analysis.builtin import stemmer_version
from hvsm.analysis.folding import fold
from hvsm.analysis.settings import ROLES, Analysis
from hvsm.analysis.tagged import Tagged
from hvsm.arrays import bounds_of
from hvsm.compiled import core_count
from hvsm.errors import HvsmError, InputError, MissingDependencyError
from hvsm.space.terms import stem_keys

PIECE_CHARACTERS = 50_000
# A worker takes seconds to load its pipeline, so small jobs stay in this process.
BATCHES_WORTH_WORKERS = 3

_CLASSES = {
    "NOUN": classes.NOUN,
    "PROPN": classes.NOUN,
    "VERB": classes.VERB,
    "AUX": classes.VERB,
    "ADJ": classes.ADJECTIVE,
    "ADV": classes.ADVERB,
}
# ClearNLP (English), Universal Dependencies and TIGER (German) labels, in the order of ROLES.
_RELATIONS = (
    "nsubj nsubjpass csubj csubjpass expl sb sbp ep",
    "root aux auxpass cop xcomp ccomp advcl relcl prt oc svp",
    "dobj obj iobj dative pobj obl oprd oa oa2 da og op",
    "amod attr acomp nmod nummod poss appos compound flat acl nk ag pd app mnr pnc",
)
_ROLES = {name: role for role, names in enumerate(_RELATIONS) for name in names.split()}
# spaCy knows straight quotes best, and refuses the halves of surrogate pairs.
_PLAIN = str.maketrans("‘’ʼ“”", "'''\"\"") | dict.fromkeys(range(0xD800, 0xE000), ord(" "))
# Its tokenizer takes quadratic time over a run of signs.
_SIGNS = re.compile(r"(?:[^\w\s]|_){64}")
_CUTS = ("\n\n", ". ", "。", "\n", " ")


class SpacyTagger:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._has_roles = analysis.scheme == "roles"
        self._nlp = _load(analysis.tagger.removeprefix("spacy:"), self._has_roles)
        self._lock = threading.Lock()
        try:
            self._stemmer = Stemmer.Stemmer(self._nlp.lang.replace("nb", "no"), 0)
            self._nlp.select_pipes(disable=[n for n in self._nlp.pipe_names if "lemmatizer" in n])
        except KeyError:
            self._stemmer = None
        own = stop_lists.ENGLISH if self._nlp.lang == "en" else self._nlp.Defaults.stop_words
        chosen = analysis.stop_words
        self.stop_words = frozenset(map(fold, own) if chosen is None else chosen)

    @property
    def version(self) -> str:
        return f"{self._nlp.meta['name']} {self._nlp.meta['version']}, {stemmer_version()}"

    def tag(self, texts: Sequence[str]) -> Tagged:
        pieces = [
            (piece, (row, start))
            for row, text in enumerate(texts)
            for start, piece in split_long_text(text.translate(_PLAIN))
        ]
        lengths, words, rows = [0] * len(texts), [], []
        with self._lock, self._nlp.memory_zone():
            for doc, (row, start) in self._parsed(pieces):
                for token in doc:
                    kind = _class_of(token)
                    if token.is_space and token.text.count("\n") < 2:
                        continue
                    words.append(self._indexed_form(token) if kind < classes.PUNCTUATION else "")
                    at = start + token.idx
                    rows.append((kind, at, at + len(token), _role_of(token)))
                    lengths[row] += 1
            stems = stem_keys(self._stemmer.stemWords(words) if self._stemmer else words)
        kinds, starts, ends, roles = np.array(rows, np.uint32).reshape(-1, 4).T
        return Tagged(
            bounds_of(lengths), stems, kinds.astype(np.uint8), starts, ends,
            roles.astype(np.uint8) if self._has_roles else None,
        )  # fmt: skip

    def _parsed(self, pieces: Sequence[tuple[str, tuple[int, int]]]) -> Iterator[Any]:
        try:
            yield from self._nlp.pipe(pieces, as_tuples=True, batch_size=16)
        except MemoryError:
            raise
        except Exception as error:  # A pipeline may hold anyone's components.
            raise HvsmError(
                f"The tagger {self._analysis.tagger} failed ({error!r:.300}); mend the pipeline, "
                "or choose another."
            ) from error

    def _indexed_form(self, token: Any) -> str:
        word = fold(token.text)
        if word in self.stop_words:
            return ""
        return " ".join((word if self._stemmer else fold(token.lemma_) or word).split())

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        batches = iter(batches)
        first = list(islice(batches, BATCHES_WORTH_WORKERS))
        is_small = len(first) < BATCHES_WORTH_WORKERS
        # A daemon, such as a worker of multiprocessing.Pool, may have no children.
        if is_small or core_count() == 1 or multiprocessing.current_process().daemon:
            return map(self.tag, chain(first, batches))
        return _tag_in_workers(self._analysis, chain(first, batches))

    def stems(self, words: Sequence[str]) -> list[str]:
        with self._lock:
            if self._stemmer:
                return list(self._stemmer.stemWords(words))
            docs = self._nlp.pipe(words)
            return ["".join(fold(token.lemma_ or token.text) for token in doc) for doc in docs]


def _tag_in_workers(analysis: Analysis, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
    # Unlike those of multiprocessing, loky's workers do not run the user's script again.
    from joblib.externals import loky

    pool = loky.ProcessPoolExecutor(core_count(), initializer=_start_worker, initargs=[os.getpid()])
    running: deque[Future[Tagged]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(_tag_in_worker, analysis, batch))
            if len(running) > 2 * core_count():
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise HvsmError(
            "A spaCy worker died, most likely for lack of memory. Free some, or use a smaller "
            "pipeline, and run the command again."
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(running))


def _start_worker(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker ends with its parent, even a killed one."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


_workers_tagger: list[SpacyTagger] = []


def _tag_in_worker(analysis: Analysis, texts: Sequence[str]) -> Tagged:
    if not _workers_tagger:
        _workers_tagger.append(SpacyTagger(analysis))
    return _workers_tagger[0].tag(texts)


def split_long_text(text: str) -> Iterator[tuple[int, str]]:
    """Pieces with their offsets, cut at a paragraph's end, or else a sentence's or a word's."""
    start = 0
    for end in chain((run.end() for run in _SIGNS.finditer(text)), [len(text)]):
        while end - start > PIECE_CHARACTERS:
            limit = start + PIECE_CHARACTERS
            cuts = (text.rfind(mark, limit - PIECE_CHARACTERS // 2, limit) for mark in _CUTS)
            cut = next((cut + 1 for cut in cuts if cut >= 0), limit)
            yield start, text[start:cut]
            start = cut
        yield start, text[start:end]
        start = end


def _class_of(token: Any) -> int:
    text = token.text
    if text == "-" and token.i and not token.whitespace_ and not token.nbor(-1).whitespace_:
        return classes.HYPHEN
    if not any(
        character.isalnum() or unicodedata.category(character) == "So" for character in text
    ):
        return classes.PUNCTUATION
    return _CLASSES.get(token.pos_, classes.OTHER)


def _role_of(token: Any) -> int:
    while token.dep_ in ("conj", "cj", "cd") and token.head.i != token.i:
        token = token.head
    return _ROLES.get(token.dep_.lower().partition(":")[0], len(ROLES) - 1)


def load_pipeline(name: str, exclude: Sequence[str]) -> Any:
    """`spacy.load`, with what to install where it fails."""
    try:
        import spacy
    except ImportError:
        raise MissingDependencyError(
            "spaCy is not installed. Install it with: pip install 'spacy>=3.8'"
        ) from None
    try:
        return spacy.load(name, exclude=exclude)
    except OSError:
        raise MissingDependencyError(
            f"The spaCy pipeline {name!r} is not installed. Install it with: "
            f"python -m spacy download {name}"
        ) from None
    except (ImportError, ValueError) as error:
        raise MissingDependencyError(f"spaCy cannot load {name!r}: {error}") from None


def _load(name: str, needs_parser: bool) -> Any:
    nlp = load_pipeline(name, ["ner", "senter"] + ([] if needs_parser else ["parser"]))
    if needs_parser and "parser" not in nlp.pipe_names:
        raise InputError(f"The spaCy pipeline {name!r} has no parser, which sentence roles need.")
    return nlp

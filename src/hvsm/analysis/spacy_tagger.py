"""Any spaCy pipeline as a tagger, with the language's Snowball stemmer or else its lemmas."""

import multiprocessing
import os
import re
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice, tee
from typing import Any, NamedTuple

import numpy as np

from hvsm.analysis import tagged as classes
from hvsm.analysis.builtin import BuiltinTagger
from hvsm.analysis.folding import fold
from hvsm.analysis.languages import SNOWBALL, function_words
from hvsm.analysis.settings import ROLES, Analysis
from hvsm.analysis.stemming import stemmer_version
from hvsm.analysis.tagged import Tagged
from hvsm.arrays import Array, Integers, bounds_of, row_of_entries
from hvsm.compiled import core_count
from hvsm.errors import HvsmError, InputError, MissingDependencyError
from hvsm.space.terms import VARIANT_MASK, stem_keys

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


class _Parse(NamedTuple):
    """spaCy's tokens, with offsets into the texts laid end to end."""

    starts: Array
    ends: Array
    tags: Array
    groups: Array
    lemmas: list[str]  # Empty where the language has a stemmer.


class SpacyTagger:
    """The words are those of the built-in tagger, so names and queries work alike with both."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._has_roles = analysis.scheme == "roles"
        self._nlp = _load(analysis.tagger.removeprefix("spacy:"), self._has_roles)
        self._lock = threading.Lock()
        language = analysis.language or self._nlp.lang.replace("nb", "no")
        lemmatizers = [name for name in self._nlp.pipe_names if "lemmatizer" in name]
        self._has_lemmas = bool(lemmatizers) and language not in SNOWBALL
        if not self._has_lemmas:
            self._nlp.select_pipes(disable=lemmatizers)
        functions = function_words(language) or map(fold, self._nlp.Defaults.stop_words)
        self._builtin = BuiltinTagger(language, analysis.stop_words, functions)
        self.stop_words = self._builtin.stop_words

    @property
    def version(self) -> str:
        return f"{self._nlp.meta['name']} {self._nlp.meta['version']}, {stemmer_version()}"

    def tag(self, texts: Sequence[str]) -> Tagged:
        return self._tagged(texts, self.parse(texts))

    def split(self, texts: Sequence[str]) -> Tagged:
        return self.tag(texts) if self._has_lemmas else self._builtin.split(texts)

    def parse(self, texts: Sequence[str]) -> _Parse:
        offsets = bounds_of(list(map(len, texts))).tolist()
        pieces = [
            (piece, offset + start)
            for offset, text in zip(offsets, texts, strict=False)
            for start, piece in split_long_text(text.translate(_PLAIN))
        ]
        rows, lemmas = [], []
        with self._lock, self._nlp.memory_zone():
            for doc, offset in self._parsed(pieces):
                for token in doc:
                    start, tag = offset + token.idx, _CLASSES.get(token.pos_, classes.OTHER)
                    group = _role_of(token) if self._has_roles else tag
                    rows.append((start, start + len(token), tag, group))
                    if self._has_lemmas:
                        lemmas.append("".join(fold(token.lemma_).split()))
        starts, ends, tags, groups = np.array(rows, np.int64).reshape(-1, 4).T
        return _Parse(starts, ends, tags, groups, lemmas)

    def _tagged(self, texts: Sequence[str], parse: _Parse) -> Tagged:
        def retag(tokens: Array) -> bool:
            at = np.flatnonzero(tokens["tag"] < classes.PUNCTUATION)
            covering = parse.ends.searchsorted(tokens["end"][at]).clip(max=len(parse.ends) - 1)
            tokens["tag"][at], tokens["group"][at] = parse.tags[covering], parse.groups[covering]
            return self._analysis.has_tags

        tagged = self._builtin.tag(texts, retag)
        if parse.lemmas:
            self._take_lemmas(tagged, bounds_of(list(map(len, texts))), parse)
        return tagged

    def _take_lemmas(self, tagged: Tagged, offsets: Integers, parse: _Parse) -> None:
        """Make its lemma the stem of each content word that spaCy took for a token too."""
        lemmas = self._builtin.stems(parse.lemmas)
        keys = stem_keys(lemmas)
        for bounds, spans in (tagged.bounds, tagged.tokens), (tagged.word_bounds, tagged.words):
            shifts = offsets[row_of_entries(bounds)]
            own = parse.starts.searchsorted(spans["start"] + shifts).clip(max=len(keys) - 1)
            is_same = parse.starts[own] == spans["start"] + shifts
            is_same &= (parse.ends[own] == spans["end"] + shifts) & (keys[own] > 0)
            is_same &= (spans["key"] > 0) & (spans["flags"] & classes.FUNCTION == 0)
            spans["key"][is_same] = keys[own[is_same]] | spans["key"][is_same] & VARIANT_MASK
        tagged.lemmas = dict(zip(keys.tolist(), lemmas, strict=True))

    def _parsed(self, pieces: Sequence[tuple[str, int]]) -> Iterator[Any]:
        try:
            yield from self._nlp.pipe(pieces, as_tuples=True, batch_size=16)
        except MemoryError:
            raise
        except Exception as error:  # A pipeline may hold anyone's components.
            raise HvsmError(
                f"The tagger {self._analysis.tagger} failed ({error!r:.300}); mend the pipeline, "
                "or choose another."
            ) from error

    def tag_batches(self, batches: Iterable[Sequence[str]]) -> Iterator[Tagged]:
        batches = iter(batches)
        first = list(islice(batches, BATCHES_WORTH_WORKERS))
        is_small = len(first) < BATCHES_WORTH_WORKERS
        # A daemon, such as a worker of multiprocessing.Pool, may have no children.
        if is_small or core_count() == 1 or multiprocessing.current_process().daemon:
            return map(self.tag, chain(first, batches))
        ahead, batches = tee(chain(first, batches))
        parses = zip(_parse_in_workers(self._analysis, ahead), batches, strict=True)
        return (self._tagged(texts, parse) for parse, texts in parses)

    def plain(self, words: Sequence[str]) -> list[str]:
        return self._builtin.plain(words)

    def stems(self, words: Sequence[str]) -> list[str]:
        if self._has_lemmas:
            with self._lock:
                docs = self._nlp.pipe(word.translate(_PLAIN) for word in words)
                words = ["".join(fold(t.lemma_ or t.text).strip() for t in doc) for doc in docs]
        return self._builtin.stems(words)


def _parse_in_workers(analysis: Analysis, batches: Iterable[Sequence[str]]) -> Iterator[_Parse]:
    # Unlike those of multiprocessing, loky's workers do not run the user's script again.
    from joblib.externals import loky

    pool = loky.ProcessPoolExecutor(core_count(), initializer=_start_worker, initargs=[os.getpid()])
    running: deque[Future[_Parse]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(_parse_in_worker, analysis, batch))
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


def _parse_in_worker(analysis: Analysis, texts: Sequence[str]) -> _Parse:
    if not _workers_tagger:
        _workers_tagger.append(SpacyTagger(analysis))
    return _workers_tagger[0].parse(texts)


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

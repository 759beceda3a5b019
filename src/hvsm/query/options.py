"""Checks what a caller asks for, before any work is done."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

from hvsm.analysis.analyzer import batched
from hvsm.compiled import Result, on_all_cores
from hvsm.document import MAX_TEXT_CHARACTERS
from hvsm.errors import InputError
from hvsm.model import Model
from hvsm.progress import Progress
from hvsm.space.counts import Counts
from hvsm.stores.protocol import MAX_HITS, Snapshot

_BATCH_QUERIES = 128


def check_count(name: str, value: int, *, least: int = 1) -> int:
    if (type(value) is not int and not isinstance(value, Integral)) or value < least:
        raise InputError(f"{name} must be a whole number, at least {least}; it is {value!r:.40}.")
    return int(value)


def check_options(method: str, given: Mapping[str, Any], known: type) -> None:
    """`known` is the TypedDict of the method's keywords."""
    for name in given.keys() - known.__annotations__:
        names = ", ".join(known.__annotations__)
        raise InputError(f"{method} has no option {name!r}; it takes {names}.")


def depth(snapshot: Snapshot, wanted: int) -> int:
    """How many hits to ask a store for. A k above the size of the corpus means all of it."""
    if wanted > MAX_HITS and snapshot.describe()["documents"] > MAX_HITS:
        raise InputError(
            f"A query can reach {MAX_HITS:,} hits deep, not {wanted:,}; lower k or the offset, or "
            "use export to read every document."
        )
    return min(wanted, MAX_HITS)


def check_text(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"A query must be a string, not {type(text).__name__}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"A query may have {MAX_TEXT_CHARACTERS:,} characters; shorten it.")
    return text


def check_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InputError("A batch is a list of texts; put the string in a list.")
    return list(map(check_text, texts))


def answer_each(
    model: Model,
    texts: list[str],
    answer: Callable[[list[str], Counts], list[Result]],
    progress: Progress,
    most: int = _BATCH_QUERIES,
) -> list[Result]:
    """Analyse and answer the texts in batches of at `most` so many, on all cores."""
    if len(texts) == 1:
        return answer(texts, model.analyzer.count(texts))
    size = _batch_size(texts, most)
    return _gathered(model.analyzer.map_counts(answer, texts, str, batch_size=size), progress)


def answer_texts(
    texts: list[str], answer: Callable[[list[str]], list[Result]], progress: Progress
) -> list[Result]:
    """The same for an answer that analyses the texts itself."""
    size = _batch_size(texts, 2 * _BATCH_QUERIES)  # They are short.
    return _gathered(on_all_cores(answer, batched(texts, str, size)), progress)


def _batch_size(texts: list[str], most: int) -> int:
    return max(16, min(most, -(-len(texts) // 4)))


def _gathered(batches: Iterator[list[Result]], progress: Progress) -> list[Result]:
    answers: list[Result] = []
    for batch in batches:
        answers += batch
        progress("Answering", len(answers))
    return answers

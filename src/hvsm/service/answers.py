"""What each path does: it calls the index, and gives the records that the commands print."""

from collections.abc import Callable, Sequence
from typing import Any

from hvsm.errors import HvsmError, InputError, StorageError
from hvsm.index import Index
from hvsm.query.hits import Hits
from hvsm.records import Record, classification_record, keywords_record, ranking_record
from hvsm.service import bodies

_MOST_TEXT_CHARACTERS = 100_000_000


def search(index: Index, body: bodies.Search) -> Any:
    return _each(body, index.search_batch, lambda query, hits: _ranking(body, query, hits))


def similar(index: Index, body: bodies.Similar) -> Any:
    if body.id is not None:
        return _ranking(body, body.id, index.similar(id=body.id, **body.options()))
    return _each(body, index.similar_batch, lambda query, hits: _ranking(body, query, hits))


def classify(index: Index, body: bodies.Classify) -> Any:
    return _each(body, index.classify_batch, classification_record)


def keywords(index: Index, body: bodies.Keywords) -> Any:
    if body.id is not None or body.label is not None:
        found = index.keywords(id=body.id, label=body.label, **body.options())
        return keywords_record(body.id or body.label or "", found)
    return _each(body, index.keywords_batch, keywords_record)


def request(index: Index, body: bodies.ClauseRequest) -> Any:
    made = index.request(**body.model_dump(exclude_none=True))
    return {"index": made.index, "query": made.query} | ({"note": made.note} if made.note else {})


def add(index: Index, body: bodies.Documents) -> Any:
    return index.add(body.documents())


def delete(index: Index, body: bodies.Ids) -> Any:
    return index.delete(body.root)


def info(index: Index, body: None) -> Any:
    return index.info()


def health(index: Index, body: None) -> Any:
    try:
        index.store.read(lambda snapshot: None)
    except HvsmError:
        # This path needs no key, so it does not say where the index is.
        raise StorageError("The index cannot be read; GET /info says why.") from None
    return {"status": "ok"}


def _each(
    body: bodies.Question,
    answer: Callable[..., Sequence[Any]],
    record: Callable[[str, Any], Record],
) -> Any:
    """Queries are numbered from 1, as on the command line."""
    if body.texts is None:
        return record("1", answer([body.text], **body.options())[0])
    results = answer(body.texts, **body.options())
    return [record(str(number), result) for number, result in enumerate(results, 1)]


def _ranking(body: bodies.Ranked, query: str, hits: Hits) -> Record:
    snippets = body.texts is None if body.snippets is None else body.snippets
    record = ranking_record(query, hits, with_snippets=snippets)
    if body.with_text:
        room = _MOST_TEXT_CHARACTERS // len(body.texts or [body.text])
        for hit, own in zip(hits, record["hits"], strict=True):
            own["text"] = hit.text
            if (room := room - len(own["text"])) < 0:
                raise InputError("The texts are too long for one reply; lower k or send fewer.")
    return record

"""Results as JSON: the lines that the commands print, and the service's replies."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import orjson

from hvsm.query.hits import Hit, Hits

if TYPE_CHECKING:
    from hvsm.classification.classifier import Classification
    from hvsm.keywords import Keyword

Record = dict[str, Any]


def json_bytes(value: Any) -> bytes:
    """Dataclasses and NumPy values are written as JSON too."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=_plain)
    except TypeError:  # orjson refuses a path that is not valid Unicode.
        return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return asdict(value)


def ranking_record(query: str, hits: Hits, *, with_snippets: bool) -> Record:
    records = [hit_record(hit, with_document=True, with_snippet=with_snippets) for hit in hits]
    record: Record = {"query": query, "hits": records}
    if hits.corrections:
        record["corrections"] = hits.corrections
    if hits.note:
        record["note"] = hits.note
    return record


def keywords_record(query: str, keywords: "list[Keyword]") -> Record:
    return {"query": query, "keywords": keywords}


def hit_record(hit: Hit, *, with_document: bool, with_snippet: bool = False) -> Record:
    record: Record = {"id": hit.id, "score": hit.score}
    if with_document:
        document = hit.document
        record["labels"], record["metadata"] = document.labels, document.metadata
        record |= hit.passage
    if with_snippet:
        record["snippet"] = hit.snippet
        record["highlights"], record["snippet_highlights"] = hit.highlights, hit.snippet_highlights
    if hit.explanation:
        record["explanation"] = hit.explanation
    return record


def classification_record(query: str, result: "Classification") -> Record:
    return {
        "query": query,
        "label": result.label,
        "labels": result.labels,
        "scores": result.scores,
        "confidence": result.confidence,
        "calibrated": result.calibrated,
        "neighbors": [hit_record(hit, with_document=False) for hit in result.neighbors],
    }

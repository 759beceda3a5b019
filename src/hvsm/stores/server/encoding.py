"""Analysed documents as the JSON that a server indexes. `table` reads it back."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import chain

import numpy as np
import orjson

from hvsm.arrays import Array, Floats, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.filters import Value, facets, label_facets
from hvsm.mappings import fields
from hvsm.mappings.filtering import facet_value
from hvsm.mappings.schema import Json, document_mapping
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.model.settings import JOBS
from hvsm.space.counts import Counts
from hvsm.space.norms import Norm
from hvsm.space.terms import dimension_of
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.server.bulk import Action

_DROPPED_BITS = 15


def mapping_of(model: Model, engine: str) -> Json:
    return document_mapping(
        engine,
        sparse=model.analysis.dimensions,
        dense=dense_dimensions(model),
        width=dense_width(model),
        jobs=JOBS,
    )


def dense_dimensions(model: Model) -> tuple[str, ...]:
    return model.dimensions[len(model.analysis.dimensions) :]


def dense_width(model: Model) -> int:
    return int(model.parts[VECTORS].meta["width"]) if model.twins else 0


def ties(ids: list[str]) -> Array:
    """Of equal scores, the larger of these comes first."""
    return hash_ids(ids)[:, 1].astype(np.uint32)


def facets_of(document: Document) -> Iterator[tuple[str, str, Value]]:
    return chain(facets(document.metadata), label_facets(document.labels))


def rounded(values: Floats) -> Array:
    """To the nine bits that Lucene keeps. It would truncate, which doubles the error."""
    bits = values.astype(np.float32).view(np.uint32) + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)


def encode(
    model: Model, engine: str, documents: list[Document], counts: Counts, dense: Array | None
) -> Iterator[Action]:
    """`dense` are vectors to keep; without them, the model makes any that it needs."""
    matrix = counts.matrix()
    dense = model.embed(matrix) if dense is None else dense
    norms = model.norms(matrix, dense)
    scales = np.array(
        [s.document_scales(s.sizes(norms[s.norm])) for s in map(model.scoring, JOBS)], np.float32
    )
    norm_names = list(map(fields.norm_name, Norm))
    own_ties = ties([document.id for document in documents]).tolist()
    for row, (document, terms) in enumerate(zip(documents, _terms(model, counts), strict=True)):
        source = {
            fields.TEXT: document.text,
            fields.LABELS: document.labels,
            # As a string it comes back exactly: servers reorder objects and drop empty ones.
            fields.METADATA: orjson.dumps(document.metadata).decode(),
            fields.HEAD: _base64(orjson.dumps([document.id, *document.labels])),
            fields.COUNTS: _base64(_packed(counts, row)),
            fields.TIE: own_ties[row],
            fields.TERMS: terms,
            fields.NORMS: {
                name: dict(zip(model.dimensions, values, strict=True))
                for name, values in zip(norm_names, norms[:, :, row], strict=True)
            },
            fields.SCALES: dict(zip(JOBS, scales[:, row], strict=True)),
            fields.FACETS: _facets(document),
        }
        if not document.labels:
            source[fields.UNLABELLED] = True
        if dense is not None:
            named = zip(dense_dimensions(model), dense[:, row], strict=True)
            vectors = {name: vector for name, vector in named if vector.any()}
            source[fields.VECTORS] = {
                name: _base64(vector.astype("<f4").tobytes()) for name, vector in vectors.items()
            }
            if engine == fields.ELASTICSEARCH:
                source[fields.NEIGHBORS] = vectors
        yield Action.put(document.id, source)


def _terms(model: Model, counts: Counts) -> Iterator[Json]:
    """Each row's features and their frequencies, by dimension."""
    names = model.analysis.dimensions
    cells = row_of_entries(counts.bounds) * len(names) + dimension_of(counts.keys).astype(np.int64)
    order = np.argsort(cells, kind="stable")
    values = rounded(model.frequency.values(counts.bounds, counts.keys, counts.counts))[order]
    features, frequencies = fields.features(counts.keys[order]), values.tolist()
    bounds = bounds_of(np.bincount(cells, minlength=len(counts) * len(names))).tolist()
    for first in range(0, len(bounds) - 1, len(names)):
        own = bounds[first : first + len(names) + 1]
        yield {
            name: dict(zip(features[start:stop], frequencies[start:stop], strict=True))
            for name, start, stop in zip(names, own, own[1:], strict=False)
            if stop > start
        }


def _packed(counts: Counts, row: int) -> bytes:
    """The bytes in one count, the keys, then the counts."""
    span = slice(counts.bounds[row], counts.bounds[row + 1])
    width = np.min_scalar_type(counts.counts[span].max(initial=0)).itemsize
    keys, values = counts.keys[span].astype("<u8"), counts.counts[span].astype(f"<u{width}")
    return bytes([width]) + keys.tobytes() + values.tobytes()


def _facets(document: Document) -> Json:
    kinds: Json = {}
    for field, kind, value in facets_of(document):
        values = kinds.setdefault(kind, {}).setdefault(fields.escaped(field), [])
        values.append(facet_value(kind, value))
    return kinds


def _base64(content: bytes) -> str:
    return b64encode(content).decode()

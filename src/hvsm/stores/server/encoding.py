"""Analysed documents as the JSON that a server indexes. `table` reads it back."""

from base64 import b64encode
from collections.abc import Iterator
from itertools import chain

import numpy as np
import orjson

from hvsm.arrays import Array, Floats, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.facets import Value, facets, label_facets
from hvsm.mappings import fields
from hvsm.mappings.filtering import facet_value
from hvsm.mappings.schema import Json, document_mapping
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.space.counts import Counts
from hvsm.space.norms import Norm
from hvsm.space.scoring import JOBS
from hvsm.space.terms import dimension_of
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.server.bulk import Action

_DROPPED_BITS = 15
_OTHER_JOBS = [job for job in JOBS if job != fields.POSTINGS_JOB]
_SCALES = [*_OTHER_JOBS, fields.UNSCALED]


def mapping_of(model: Model, engine: str) -> Json:
    return document_mapping(
        engine,
        sparse=model.analysis.dimensions,
        dense=dense_dimensions(model),
        weighted={name for job in JOBS for name, share in model.alpha(job).items() if share},
        width=dense_width(model),
        scales=_SCALES,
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


def rounded(values: Floats) -> Floats:
    """Short decimals that Lucene, which truncates to nine bits, stores as the nearest nine bits."""
    half = 1 << _DROPPED_BITS - 1
    nearest = (values.astype(np.float32).view(np.uint32) + half) >> _DROPPED_BITS << _DROPPED_BITS
    middle = (nearest + half).view(np.float32).astype(np.float64)
    # Four digits move it by 0.05% at most, and the ends of its step are 0.09% away or more.
    shift = 10.0 ** (3 - np.floor(np.log10(middle)))
    short: Floats = np.rint(middle * shift) / shift
    return short


def encode(
    model: Model, engine: str, documents: list[Document], counts: Counts, dense: Array | None
) -> Iterator[Action]:
    """`dense` are vectors to keep; without them, the model makes any that it needs."""
    matrix = counts.matrix()
    dense = model.embed(matrix) if dense is None else dense
    norms = model.norms(matrix, dense)
    inverse = {s.job: s.document_scales(s.sizes(norms[s.norm])) for s in map(model.scoring, JOBS)}
    # A document that classify cannot find still needs postings for the other jobs.
    units = np.where(inverse[fields.POSTINGS_JOB] > 0, inverse[fields.POSTINGS_JOB], 1.0)
    scales = np.array([*(inverse[job] / units for job in _OTHER_JOBS), 1 / units], np.float32)
    norm_names = list(map(fields.norm_name, Norm))
    own_ties = ties([document.id for document in documents]).tolist()
    postings = _postings(model, counts, units)
    for row, (document, terms) in enumerate(zip(documents, postings, strict=True)):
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
            fields.SCALES: dict(zip(_SCALES, scales[:, row], strict=True)),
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


def _postings(model: Model, counts: Counts, units: Floats) -> Iterator[Json]:
    """Each row's features and their frequencies times its unit, by dimension."""
    names = model.analysis.dimensions
    rows = row_of_entries(counts.bounds)
    cells = rows * len(names) + dimension_of(counts.keys)
    order = np.argsort(cells, kind="stable")
    values = model.frequency.values(counts.bounds, counts.keys, counts.counts) * units[rows]
    features = fields.features(counts.keys[order]).tolist()
    frequencies = rounded(values[order]).tolist()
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

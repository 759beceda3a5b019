"""The derived fields of analysed documents. `reading` reads them back."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import orjson
from xxhash import xxh3_64_intdigest

from hvsm.analysis.analyzer import batched
from hvsm.analysis.settings import BUILTIN
from hvsm.analysis.words import WordList
from hvsm.arrays import Array, Floats, Keys, bounds_of, row_of_entries
from hvsm.document import Document
from hvsm.mappings import fields
from hvsm.mappings.schema import ESTIMATED_JOBS, LONGEST_KEYWORD, Json
from hvsm.model import Model
from hvsm.model.comparison import coordinates
from hvsm.space.counts import Counts, TermMatrix
from hvsm.space.dense import quantised
from hvsm.space.norms import Norm
from hvsm.space.terms import DIMENSION_MASK, dimension_of
from hvsm.stores.embedded.segment import hash_ids
from hvsm.stores.server.revisions import Revision

_DROPPED_BITS = 15


def digest_of(document: Document) -> int:
    """A hash of all that the derived fields follow from. It fits a signed 64-bit number."""
    content = orjson.dumps((document.id, document.labels)) + document.text.encode()
    return xxh3_64_intdigest(content) >> 1


def marks_of(documents: Sequence[Document]) -> list[int]:
    """The hash by which the embedded store orders equal scores, then 31 bits of the digest."""
    ties = hash_ids([document.id for document in documents])[:, 1].astype(np.uint32).tolist()
    return [tie << 31 | digest_of(own) >> 32 for tie, own in zip(ties, documents, strict=True)]


def keeps_counts(model: Model) -> bool:
    return model.analysis.tagger != BUILTIN


def features_of(keys: Keys, names: Mapping[int, str]) -> list[str]:
    return fields.features(map(names.__getitem__, (keys & ~DIMENSION_MASK).tolist()))


def derived(
    revision: Revision,
    documents: Sequence[Document],
    counts: Counts,
    dense: Array | None = None,
    *,
    knn: bool,
    is_counted: bool = False,
) -> list[Json]:
    """The object DERIVED of each document. `dense` are their quantised vectors, if known.

    `knn` says that the mapping has that field, and `is_counted` that the revision's statistics
    and words include these documents; if they do not, the counts must have their `words`.
    """
    model, matrix = revision.model, counts.matrix()
    if dense is None and model.dense_dimensions:
        dense = quantised(model.embed(counts))
    postings = coordinates(model, model.scoring("search"), counts)
    norms, scales = _estimates(model, counts, matrix, postings, dense)
    marks = marks_of(documents)
    objects: list[Json] = []
    for row, (document, terms) in enumerate(
        zip(documents, _terms(model, counts, matrix, postings), strict=True)
    ):
        own = {
            fields.TERMS: terms,
            fields.SCALES: {name: values[row] for name, values in scales.items()},
            fields.NORMS: _base64(norms[:, :, row].tobytes()),
            fields.DIGEST: digest_of(document),
            fields.MARK: marks[row],
            fields.REVISION: revision.stamp(is_counted=is_counted),
            fields.LABELS: _keywords(document.labels),
        }
        if keeps_counts(model):
            own[fields.COUNTS] = _base64(_packed(counts, row))
        if dense is not None:
            named = zip(model.dense_dimensions, dense[:, row], strict=True)
            vectors = {name: vector for name, vector in named if vector.any()}
            own[fields.VECTORS] = {name: _base64(v.tobytes()) for name, v in vectors.items()}
            if knn:
                own[fields.KNN] = {name: vector.tolist() for name, vector in vectors.items()}
        objects.append(own)
    if not is_counted:
        _note_new_words(revision, counts, objects)
    return objects


def rounded(values: Floats) -> Floats:
    """Short decimals that Lucene, which truncates to nine bits, stores as the nearest nine bits."""
    half = 1 << _DROPPED_BITS - 1
    nearest = (values.astype(np.float32).view(np.uint32) + half) >> _DROPPED_BITS << _DROPPED_BITS
    middle = (nearest + half).view(np.float32).astype(np.float64)
    # Four digits move it by 0.05% at most, and the ends of its step are 0.09% away or more.
    shift = 10.0 ** (3 - np.floor(np.log10(middle)))
    short: Floats = np.rint(middle * shift) / shift
    return short


def unpacked(packed: bytes) -> tuple[Keys, Array]:
    length = len(packed) // 12
    return np.frombuffer(packed, "<u8", length), np.frombuffer(packed, "<u4", length, 8 * length)


def _packed(counts: Counts, row: int) -> bytes:
    span = slice(counts.bounds[row], counts.bounds[row + 1])
    return counts.keys[span].astype("<u8").tobytes() + counts.counts[span].astype("<u4").tobytes()


def _terms(model: Model, counts: Counts, matrix: TermMatrix, postings: Floats) -> Iterator[Json]:
    """Each row's features and their postings, by dimension."""
    names = model.analysis.dimensions
    cells = row_of_entries(counts.bounds) * len(names) + dimension_of(counts.keys)
    order = np.argsort(cells, kind="stable")
    known: dict[int, str] = {}
    for texts in batched(counts.texts, str, len(counts)):
        known |= model.analyzer.names(texts)
    distinct = np.array(features_of(matrix.terms.keys, known), object)
    features, values = distinct[matrix.columns[order]].tolist(), rounded(postings[order]).tolist()
    bounds = bounds_of(np.bincount(cells, minlength=len(counts) * len(names))).tolist()
    for first in range(0, len(bounds) - 1, len(names)):
        own = bounds[first : first + len(names) + 1]
        yield {
            name: dict(zip(features[start:stop], values[start:stop], strict=True))
            for name, start, stop in zip(names, own, own[1:], strict=False)
            if stop > start
        }


def _estimates(
    model: Model, counts: Counts, matrix: TermMatrix, postings: Floats, dense: Array | None
) -> tuple[Array, dict[str, Array]]:
    """The norms and scales of documents whose postings, times one factor, are their frequencies.

    Both grow alike with the count, so a measure taken on those documents is near the true one.
    """
    shape = len(model.analysis.dimensions), len(counts)
    cells = dimension_of(counts.keys) * len(counts) + row_of_entries(counts.bounds)
    found = model.weights.terms.find(matrix.terms.keys)
    rare = postings * model.weights.idf[found][matrix.columns]
    taught = postings * model.weights.taught[found][matrix.columns]
    summed = {Norm.IDF: rare**2, Norm.TAUGHT: taught**2, Norm.IDF_L1: rare}
    norms = np.array(
        [np.bincount(cells, summed[norm], shape[0] * shape[1]) for norm in Norm], float
    )
    norms = norms.reshape(len(Norm), *shape)
    true, own = model.norms(matrix)[Norm.IDF].sum(axis=0), norms[Norm.IDF].sum(axis=0)
    factors = np.sqrt(true / np.where(own > 0, own, 1.0))
    norms *= factors
    norms[: Norm.IDF_L1] *= factors
    has_vectors = None if dense is None else np.asarray(dense.any(axis=2))
    scales = {fields.FREQUENCY: factors.astype(np.float32)}
    for scoring in map(model.scoring, ESTIMATED_JOBS):
        sizes = scoring.sizes(norms[scoring.norm], has_vectors)
        scales[scoring.job.name] = (factors * scoring.scales(sizes)).astype(np.float32)
    return norms.astype("<f4"), scales


def _note_new_words(revision: Revision, counts: Counts, objects: list[Json]) -> None:
    """So that prefixes and typos find a word from the moment that its document is stored."""
    new = set(WordList.of(counts.words).difference([revision.words]).words())
    if len(objects) == 1:
        objects[0][fields.NEW_WORDS] = _keywords(new)
    elif new:
        for text, own in zip(counts.texts, objects, strict=True):
            words = revision.model.analyzer.count([text], with_words=True).words
            own[fields.NEW_WORDS] = _keywords(new.intersection(words))


def _keywords(values: Iterable[str]) -> list[str]:
    return [(fields.KEYWORD_PREFIX + value)[:LONGEST_KEYWORD] for value in values]


def _base64(content: bytes) -> str:
    return b64encode(content).decode()

"""Encoders that a program gives as objects. An index cannot store one, so it stores a sample."""

import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hvsm.arrays import Array
from hvsm.errors import InputError
from hvsm.space.dense import unit_vectors
from hvsm.vectors.vocabulary import MAX_WIDTH

_SAMPLE_TEXT = "The drought cut the wheat harvest, and 12 banks raised their rates."
_SAME_COSINE = 0.999
# An object may cut a long text without a word, so it gets parts that fit its window.
_USUAL_TOKENS, _CHARACTERS_PER_TOKEN = 256, 3

_Embed = Callable[[list[str]], Any]

_offered: list["ObjectVectors"] = []


class ObjectVectors:
    def __init__(self, encoder: Any) -> None:
        self.encoder, self.name = encoder, getattr(encoder, "__name__", type(encoder).__name__)
        self._of_documents, self._of_queries = _methods(encoder)
        tokens = getattr(encoder, "max_seq_length", None)
        longest = _CHARACTERS_PER_TOKEN * (tokens if isinstance(tokens, int) else _USUAL_TOKENS)
        self._parts = re.compile(rf"(?s)\S(?:.{{0,{longest - 1}}}(?!\S)|.{{{longest - 1}}})")
        self.sample = self._checked(self._of_documents, [_SAMPLE_TEXT])[0]
        self.width = len(self.sample)

    def embed(self, texts: Sequence[str], is_query: bool) -> Array:
        sums = np.zeros((1, len(texts), self.width), np.float32)
        found = [(row, part) for row, t in enumerate(texts) for part in self._parts.findall(t)]
        if found:
            parts = [part for _, part in found]
            rows, firsts = np.unique([row for row, _ in found], return_index=True)
            vectors = self._checked(self._of_queries if is_query else self._of_documents, parts)
            vectors *= np.array(list(map(len, parts)), np.float32)[:, None]
            is_split = len(parts) > len(rows)
            sums[0, rows] = np.add.reduceat(vectors, firsts) if is_split else vectors
        return unit_vectors(sums)

    def _checked(self, embed: _Embed, texts: list[str]) -> Array:
        given = embed(texts)
        try:
            vectors = np.asarray(given, np.float32)
        except (TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        is_matrix = vectors.ndim == 2 and len(vectors) == len(texts)
        if not (is_matrix and 2 <= vectors.shape[1] <= MAX_WIDTH and np.isfinite(vectors).all()):
            raise InputError(
                f"The encoder {self.name} must return a row of 2 to {MAX_WIDTH:,} finite numbers "
                f"for each text; for {len(texts):,} it returned {given!r:.80}."
            )
        return unit_vectors(vectors)


def _methods(encoder: Any) -> tuple[_Embed, _Embed]:
    """For documents and for queries, under the names that the common libraries use."""
    if hasattr(encoder, "embed_documents"):
        return encoder.embed_documents, lambda texts: list(map(encoder.embed_query, texts))
    if hasattr(encoder, "encode_document"):
        return encoder.encode_document, encoder.encode_query
    encode = getattr(encoder, "encode", encoder)
    if isinstance(encoder, str | os.PathLike):
        raise InputError(
            f"An index keeps the vectors that it was created with; leave out vectors={encoder!r}."
        )
    if not callable(encode):
        raise InputError(
            f"vectors must be a name, a path or an encoder, not {type(encoder).__name__}. An "
            "encoder is a function from a list of texts to their vectors, or has one as `encode`."
        )
    return encode, encode


def offer(encoder: Any) -> ObjectVectors:
    """Make the encoder known to every index that this process opens."""
    known = next((own for own in _offered if own.encoder is encoder), None)
    if known is None:
        known = ObjectVectors(encoder)
        _offered[:] = [known, *(own for own in _offered if not matches(own, known.sample))]
    return known


def offered(sample: Array) -> ObjectVectors | None:
    return next((own for own in _offered if matches(own, sample)), None)


def matches(vectors: ObjectVectors, sample: Array) -> bool:
    """Whether it gives the same vector, but for the rounding of another machine."""
    return vectors.width == len(sample) and bool(vectors.sample @ sample >= _SAME_COSINE)

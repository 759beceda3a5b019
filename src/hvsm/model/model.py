"""All that an index knows besides its documents. It is immutable and stored as one bundle."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import orjson

from hvsm.analysis import Analysis, Analyzer
from hvsm.arrays import Array, Keys
from hvsm.bundle import Bundle
from hvsm.errors import InputError
from hvsm.model.settings import DENSE_SUFFIX, JOBS, SEARCH_ALPHA, Settings, starting_alpha
from hvsm.space.alpha import Alpha, resolve_alpha
from hvsm.space.counts import Block, TermMatrix
from hvsm.space.dense import StemVectors, embed
from hvsm.space.frequency import Frequency
from hvsm.space.measures import MEASURES, Scoring
from hvsm.space.norms import Norm, sparse_norms
from hvsm.space.statistics import Summary, TermWeights, recount

_WEIGHTS = "weights"
VECTORS = "vectors"


@dataclass(frozen=True, slots=True)
class Part:
    """JSON and arrays that one feature keeps in the model. Arrays are read on first use."""

    meta: Mapping[str, Any]
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """`parts` holds the term weights and, where there are any, word vectors and what `fit` learned.

    The part "vectors" has at least `source` and `width` in its meta.
    """

    analysis: Analysis
    tagger_version: str
    tf: str
    summary: Summary
    settings: Settings
    parts: Mapping[str, Part]

    @classmethod
    def start(cls, analysis: Analysis, tf: str) -> "Model":
        """The model of an empty index."""
        version = shared_analyzer(orjson.dumps(analysis)).tagger.version
        return cls(analysis, version, tf, Summary(0, {}, False, [], []), Settings(), {}).recount(
            list
        )

    def recount(self, blocks: Callable[[], Iterable[Block]]) -> "Model":
        """The same choices with the statistics of `blocks()`, which is read up to twice."""
        summary, weights = recount(
            blocks,
            frequency=self.frequency,
            dimensions=len(self.analysis.dimensions),
            weighting=self.settings.weighting,
        )
        return replace(self.with_part(_WEIGHTS, Part({}, weights.arrays())), summary=summary)

    def with_part(self, name: str, part: Part) -> "Model":
        return replace(self, parts={**self.parts, name: part})

    def contents(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The meta and arrays of the bundle that `from_bundle` reads."""
        meta = {
            "analysis": asdict(self.analysis),
            "tagger_version": self.tagger_version,
            "tf": self.tf,
            "summary": asdict(self.summary),
            "settings": asdict(self.settings),
            "parts": {name: dict(part.meta) for name, part in self.parts.items()},
        }
        return meta, {
            f"{name}/{key}": array
            for name, part in self.parts.items()
            for key, array in part.arrays.items()
        }

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Model":
        meta = bundle.meta
        return cls(
            Analysis(**meta["analysis"]),
            meta["tagger_version"],
            meta["tf"],
            Summary(**meta["summary"]),
            Settings(**meta["settings"]),
            {name: Part(own, _Prefixed(bundle, f"{name}/")) for name, own in meta["parts"].items()},
        )

    @cached_property
    def analyzer(self) -> Analyzer:
        analyzer = shared_analyzer(orjson.dumps(self.analysis))
        if analyzer.tagger.version != self.tagger_version:
            logging.getLogger("hvsm").warning(
                "The index was analysed with %s, and this machine has %s, so some words may not "
                "match. Install that version, or export the documents and index them again.",
                self.tagger_version,
                analyzer.tagger.version,
            )
        return analyzer

    @cached_property
    def frequency(self) -> Frequency:
        return Frequency(self.tf, tuple(map(self.analysis.dimensions.index, self.analysis.groups)))

    @cached_property
    def weights(self) -> TermWeights:
        return TermWeights.from_arrays(self.parts[_WEIGHTS].arrays)

    def weights_for(self, job: str) -> Array:
        """A job's weight for each of `weights.terms`, then for every other term."""
        return self.weights.taught if job == "classify" else self.weights.idf

    def weights_of(self, keys: Keys, job: str) -> Array:
        weights: Array = self.weights_for(job)[self.weights.terms.find(keys)]
        return weights

    @cached_property
    def twins(self) -> list[int]:
        """For each dense dimension, the sparse one whose words it sums."""
        names = self.analysis.dimensions if VECTORS in self.parts else ()
        return [number for number, name in enumerate(names) if name != "phrase"]

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        """The sparse dimensions, then the dense ones."""
        sparse = self.analysis.dimensions
        return sparse + tuple(sparse[twin] + DENSE_SUFFIX for twin in self.twins)

    @cached_property
    def stem_vectors(self) -> StemVectors:
        from hvsm.vectors import stem_vectors

        part = self.parts[VECTORS]
        return stem_vectors(part.meta, part.arrays, self.analyzer)

    def embed(self, matrix: TermMatrix, frequencies: Array | None = None) -> Array | None:
        """float32 [dense dimension, row, width], each of length 1 or 0; None without vectors."""
        if not self.twins:
            return None
        values = self.frequency.curve(matrix.counts) if frequencies is None else frequencies
        values = values.astype(np.float32)
        values *= self.weights_of(matrix.terms.keys, "similar")[matrix.columns]
        return embed(matrix, values, self.stem_vectors, self.twins)

    def norms(self, matrix: TermMatrix, dense: Array | None) -> Array:
        """float32 [Norm, dimension, row]. A dense vector is as long as its sparse twin, or 0."""
        found = self.weights.terms.find(matrix.terms.keys)
        norms = sparse_norms(
            matrix,
            self.frequency,
            len(self.analysis.dimensions),
            self.weights.idf[found],
            self.weights.taught[found],
        )
        if dense is None:
            return norms
        lengths = norms[:, self.twins] * dense.any(axis=2)
        lengths[Norm.IDF_L1] = 0
        return np.concatenate([norms, lengths], axis=1)

    def alpha(self, job: str) -> dict[str, float]:
        own = SEARCH_ALPHA if job == "search" else {}
        return self.settings.alpha.get(job) or {
            name: own.get(name, starting_alpha(name)) for name in self.dimensions
        }

    def scoring(self, job: str, alpha: Alpha | None = None, measure: str = "cosine") -> Scoring:
        if alpha is None and measure == "cosine":
            return self._default_scorings[job]
        return self._resolve(job, alpha, measure)

    @cached_property
    def _default_scorings(self) -> dict[str, Scoring]:
        return {job: replace(self._resolve(job, None, "cosine"), is_default=True) for job in JOBS}

    def _resolve(self, job: str, alpha: Alpha | None, measure: str) -> Scoring:
        if measure not in MEASURES:
            raise InputError(f"Unknown measure {measure!r}; choose one of {', '.join(MEASURES)}.")
        sparse = self.analysis.dimensions
        sizes = dict(zip(sparse, self.summary.vocabulary, strict=True))
        resolved = resolve_alpha(
            self.alpha(job) if alpha is None else alpha,
            self.dimensions,
            {name: sizes[name] for name in self.analysis.groups},
        )
        if measure == "cityblock" and resolved[len(sparse) :].any():
            if alpha is not None:
                raise InputError("City-block distance takes sparse dimensions only; mend alpha.")
            resolved[len(sparse) :] = 0
        if job != "search":
            return Scoring(job, measure, tuple(resolved.tolist()))
        means = np.array(self.summary.mean_squared_norms)
        pivot = float(np.sqrt(resolved**2 @ np.append(means, means[self.twins])))
        return Scoring(job, "pivoted", tuple(resolved.tolist()), self.settings.slope, pivot)


@lru_cache(maxsize=4)
def shared_analyzer(analysis: bytes) -> Analyzer:
    """Shared between models, since a spaCy pipeline is slow to load and a lexicon warms up."""
    return Analyzer(Analysis(**orjson.loads(analysis)))


class _Prefixed(Mapping[str, Array]):
    def __init__(self, bundle: Bundle, prefix: str) -> None:
        self._bundle, self._prefix = bundle, prefix

    def __getitem__(self, name: str) -> Array:
        return self._bundle[self._prefix + name]

    def __iter__(self) -> Iterator[str]:
        names = (name for name in self._bundle if name.startswith(self._prefix))
        return (name.removeprefix(self._prefix) for name in names)

    def __len__(self) -> int:
        return sum(1 for _ in self)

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
from hvsm.model.settings import (
    ENCODED_SEARCH,
    SHORT_CLASSIFY,
    Settings,
    starting_alpha,
    starting_power,
)
from hvsm.space.alpha import Alpha, resolve_alpha
from hvsm.space.counts import Block, Counts, TermMatrix
from hvsm.space.dense import MEANING, Encoder
from hvsm.space.frequency import Frequency
from hvsm.space.inverted import InvertedBlock, inverted
from hvsm.space.norms import Norm, sparse_norms
from hvsm.space.scoring import COVERAGE, DISTANCES, JOBS, MEASURES, WINDOW, Job, Saturation, Scoring
from hvsm.space.statistics import Summary, TermWeights, recount
from hvsm.vectors import encoder_of, is_outgrown

_WEIGHTS = "weights"
VECTORS = "vectors"
_KEPT_SCORINGS = 64


@dataclass(frozen=True, slots=True)
class Part:
    """JSON and arrays that one feature keeps in the model. Arrays are read on first use."""

    meta: Mapping[str, Any]
    arrays: Mapping[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Model:
    """`parts` holds the term weights and, where there are any, word vectors and what `fit` learned.

    The meta of the part "vectors" has `source`, `dimensions`, `width` and `finds`.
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
        return cls(analysis, version, tf, Summary(0, {}, False, [], 0.0), Settings(), {}).recount(
            list
        )

    def recount(self, blocks: Callable[[], Iterable[Block | InvertedBlock]]) -> "Model":
        """The same choices with the statistics of `blocks()`, which is called up to three times."""
        names = self.analysis.dimensions
        summary, weights = recount(
            blocks,
            frequency=self.frequency,
            dimensions=len(names),
            paired=[number for number, name in enumerate(names) if name in ("phrase", "pair")],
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

    def choices(self) -> dict[str, Any]:
        """The part of that meta which was chosen when the index was created."""
        parts = {name: dict(part.meta) for name, part in self.parts.items() if name == VECTORS}
        return {"analysis": asdict(self.analysis), "tf": self.tf, "parts": parts}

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

    def weights_for(self, job: Job) -> Array:
        """A job's weight for each of `weights.terms`, then for every other term."""
        return self.weights.taught if job.is_taught else self.weights.idf

    def weights_of(self, keys: Keys, job: Job) -> Array:
        weights: Array = self.weights_for(job)[self.weights.terms.find(keys)]
        return weights

    @cached_property
    def dense_dimensions(self) -> Mapping[str, str]:
        """Each dense dimension, and the sparse one whose length it takes."""
        return self.parts[VECTORS].meta["dimensions"] if VECTORS in self.parts else {}

    @cached_property
    def dimensions(self) -> tuple[str, ...]:
        """The sparse dimensions, then the dense ones."""
        return (*self.analysis.dimensions, *self.dense_dimensions)

    @property
    def encodes_texts(self) -> bool:
        """Whether a document's vector follows from its text alone, whatever the statistics."""
        return MEANING in self.dense_dimensions

    @property
    def finds_by_vectors(self) -> bool:
        """Whether vectors find documents, and do not only re-score those that the words found."""
        return VECTORS in self.parts and bool(self.parts[VECTORS].meta["finds"])

    @cached_property
    def encoder(self) -> Encoder:
        part = self.parts[VECTORS]
        return encoder_of(part.meta, part.arrays, self.analyzer)

    def embed(
        self, counts: Counts, frequencies: Array | None = None, *, is_query: bool = False
    ) -> Array:
        """float32 [dense dimension, row, width], each of length 1 or 0. It needs vectors."""

        def weights() -> Array:
            values = self.frequency.curve(counts.counts) if frequencies is None else frequencies
            weighted: Array = values * self.weights_of(counts.keys, JOBS["similar"])
            return weighted.astype(np.float32)

        return self.encoder.encode(counts, weights, is_query=is_query)

    def norms(self, rows: TermMatrix | InvertedBlock) -> Array:
        """float32 [Norm, sparse dimension, row]."""
        weights, dimensions = self.weights, len(self.analysis.dimensions)
        given = Block(rows, [()] * len(rows)) if isinstance(rows, TermMatrix) else rows
        parts = [np.empty((len(Norm), dimensions, 0), np.float32)]
        for block in inverted([given], self.frequency.word_dimensions):
            found = weights.terms.find(block.lists.keys)
            idf, taught = weights.idf[found], weights.taught[found]
            parts.append(sparse_norms(block, self.frequency, dimensions, idf, taught))
        return np.concatenate(parts, axis=2)

    @property
    def power(self) -> float:
        """A neighbour votes with its similarity to this power."""
        power = self.settings.power
        return starting_power(self.summary.has_short_texts) if power is None else power

    def alpha(self, job: str) -> dict[str, float]:
        own, names = self.settings.alpha.get(job, {}), self._alpha_names(JOBS[job])
        job = SHORT_CLASSIFY if JOBS[job].is_taught and self.summary.has_short_texts else job
        job = ENCODED_SEARCH if job == "search" and self.finds_by_vectors else job
        alpha = {name: own.get(name, starting_alpha(name, job)) for name in names}
        if self.outgrows_vectors(self.summary.documents):
            alpha |= dict.fromkeys(self.dense_dimensions, 0.0)
        return alpha

    def _alpha_names(self, job: Job) -> tuple[str, ...]:
        return (*self.dimensions, COVERAGE) if job.is_saturated else self.dimensions

    def outgrows_vectors(self, documents: int) -> bool:
        """Whether so many documents need corpus vectors learned anew. The old ones would harm."""
        return VECTORS in self.parts and is_outgrown(self.parts[VECTORS].meta, documents)

    def scoring(self, job: str, alpha: Alpha | None = None, measure: str = "cosine") -> Scoring:
        """The same options give the same object, so that a store can keep what it implies."""
        if alpha is None and measure == "cosine":
            return self._default_scorings[job]
        scoring = self._resolve(job, alpha, measure)
        if len(self._scorings) > _KEPT_SCORINGS:
            self._scorings.clear()
        return self._scorings.setdefault(
            (job, measure, scoring.alpha, scoring.dense_alpha, scoring.coverage_alpha), scoring
        )

    @cached_property
    def _scorings(self) -> dict[tuple[Any, ...], Scoring]:
        return {}

    @cached_property
    def _default_scorings(self) -> dict[str, Scoring]:
        return {job: replace(self._resolve(job, None, "cosine"), is_default=True) for job in JOBS}

    def _resolve(self, name: str, alpha: Alpha | None, measure: str) -> Scoring:
        if measure not in MEASURES:
            raise InputError(f"Unknown measure {measure!r}; choose one of {', '.join(MEASURES)}.")
        job, names, settings = JOBS[name], self.analysis.dimensions, self.settings
        sizes = dict(zip(names, self.summary.vocabulary, strict=True))
        resolved = resolve_alpha(
            self.alpha(name) if alpha is None else alpha,
            self._alpha_names(job),
            {group: sizes[group] for group in self.analysis.groups},
        )
        sparse, dense, coverage = np.split(resolved, [len(names), len(self.dimensions)])
        if not (sparse.any() or dense.any()):
            raise InputError(f"{COVERAGE} finds nothing alone; give word a weight in alpha too.")
        finds = not dense.any() or self.finds_by_vectors
        if measure == "cityblock" and dense.any() and alpha is not None:
            raise InputError("City-block distance takes sparse dimensions only; mend alpha.")
        if alpha is None and (measure == "cityblock" or (measure in DISTANCES and not finds)):
            dense[:] = 0
        saturation = Saturation(settings.slope, self.summary.mean_length)
        return Scoring(
            job=job,
            measure="dot" if job.is_saturated else measure,
            alpha=tuple(sparse.tolist()),
            dense_alpha=tuple(dense.tolist()),
            coverage_alpha=float(coverage.sum()),
            sources=tuple(map(names.index, self.dense_dimensions.values())),
            saturation=saturation if job.is_saturated else None,
            window=0 if finds or measure in DISTANCES or not sparse.any() else WINDOW,
            max_terms=settings.max_terms if job.is_taught else 0,
        )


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

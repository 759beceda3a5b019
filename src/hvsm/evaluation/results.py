"""What an evaluation found. Scores run from 0 to 1, and `dataclasses.asdict` gives JSON values."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Score:
    """One metric of the index and of the baseline; `low` to `high` is the difference's 95% CI."""

    name: str
    value: float
    baseline: float
    difference: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "no clear difference"


@dataclass(frozen=True, slots=True)
class LabelScores:
    label: str
    documents: int
    precision: float
    recall: float
    f1: float
    baseline_f1: float


@dataclass(frozen=True, slots=True)
class Confusion:
    """How often `given` stood where `expected` should have. None is no label."""

    expected: str | None
    given: str | None
    count: int


@dataclass(frozen=True, slots=True)
class Coverage:
    """Answering only from `min_confidence` up covers this share, at this accuracy."""

    min_confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True, slots=True)
class CalibrationBin:
    confidence: float
    accuracy: float
    documents: int


@dataclass(frozen=True, slots=True)
class Neighbor:
    """`is_right` says that it has an expected label, or is judged relevant."""

    id: str
    score: float
    labels: list[str]
    is_right: bool
    excerpt: str


@dataclass(frozen=True, slots=True)
class Mistake:
    id: str
    excerpt: str
    expected: list[str]
    given: list[str]
    confidence: float
    neighbors: list[Neighbor]


@dataclass(frozen=True, slots=True)
class QueryScores:
    """One judged query. `hits` are filled in for the worst queries only."""

    id: str
    excerpt: str
    relevant: int
    ndcg: float
    baseline_ndcg: float
    hits: list[Neighbor]


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation:
    """`task` is "classification" or "retrieval", and says which of the lists are filled.

    `scores` has accuracy, micro_f1 and macro_f1, or ndcg, map and recall. `size` queries were
    scored, of which `unanswered` got no label or no hit. `notes` tell what else bears on them.
    `labels` and `queries` list the worst first.
    """

    task: str
    procedure: str
    baseline_name: str
    baseline: str
    size: int
    unanswered: int
    scores: dict[str, Score]
    alpha: dict[str, float]
    notes: list[str]

    multi_label: bool = False
    labels: list[LabelScores] = field(default_factory=list)
    confusion: list[Confusion] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    calibration: list[CalibrationBin] = field(default_factory=list)
    calibration_error: float | None = None
    mistakes: list[Mistake] = field(default_factory=list)

    queries: list[QueryScores] = field(default_factory=list)

    def __repr__(self) -> str:
        scores = ", ".join(f"{key}={score.value:.4f}" for key, score in self.scores.items())
        return f"Evaluation({self.task}, size={self.size}, {scores})"

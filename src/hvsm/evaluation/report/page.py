"""Fills the templates. Jinja escapes every value, and the page may load and run nothing."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hvsm.errors import StorageError
from hvsm.evaluation.excerpts import WORST
from hvsm.evaluation.results import Evaluation

MATRIX_LABELS = 100
SCATTER_QUERIES = 2_000


@dataclass(frozen=True, slots=True)
class _Matrix:
    """`cells` are row, column, count and the count's share of its row."""

    names: list[str]
    cells: list[tuple[int, int, int, float]]


def write_report(evaluation: Evaluation, path: Path) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "shorten": lambda text, width: text if len(text) <= width else text[: width - 1] + "…",
    }
    stride = math.ceil(len(evaluation.queries) / SCATTER_QUERIES) or 1
    page = templates.get_template(f"{evaluation.task}.html").render(
        evaluation=evaluation,
        matrix=_matrix(evaluation),
        confusions=[pair for pair in evaluation.confusion if pair.expected != pair.given][:10],
        plotted_queries=evaluation.queries[::stride],
        wins=sum(query.ndcg > query.baseline_ndcg for query in evaluation.queries),
        losses=sum(query.ndcg < query.baseline_ndcg for query in evaluation.queries),
        worst_queries=[query for query in evaluation.queries[:WORST] if query.ndcg < 1],
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise StorageError(
            f"Cannot write the report {path}: {error.strerror}; choose another place."
        ) from None


def _matrix(evaluation: Evaluation) -> _Matrix:
    """The commonest labels. Few go by name, which keeps kindred labels side by side."""
    commonest = sorted(evaluation.labels, key=lambda scores: (-scores.documents, scores.label))
    names = [scores.label for scores in commonest[:MATRIX_LABELS]]
    if len(names) <= 30:
        names.sort()
    places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
    rest = len(names)
    if len(evaluation.labels) > MATRIX_LABELS:
        names.append(f"({len(evaluation.labels) - MATRIX_LABELS:,} rarer labels)")
    if any(None in (cell.expected, cell.given) for cell in evaluation.confusion):
        places[None] = len(names)
        names.append("(no label)")
    cells, rows = Counter[tuple[int, int]](), Counter[int]()
    for cell in evaluation.confusion:
        row, column = places.get(cell.expected, rest), places.get(cell.given, rest)
        # Between two rarer labels, right and wrong would share one cell.
        if (cell.expected in places or cell.given in places) or cell.expected == cell.given:
            cells[row, column] += cell.count
        rows[row] += cell.count
    return _Matrix(names, [(*at, count, count / rows[at[0]]) for at, count in cells.items()])

"""What CSV files and spreadsheets share: finding the header, and pairing cells with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from hvsm.corpus.columns import Columns, no_such_column
from hvsm.corpus.options import ReadOptions, Record
from hvsm.errors import InputError

ABOVE_HEADER = "stands above the header"
HEADER_SEARCH_ROWS = 30
SURE_HEADER_SCORE = 3  # A body and one more known column.

Row = tuple[str, Sequence[Any]]
"""Where a row was read, and its cells."""


class Repeated(list[Any]):
    """The filled cells of columns that share a name, which is how Jira writes a list."""


def _names(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() if cell is not None else "" for cell in cells]


def header_position(top: Sequence[Sequence[Any]], columns: Columns) -> int | None:
    """Which of the first rows is the header; None if none names a text column.

    A header below a title follows an empty row or is wider than all above it. That keeps a row of
    data that happens to hold the word "review" from being taken for one.
    """
    rows = [[name for name in _names(cells) if name] for cells in top]
    found, found_is_weak = None, True
    widest, after_gap = 0, True
    for position, names in enumerate(rows):
        score = columns.header_score(names) if after_gap or len(names) > widest else 0
        if score >= SURE_HEADER_SCORE and (after_gap or found_is_weak):
            return position
        if score and (found is None or (found_is_weak and score > 1)):
            # "Title,Sales" and a lone "Summary" may well be lines above the real header.
            stands_alone = len(names) == 1 and rows[position + 1 : position + 2] == [[]]
            found, found_is_weak = position, score == 1 or stands_alone
        widest, after_gap = max(widest, len(names)), not names
    return found


def find_header(place: str, top: Sequence[Row], options: ReadOptions) -> int | None:
    """The header's position, after reporting the rows above it. None for an empty table."""
    filled = [names for _, cells in top if any(names := _names(cells))]
    if not filled:
        return None
    position = header_position([cells for _, cells in top], options.columns)
    if position is None:
        likeliest = max(filled[:5], key=len)
        raise options.columns.no_text(place, filter(None, likeliest))
    for origin, cells in top[:position]:
        if any(_names(cells)):
            options.skip("row", origin, ABOVE_HEADER)
    return position


def table_records(header: Row, rows: Iterable[Row], options: ReadOptions) -> Iterator[Record]:
    """Pairs cells with the header's names. Empty cells are None."""
    written = _names(header[1])
    while not written[-1]:
        written.pop()
    names = [name or f"column {number}" for number, name in enumerate(written, 1)]
    repeated = {name: count for name, count in Counter(names).items() if count > 1}
    if (id_ := options.columns.layout(names).id) in repeated:
        raise InputError(f"{header[0]}: {repeated[id_]} columns are named {id_!r:.80}; keep one.")
    for wanted in options.columns.absent(names):
        raise no_such_column(header[0], wanted, names)

    # Queries without ids are known by their position, so an empty row among them must count.
    keeps_gaps = options.columns.for_queries and options.columns.layout(names).id is None
    gap, gap_origin = 0, ""
    for origin, cells in rows:
        values = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in cells]
        if values.count(None) == len(values):
            gap, gap_origin = gap + keeps_gaps, origin
            continue
        if gap:
            yield from repeat((gap_origin, dict.fromkeys(names)), gap)
            gap = 0
        if len(values) < len(names) or any(value is not None for value in values[len(names) :]):
            options.bad_row(
                origin,
                f"the row has {len(values)} cells and the header {len(names)}; a cell that holds "
                "a separator or a line break needs double quotes around it",
            )
        elif repeated:
            yield origin, _gathered(names, values, repeated)
        else:
            yield origin, dict(zip(names, values, strict=False))


def _gathered(names: list[str], values: list[Any], repeated: dict[str, int]) -> dict[str, Any]:
    row: dict[str, Any] = {name: Repeated() if name in repeated else None for name in names}
    for name, value in zip(names, values, strict=False):
        if name not in repeated:
            row[name] = value
        elif value is not None:
            row[name].append(value)
    return {name: None if value == [] else value for name, value in row.items()}

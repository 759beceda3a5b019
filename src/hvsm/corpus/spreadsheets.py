"""Rows from Excel workbooks."""

import datetime
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

from hvsm.corpus.columns import NoTextColumnError
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.streams import Stream
from hvsm.corpus.tables import HEADER_SEARCH_ROWS, Row, find_header, table_records
from hvsm.errors import InputError

_EXCEL_ROWS = 1 << 20


def xlsx_rows(stream: Stream, options: ReadOptions) -> Iterator[Record]:
    """Reads every visible sheet that has a text column."""
    from openpyxl import load_workbook

    passed: list[tuple[str, NoTextColumnError]] = []
    found = False
    with (
        stream.parsed_as("an Excel workbook") as file,
        closing(load_workbook(file, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            place = f"{stream.name}, sheet {sheet.title!r}"
            if sheet.sheet_state != "visible":
                options.skip("part", place, "the sheet is hidden")
                continue
            rows = _rows(place, sheet)
            top = list(islice(rows, HEADER_SEARCH_ROWS))
            try:
                position = find_header(place, top, options)
                if position is None and any(cells for _, cells in rows):
                    raise options.columns.no_text(place, ())
            except NoTextColumnError as error:
                passed.append((place, error))
                continue
            if position is not None:
                found = True
                width = len(top[position][1])
                below = chain(top[position + 1 :], rows)
                padded = ((at, [*cells, *[None] * (width - len(cells))]) for at, cells in below)
                yield from table_records(top[position], padded, options)
    if passed and not found:
        raise passed[0][1]
    for place, _ in passed:
        options.skip("part", place, "the sheet has no text column")


def _rows(place: str, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some writers state too small a size, which would cut the table.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > _EXCEL_ROWS:
            raise InputError(f"{place}: has more rows than Excel allows; save it as CSV.")
        values = [_shown(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        yield f"{place}, row {number}", values


def _shown(cell: Any) -> Any:
    """A cell's value as Excel shows it: 7 under the format 000 is 007, and a day has no hour."""
    value = cell.value
    if isinstance(value, str):
        return value.replace(
            "_x000D_", ""
        )  # How Excel writes the first half of a Windows line end.
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if type(value) is int and cell.number_format.startswith("00"):
        digits = cell.number_format
        return value if digits.strip("0") else str(value).zfill(len(digits))
    return value

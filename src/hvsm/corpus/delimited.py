"""Rows from CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, too_long
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.streams import Stream
from hvsm.corpus.tables import HEADER_SEARCH_ROWS, Row, find_header, table_records
from hvsm.document import MAX_TEXT_CHARACTERS
from hvsm.errors import InputError

_SNIFFED_CHARACTERS = 2000
_LONGEST_HEADER = 100_000
_RARELY_QUOTED = "\t|"
_NO_DELIMITER = "\uffff"  # For a single column, whose commas are text. It is a noncharacter.


def split_header(line: str) -> tuple[str, list[str]]:
    """The delimiter and the cells of a line that may be a header.

    The header alone decides the delimiter: the prose below it is full of commas.
    """
    from clevercsv import Detector

    # The detector refuses NUL and undecodable bytes.
    sample = re.sub("[\0\n\ud800-\udfff]", "", line[:_SNIFFED_CHARACTERS])
    dialect = Detector().detect(sample, delimiters=list(",;\t|")) if sample.strip() else None
    delimiter = (dialect and dialect.delimiter) or _NO_DELIMITER
    cells = csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True)
    return delimiter, next(cells, [])


def delimited_rows(stream: Stream, options: ReadOptions) -> Iterator[Record]:
    # The csv module has only this process-wide setting; it is raised on use and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    lines = stream.lines()
    top = _top(lines)
    splits = [split_header(line) for line in top]
    rows = [(f"{stream.name}, line {n}", cells) for n, (_, cells) in enumerate(splits, 1)]
    position = find_header(stream.name, rows, options)
    if position is None:
        if not all(line.isspace() for line in lines):
            raise options.columns.no_text(stream.name, ())
        return
    below = chain(top[position:], lines)
    delimiter, names = splits[position]
    body = _rows(stream, below, position, delimiter, len(names), options)
    # The header is read again because a name may span lines. It is no row to be passed over.
    header = next(body, ("", ()))
    if header[0] != rows[position][0] or not any(cell.strip() for cell in header[1]):
        raise InputError(f"{rows[position][0]}: the header is broken; check its quotes.")
    yield from table_records(header, body, options)


def _top(lines: Iterator[str]) -> list[str]:
    """The lines that may hold the header."""
    top = []
    for line in islice(lines, HEADER_SEARCH_ROWS):
        top.append(line)
        if len(line) > _LONGEST_HEADER:
            break
    return top


def _rows(
    stream: Stream,
    lines: Iterator[str],
    number: int,
    delimiter: str,
    width: int,
    options: ReadOptions,
) -> Iterator[Row]:
    """Splits the lines that follow line `number`."""
    taken: list[str] = []  # The lines of the row being read.

    def recorded() -> Iterator[str]:
        size = 0
        for line in lines:
            size = len(line) + (size if taken else 0)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(f"{stream.name}, line {number + 1}")
            taken.append(line)
            yield line

    reader = csv.reader(recorded(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        origin = f"{stream.name}, line {number + 1}"
        try:
            cells = next(reader, None)
            if cells is None:
                return
            is_odd = len(taken) > 1 or len(cells) < width
            if is_odd and delimiter in _RARELY_QUOTED and _are_rows(taken, delimiter, width):
                yield from _unquoted_rows(stream, taken, number, delimiter, options)
                number += len(taken)
                taken.clear()
                continue
            problem = stream.decoding_problem("".join(taken))
        except csv.Error as error:
            is_too_long = "field limit" in str(error)
            if is_too_long and (len(taken) == 1 or delimiter != "\t"):
                problem = f"a cell has more than {MAX_TEXT_CHARACTERS:,} characters; split it"
            elif delimiter == "\t" or (delimiter == "|" and _are_rows(taken, delimiter, width)):
                # Much TSV is written with no quoting at all, and this row shows that the file is.
                yield from _unquoted_rows(stream, chain(taken, lines), number, delimiter, options)
                return
            else:
                problem = (
                    f"a quoted cell is not closed properly by line {number + len(taken)}; write a "
                    'quote inside a cell as ""'
                )
            cells = []
        if problem:
            options.bad_row(origin, problem)
        else:
            yield origin, cells
        number += len(taken)
        taken.clear()


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether each line is a whole row, so that quotes which seemed to join cells are text."""
    counts = {line.count(delimiter) for line in lines if not line.isspace()}
    return width > 1 and counts == {width - 1}


def _unquoted_rows(
    stream: Stream, lines: Iterable[str], lines_before: int, delimiter: str, options: ReadOptions
) -> Iterator[Row]:
    for number, line in enumerate(lines, lines_before + 1):
        origin = f"{stream.name}, line {number}"
        if problem := stream.decoding_problem(line):
            options.bad_row(origin, problem)
        else:
            yield origin, line.split(delimiter)

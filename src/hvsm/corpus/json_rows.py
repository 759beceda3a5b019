"""Rows from JSON Lines and JSON."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any, Self

import orjson

from hvsm.corpus.columns import Columns
from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, TOO_DEEP, too_long
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.streams import Stream
from hvsm.errors import InputError

_WRAPPERS = ("data", "documents", "docs", "rows", "records", "items", "results", "queries")
_CHUNK_CHARACTERS = 1 << 20
_SPACE = re.compile(r"[ \t\n]*")


class _WrittenFloat(float):
    """Remembers its digits, so that the id 1.10 does not become 1.1."""

    __slots__ = ("digits",)
    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number

    def __str__(self) -> str:
        return self.digits


def _integer(digits: str) -> int | float:
    number = int(digits)
    return number if -(2**63) <= number < 2**64 else _WrittenFloat(digits)


# Slower than orjson, but keeps digits, and takes the NaN that Python and pandas write.
_EXACT = json.JSONDecoder(parse_float=_WrittenFloat, parse_int=_integer)


def jsonl_rows(stream: Stream, options: ReadOptions) -> Iterator[Record]:
    if stream.preview().lstrip().startswith("["):
        yield from json_rows(stream, options)
        return
    for number, line in enumerate(stream.lines(), 1):
        if line.isspace():
            continue
        origin = f"{stream.name}, line {number}"
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError:
            row = None
        if type(row) is dict and not _may_have_lost_digits(row, options.columns):
            yield origin, row
            continue
        try:
            row = _EXACT.decode(line)
        except (ValueError, RecursionError) as error:
            options.bad_row(origin, stream.decoding_problem(line) or _syntax_problem(error))
        else:
            yield from _checked(origin, row, line, stream, options)


def _may_have_lost_digits(row: dict[str, Any], columns: Columns) -> bool:
    layout = columns.layout(row)
    for name in (layout.id, layout.label):
        value = row[name] if name else None
        if type(value) is float or (type(value) is list and float in map(type, value)):
            return True
    return "." in (columns.id or "") or "." in (columns.label or "")


def _syntax_problem(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    if isinstance(error, json.JSONDecodeError):
        found = error.doc[error.pos : error.pos + 20].strip()
        where = repr(found) if found else "the end"
        return f"not valid JSON ({error.msg.removesuffix(' at')} at {where})"
    return "a number has too many digits; put it in quotes"


def _checked(
    origin: str, row: Any, raw: str, stream: Stream, options: ReadOptions
) -> Iterator[Record]:
    """The row, unless it is a bad one. A bare string is a row that has only a text."""
    if isinstance(row, str):
        row = {next(iter(options.columns.texts), "text"): row}
    if not isinstance(row, dict):
        problem: str | None = 'expected an object such as {"text": "..."}'
    else:
        problem = stream.decoding_problem(raw)
    if not problem and ("\\ud" in raw or "\\uD" in raw):
        try:
            json.dumps(row, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            problem = "a \\u escape is half of a surrogate pair, as when an emoji was cut in two"
        except RecursionError:
            problem = TOO_DEEP
    if problem:
        options.bad_row(origin, problem)
    else:
        yield origin, row


class _Cursor:
    """Takes JSON values from a stream one at a time, so that a long array is never held whole."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._buffer = ""
        self._at = 0
        self._line = 1

    @property
    def origin(self) -> str:
        return f"{self._stream.name}, line {self._line}"

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held > MAX_RECORD_CHARACTERS:
            raise too_long(self.origin)
        size = min(max(_CHUNK_CHARACTERS, held), MAX_RECORD_CHARACTERS + 1 - held)
        if more := self._stream.characters.read(size):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._move(space.end())
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def accept(self, character: str) -> bool:
        found = self.peek() == character
        self._at += found
        return found

    def value(self) -> tuple[Any, str]:
        """The next value, and its source text."""
        while True:
            try:
                value, end = _EXACT.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError) as error:
                if isinstance(error, json.JSONDecodeError):
                    near_end = error.pos > len(self._buffer) - 16
                    if (near_end or error.msg.startswith("Unterminated")) and self._read_more():
                        continue
                    self._move(error.pos)
                raise InputError(f"{self.origin}: {_syntax_problem(error)}; mend it.") from None
            raw = self._buffer[self._at : end]
            self._move(end)
            return value, raw


def json_rows(stream: Stream, options: ReadOptions) -> Iterator[Record]:
    """Reads an array of rows, an object that wraps one, or rows that follow one another."""
    cursor = _Cursor(stream)
    for position in count():
        if not cursor.peek():
            return
        if cursor.accept("["):
            number = 0
            while not cursor.accept("]"):
                number += 1
                origin = f"{cursor.origin}, item {number}"
                yield from _checked(origin, *cursor.value(), stream, options)
                if not cursor.accept(",") and cursor.peek() != "]":
                    raise InputError(
                        f"{cursor.origin}: not valid JSON (expected ',' or ']'); mend it."
                    )
            continue
        origin = cursor.origin
        value, raw = cursor.value()
        is_whole_file = position == 0 and not cursor.peek()
        if not is_whole_file or (rows := _wrapped_rows(value, options.columns)) is None:
            yield from _checked(origin, value, raw, stream, options)
            continue
        if problem := stream.decoding_problem(raw):
            raise InputError(f"{stream.name}: {problem}.")
        for number, row in enumerate(rows, 1):
            origin = f"{stream.name}, item {number}"
            yield from _checked(origin, row, json.dumps(row), stream, options)


def _wrapped_rows(value: Any, columns: Columns) -> list[Any] | None:
    """The rows of {"data": [...]}; None for an object that is itself a row."""
    if not isinstance(value, dict):
        return None
    has_text = bool(columns.layout(value).texts)

    def holds_rows(name: str, first: Any) -> bool:
        if isinstance(first, dict) and columns.layout(first).texts:
            return name in _WRAPPERS or not has_text
        return name in _WRAPPERS and not has_text

    lists = {name: item for name, item in value.items() if isinstance(item, list) and item}
    tables = [rows for name, rows in lists.items() if holds_rows(name, rows[0])]
    return tables[0] if len(tables) == 1 else None

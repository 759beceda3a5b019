"""Reads word2vec files, text or binary, and GloVe files; gzipped or not."""

import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np

from hvsm.arrays import Array
from hvsm.corpus.streams import Stream, open_stream
from hvsm.errors import InputError
from hvsm.vectors.vocabulary import MAX_WIDTH, quantised

_MAX_WORD_BYTES = 4096
_MAX_LINE_BYTES = 1 << 18
_CHUNK_ROWS = 4096
_HEADER = re.compile(rb"\s*(\d{1,12})[ \t]+(\d{1,12})[ \t\r]*\n")
_CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def read_vector_file(path: Path) -> tuple[list[str], Array]:
    """The words in the file's order, and their quantised vectors."""
    words, chunks = list[str](), list[Array]()
    with open_stream(path) as stream:
        head = stream.head.removeprefix(b"\xef\xbb\xbf")
        header = _HEADER.match(head)
        skipped = head[: header.end()] if header else b""
        stream.data.read(len(stream.head) - len(head) + len(skipped))
        first_row = head[len(skipped) :].lstrip().partition(b"\n")[0].split()
        width = int(header[2]) if header else len(first_row) - 1
        if not 2 <= width <= MAX_WIDTH:
            raise _unreadable(stream.name, f"a vector must have 2 to {MAX_WIDTH:,} numbers")
        if header and len(first_row) <= width and not _is_text(head):
            rows = _binary_rows(stream, width)
        else:
            rows = _text_rows(stream, width, skipped.count(b"\n") + 1)
        while chunk := list(islice(rows, _CHUNK_ROWS)):
            # word2vec cuts long words in mid-character; such a word matches no text anyway.
            words += [word.decode(errors="replace") for word, _ in chunk]
            vectors = np.stack([vector for _, vector in chunk])
            for row in np.flatnonzero(~np.isfinite(vectors).all(axis=1)):
                word = words[row - len(chunk)]
                raise _unreadable(stream.name, f"the vector of {word!r:.60} is not finite")
            chunks.append(quantised(vectors))
    if header and int(header[1]) != len(words):
        problem = f"its first line promises {int(header[1]):,} words, and it has {len(words):,}"
        raise _unreadable(str(path), problem)
    if not words:
        raise _unreadable(str(path), "it has no words")
    return words, np.concatenate(chunks)


def _is_text(head: bytes) -> bool:
    return not _CONTROL_BYTES.search(head) and "\ufffd" not in head.decode(errors="replace")[:-1]


def _text_rows(stream: Stream, width: int, first_line: int) -> Iterator[tuple[bytes, Array]]:
    for number in count(first_line):
        line = stream.data.readline(_MAX_LINE_BYTES)
        if not line:
            return
        if line.isspace():
            continue
        # Some GloVe entries hold spaces, so the numbers are counted from the right.
        word, *numbers = line.rsplit(None, width)
        try:
            vector = np.array(numbers, np.float64)
        except ValueError:
            vector = np.empty(0)
        has_spare_number = re.search(rb"\s-?\d+\.\d+(e-?\d+)?$", word)
        if len(vector) != width or has_spare_number or len(line) == _MAX_LINE_BYTES:
            raise _unreadable(
                f"{stream.name}, line {number}", f"expected a word and {width} numbers"
            )
        yield word.strip(), vector


def _binary_rows(stream: Stream, width: int) -> Iterator[tuple[bytes, Array]]:
    size, buffer, at = 4 * width, b"", 0
    for number in count(1):
        if len(buffer) - at <= _MAX_WORD_BYTES + size:
            buffer, at = buffer[at:] + stream.data.read(1 << 20), 0
        space = buffer.find(b" ", at, at + _MAX_WORD_BYTES)
        if space < 0 and not buffer[at:].strip():
            return
        if space < 0 or space + size >= len(buffer):
            raise _unreadable(f"{stream.name}, entry {number}", "it is cut short or damaged")
        yield buffer[at:space].strip(), np.frombuffer(buffer, "<f4", width, space + 1)
        at = space + 1 + size


def _unreadable(place: str, problem: str) -> InputError:
    return InputError(
        f"{place}: {problem}. Give a whole word2vec file (text or binary) or GloVe file."
    )

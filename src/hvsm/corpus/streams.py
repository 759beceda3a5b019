"""Opens a file or stdin, unpacks gzip, and turns bytes into lines."""

import gzip
import io
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from hvsm.corpus.decoding import Recoded
from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, check_compression, too_long
from hvsm.errors import HvsmError, InputError

_HEAD_BYTES = 1 << 20
_TRIAL_BYTES = 1 << 18


class _Metered(io.RawIOBase):
    """Counts the bytes read. Its reads are full ones, so that a pipe can be peeked like a file."""

    def __init__(self, stream: Any, name: str, packed: IO[bytes] | None = None) -> None:
        self._stream, self._name, self._packed = stream, name, packed
        self._count = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._count

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self._count += size
        if self._packed:
            check_compression(self._name, packed=self._packed.tell(), unpacked=self._count)
        return size


@dataclass
class Stream:
    """Unpacked bytes that can be read once, and a preview of them."""

    name: str
    data: io.BufferedReader
    head: bytes
    stated_encoding: str | None
    plain_file: Path | None

    @cached_property
    def _recoded(self) -> "io.BufferedReader[Recoded]":
        return io.BufferedReader(Recoded(self.data, self.name, self.stated_encoding), _HEAD_BYTES)

    def preview(self) -> str:
        """The start of the text, if none of it has been read."""
        return self._recoded.peek().decode("utf-8-sig", "replace")

    @cached_property
    def characters(self) -> io.TextIOWrapper:
        """The text, with line feeds for all line ends, and surrogates for undecodable bytes."""
        return io.TextIOWrapper(self._recoded, "utf-8-sig", "surrogateescape")

    def lines(self) -> Iterator[str]:
        number = 0
        read_line = self.characters.readline
        while line := read_line(MAX_RECORD_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_RECORD_CHARACTERS:
                raise too_long(f"{self.name}, line {number}")
            yield line

    def text(self) -> str:
        text = self.characters.read(MAX_RECORD_CHARACTERS + 1)
        if len(text) > MAX_RECORD_CHARACTERS:
            raise too_long(self.name)
        if problem := self.decoding_problem(text):
            raise InputError(f"{self.name}: {problem}.")
        return text

    def decoding_problem(self, text: str) -> str | None:
        try:
            if not text.isascii():
                text.encode()
        except UnicodeEncodeError as error:
            return (
                f"the byte 0x{ord(text[error.start]) & 0xFF:02X} is not valid "
                f"{self._recoded.raw.encoding}; if the whole file is in another encoding, name "
                "it with --encoding"
            )
        return None

    @contextmanager
    def parsed_as(self, kind: str) -> Iterator[IO[bytes]]:
        """A seekable file for a library to parse. What the library raises becomes an InputError."""
        with self.plain_file.open("rb") if self.plain_file else tempfile.TemporaryFile() as file:
            if not self.plain_file:
                shutil.copyfileobj(self.data, file)
            try:
                if self.head.startswith(b"PK"):
                    with zipfile.ZipFile(file) as archive:
                        unpacked = sum(member.file_size for member in archive.infolist())
                    check_compression(self.name, packed=file.seek(0, 2), unpacked=unpacked)
                file.seek(0)
                yield file
            except (HvsmError, Warning):
                raise
            except Exception as error:  # These parsers raise nearly any type on a damaged file.
                raise InputError(
                    f"{self.name}: cannot be read as {kind} ({error!s:.200}); it may be damaged "
                    "or locked by a password, so save it again."
                ) from error


def _gunzipped(packed: IO[bytes], name: str) -> io.BufferedReader:
    return io.BufferedReader(_Metered(gzip.GzipFile(fileobj=packed), name, packed), _HEAD_BYTES)


@contextmanager
def open_stream(path: Path | None, *, encoding: str | None = None) -> Iterator[Stream]:
    """Opens a file, or stdin for None. Failures to read it, now or later, become InputErrors."""
    name = str(path) if path else "stdin"
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            data: io.BufferedReader = io.BufferedReader(_Metered(file, name), _HEAD_BYTES)
            plain_file = path if path and path.is_file() else None
            if data.peek().startswith(b"\x1f\x8b"):
                # A trial run finds a bomb before millions of its tiny rows have been parsed.
                with suppress(EOFError, gzip.BadGzipFile):
                    trial = _gunzipped(io.BytesIO(data.peek()[:_TRIAL_BYTES]), name)
                    while trial.read(_HEAD_BYTES):
                        pass
                data, plain_file = _gunzipped(data, name), None
            yield Stream(name, data, data.peek(), encoding, plain_file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged ({error}); fetch it again.") from None
    except UnicodeError as error:
        raise InputError(f"{name}: {error}; name the file's encoding with --encoding.") from None
    except OSError as error:
        raise InputError(
            f"{name}: cannot be read ({error.strerror or error}); check the path and its rights."
        ) from None

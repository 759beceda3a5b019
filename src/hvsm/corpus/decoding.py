"""Bytes in any encoding, as a stream of UTF-8."""

import codecs
import io
import logging
import re
from typing import Any

_CHUNK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 14
_LEAD_BYTES = 200


class Recoded(io.RawIOBase):
    """Without an `encoding`, chardet names one when the first byte beyond ASCII arrives.

    Undecodable bytes pass through, so that the row that holds them can be named.
    """

    def __init__(self, data: io.BufferedReader, name: str, encoding: str | None) -> None:
        self._data, self._name, self.encoding = data, name, encoding
        self._decoder: codecs.IncrementalDecoder | None = None
        self._ready = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (size := self._ready.readinto(buffer)):
            chunk = self._data.read(_CHUNK_BYTES)
            self._ready = io.BytesIO(recoded := self._recode(chunk))
            if not (chunk or recoded):
                break
        return size

    def _recode(self, chunk: bytes) -> bytes:
        if not self.encoding and chunk.isascii():
            return chunk
        if not self._decoder:
            self.encoding = self.encoding or _detect(chunk + self._data.peek(), self._name)
            self._decoder = codecs.getincrementaldecoder(self.encoding)("surrogateescape")
        return self._decoder.decode(chunk, not chunk).encode(errors="surrogateescape")


def _detect(content: bytes, name: str) -> str:
    # A stray byte in UTF-8 must spoil only its row, and chardet would rule out UTF-8 for it.
    valid = content.decode(errors="ignore")
    beyond_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    if beyond_ascii >= len(content) - len(valid.encode()):
        return "utf-8"

    import chardet

    first = next(re.finditer(rb"[\x80-\xff]", content)).start()
    start = max(first - _LEAD_BYTES, 0) // 4 * 4  # A whole number of UTF-16 or UTF-32 units.
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(
        content[start:], max_bytes=_SAMPLE_BYTES, encoding_era=era, prefer_superset=True
    )
    encoding = found["encoding"] or "utf-8"
    if found["encoding"] and not encoding.lower().startswith("utf"):
        words = content[start : start + _SAMPLE_BYTES].decode(encoding, "ignore")
        shown = (word for word in re.findall(r'[^\s",;]{1,30}', words) if not word.isascii())
        logging.getLogger("hvsm").warning(
            "%s is not UTF-8, and was read as %s: %.80s. If that looks wrong, give --encoding.",
            name,
            encoding,
            ", ".join(dict.fromkeys(shown)),
        )
    return encoding

"""A segment's documents, compressed in blocks that are small enough to read one at a time."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import zstandard

from hvsm.arrays import Array, bounds_of
from hvsm.bundle import Bundle
from hvsm.compiled import on_all_cores

_BLOCK_BYTES = 4096
# Blocks share a dictionary, without which such small ones would hardly shrink.
_DICTIONARY_BYTES = 110_000
_SAMPLE_BYTES = 1_000_000
_BLOCKS_AT_ONCE = 256
_LEVEL = 1


def pack_records(name: str, records: Sequence[bytes]) -> dict[str, Array]:
    """The arrays that `Records` reads under that name."""
    bounds = bounds_of(list(map(len, records)))
    firsts = np.flatnonzero(np.diff(bounds[:-1] // _BLOCK_BYTES, prepend=-1))
    blocks = [b"".join(records[a:b]) for a, b in pairwise([*firsts.tolist(), len(records)])]
    dictionary = _dictionary(blocks, int(bounds[-1]))

    def compress(first: int) -> list[bytes]:
        compressor = zstandard.ZstdCompressor(_LEVEL, dictionary, write_dict_id=False)
        packed = compressor.multi_compress_to_buffer([*blocks[first : first + _BLOCKS_AT_ONCE]])
        return [packed[number].tobytes() for number in range(len(packed))]

    parts = on_all_cores(compress, range(0, len(blocks), _BLOCKS_AT_ONCE))
    packed = [block for part in parts for block in part]
    return {
        name: np.frombuffer(b"".join(packed), np.uint8),
        f"{name}/bounds": bounds.astype(np.uint32),
        f"{name}/firsts": firsts.astype(np.uint16),
        f"{name}/blocks": bounds_of(list(map(len, packed))).astype(np.uint32),
        f"{name}/dictionary": np.frombuffer(dictionary.as_bytes() if dictionary else b"", np.uint8),
    }


def _dictionary(blocks: list[bytes], size: int) -> zstandard.ZstdCompressionDict | None:
    sample = [block[: 2 * _BLOCK_BYTES] for block in blocks[:: -(-size // _SAMPLE_BYTES)]]
    if len(sample) < 100:
        return None
    room = min(_DICTIONARY_BYTES, size // 30)
    return zstandard.train_dictionary(room, sample, k=200, d=8, f=18, accel=4, level=_LEVEL)  # type: ignore[arg-type]


class Records:
    def __init__(self, bundle: Bundle, name: str) -> None:
        self._bundle, self._name = bundle, name
        self._idle: list[zstandard.ZstdDecompressor] = []  # One thread uses each at a time.
        self._last = -1, b""  # Rows are often read in order.

    @cached_property
    def _places(self) -> tuple[list[int], list[int], Array, Array]:
        """Each block's first row and its bounds in the file; each row's bounds and block."""
        firsts, bounds = self._bundle[f"{self._name}/firsts"], self._bundle[f"{self._name}/bounds"]
        blocks = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(bounds) - 1))
        return firsts.tolist(), self._bundle[f"{self._name}/blocks"].tolist(), bounds, blocks

    def get(self, row: int) -> bytes:
        firsts, spans, bounds, blocks = self._places
        block, last = blocks.item(row), self._last
        if block != last[0]:
            last = self._last = block, self._decompress(spans[block], spans[block + 1])
        start = bounds.item(firsts[block])
        return last[1][bounds.item(row) - start : bounds.item(row + 1) - start]

    def _decompress(self, start: int, stop: int) -> bytes:
        try:
            decompressor = self._idle.pop()
        except IndexError:
            content = self._bundle[f"{self._name}/dictionary"].tobytes()
            dictionary = zstandard.ZstdCompressionDict(content) if content else None
            decompressor = zstandard.ZstdDecompressor(dictionary)
        content = decompressor.decompress(self._bundle.part(self._name, start, stop).data)
        self._idle.append(decompressor)
        return content

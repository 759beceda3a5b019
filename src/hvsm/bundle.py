"""One immutable file of JSON and named arrays: memory-mapped, and checked as it is read.

    arrays, each aligned to 64 bytes | checksums, one per page of each array | JSON | trailer

The trailer holds the JSON's length and checksum, and the magic bytes. An array that is only ever
read whole may be compressed.
"""

import io
import mmap
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson
import zstandard
from xxhash import xxh3_64_intdigest

from hvsm.arrays import Array
from hvsm.compiled import on_all_cores
from hvsm.errors import DamagedIndexError

_MAGIC = b"HVSMPACK"
_TRAILER = struct.Struct("<QQ8s")
_ALIGNMENT = 64
_PAGE = 1 << 18


def _compress(array: Array) -> Array:
    """Like bytes of integers are put together first, since the high ones hardly change."""
    planes = _planes(array.dtype)
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).reshape(-1, planes).T
    return np.frombuffer(zstandard.compress(np.ascontiguousarray(content).ravel().data, 1), "B")


def _decompress(packed: Array, dtype: str, shape: list[int]) -> Array:
    planes = np.frombuffer(zstandard.decompress(packed.data), np.uint8)
    planes = planes.reshape(_planes(np.dtype(dtype)), -1)
    return np.stack(list(planes), axis=1).ravel().view(dtype).reshape(shape)


def _planes(dtype: np.dtype[Any]) -> int:
    return dtype.itemsize if dtype.kind in "iu" else 1


def _write(
    stream: BinaryIO,
    meta: Mapping[str, Any],
    arrays: Mapping[str, Array],
    compressed: Iterable[str],
) -> None:
    layout, checksums = {}, list[int]()
    packed = {name: (arrays[name].dtype.str, arrays[name].shape) for name in compressed}
    small = on_all_cores(_compress, [arrays[name] for name in packed])
    arrays = {**arrays, **dict(zip(packed, small, strict=True))}
    for name, array in arrays.items():
        stream.write(bytes(-stream.tell() % _ALIGNMENT))
        layout[name] = (array.dtype.str, array.shape, stream.tell(), len(checksums))
        content = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        for start in range(0, len(content), _PAGE):
            checksums.append(xxh3_64_intdigest(content[start : start + _PAGE]))
        stream.write(content)
    head = {"meta": meta, "arrays": layout, "checksums": (stream.tell(), len(checksums))}
    head["compressed"] = packed
    stream.write(np.array(checksums, "<u8").tobytes())
    encoded = orjson.dumps(head, option=orjson.OPT_SERIALIZE_NUMPY)
    stream.write(encoded + _TRAILER.pack(len(encoded), xxh3_64_intdigest(encoded), _MAGIC))


def write_bundle(
    path: Path, meta: Mapping[str, Any], arrays: Mapping[str, Array], compressed: Iterable[str] = ()
) -> None:
    """Write and flush to the disk. `compressed` names arrays."""
    with path.open("wb") as stream:
        _write(stream, meta, arrays, compressed)
        stream.flush()
        os.fsync(stream.fileno())


def bundle_bytes(
    meta: Mapping[str, Any], arrays: Mapping[str, Array], compressed: Iterable[str] = ()
) -> bytes:
    stream = io.BytesIO()
    _write(stream, meta, arrays, compressed)
    return stream.getvalue()


class Bundle(Mapping[str, Array]):
    """No byte is handed out before its page's checksum has been verified."""

    def __init__(self, content: mmap.mmap | bytearray, name: str) -> None:
        self._content, self._name, self.size = memoryview(content), name, len(content)
        if len(content) < _TRAILER.size:
            raise damaged(name)
        length, checksum, magic = _TRAILER.unpack(content[-_TRAILER.size :])
        encoded = self._content[-_TRAILER.size - length : -_TRAILER.size]
        if magic != _MAGIC or xxh3_64_intdigest(encoded) != checksum:
            raise damaged(name)
        head = orjson.loads(encoded)
        self.meta: dict[str, Any] = head["meta"]
        self._layout: dict[str, tuple[str, list[int], int, int]] = head["arrays"]
        self._compressed: dict[str, tuple[str, list[int]]] = head.get("compressed", {})
        offset, pages = head["checksums"]
        if offset + 8 * pages + length + _TRAILER.size != len(content):
            raise damaged(name)
        self._checksums = np.frombuffer(self._content, "<u8", pages, offset)
        self._verified_pages = bytearray(pages)
        self._verified: dict[str, Array] = {}
        self._views: dict[str, Array] = {}

    @classmethod
    def open(cls, path: Path) -> "Bundle":
        with path.open("rb") as stream:
            if not os.fstat(stream.fileno()).st_size:
                raise damaged(str(path))
            # A private mapping gives writable arrays, so Numba compiles each kernel only once.
            return cls(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY), str(path))

    def __getitem__(self, name: str) -> Array:
        array = self._verified.get(name)
        if array is None:
            array = self._view(name)
            self._verify(name, 0, array.nbytes)
            if name in self._compressed:
                array = _decompress(array, *self._compressed[name])
            # Of two threads, both get the first one's, whose address a kernel may be given.
            array = self._verified.setdefault(name, array)
        return array

    def __contains__(self, name: object) -> bool:
        return name in self._layout

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout)

    def __len__(self) -> int:
        return len(self._layout)

    def part(self, name: str, start: int, stop: int) -> Array:
        """`self[name][start:stop]` of an uncompressed array. Only its own pages are verified."""
        array = self._view(name)
        self._verify(name, start * array.strides[0], stop * array.strides[0])
        return array[start:stop]

    def verify(self) -> None:
        self._verified_pages = bytearray(len(self._verified_pages))
        for name in self:
            self._verify(name, 0, self._view(name).nbytes)

    def release(self) -> None:
        """Let the mapped pages leave this process's memory; reading them again maps them anew."""
        mapping = self._content.obj
        if isinstance(mapping, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            mapping.madvise(mmap.MADV_DONTNEED)

    def _view(self, name: str) -> Array:
        if name not in self._views:
            dtype, shape, offset, _ = self._layout[name]
            self._views[name] = np.ndarray(shape, dtype, self._content, offset)
        return self._views[name]

    def _verify(self, name: str, start: int, stop: int) -> None:
        _, _, offset, first_page = self._layout[name]
        end = offset + self._views[name].nbytes
        for page in range(start // _PAGE, -(-stop // _PAGE)):
            if not self._verified_pages[first_page + page]:
                at = offset + page * _PAGE
                content = self._content[at : min(at + _PAGE, end)]
                if xxh3_64_intdigest(content) != self._checksums[first_page + page]:
                    raise damaged(self._name)
                self._verified_pages[first_page + page] = True


def damaged(
    name: str,
    problem: str = "does not match its checksum",
    remedy: str = "Restore it from a backup, or run hvsm rebuild, which mends what it can",
) -> DamagedIndexError:
    return DamagedIndexError(f"The index is damaged: {name} {problem}. {remedy}.")

"""Sizes past which a source is refused. Each lies well above real use."""

from hvsm.document import MAX_TEXT_CHARACTERS
from hvsm.errors import InputError

MAX_RECORD_CHARACTERS = 2 * MAX_TEXT_CHARACTERS  # Leaves room for escapes and markup.
MAX_NESTING = 100
MAX_HTML_NESTING = 10_000  # Old pages leave tags open; parsing time grows with the depth.
MAX_COMPRESSION_RATIO = 250  # Text packs about 3 to 1, a bomb about 1,000 to 1.
_ALWAYS_UNPACKED_BYTES = 32 << 20

TOO_DEEP = f"values are nested more than {MAX_NESTING} levels deep; flatten them"


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: more than {MAX_RECORD_CHARACTERS:,} characters in one piece; split it into "
        "several documents, one a line or one a file."
    )


def check_compression(name: str, *, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name}: unpacks to more than {MAX_COMPRESSION_RATIO} times its size, as a "
            "decompression bomb does; if you trust it, save it as uncompressed text and read that."
        )

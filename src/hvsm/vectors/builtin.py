"""The built-in English vectors: WordLlama's table of word pieces, summed over a text.

The table and its tokenizer are read from the files of the `wordllama` package, which is never
imported: that takes longer than a whole search, and it sets up logging.
"""

import importlib.util
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import orjson
from xxhash import xxh3_64_hexdigest

from hvsm.arrays import Array
from hvsm.bundle import Bundle
from hvsm.errors import MissingDependencyError
from hvsm.space.terms import TermSet, code_points
from hvsm.vectors import pieces
from hvsm.vectors.cache import Arrays, Meta, cached

_CACHE_FORMAT = 2
_TOKENIZER = "tokenizers/l2_supercat_tokenizer_config.json"
_WEIGHTS = "weights/l2_supercat_256.safetensors"
_SPACE_MARK = "▁"
# Word processors put these in place of what was typed.
_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----")


class BuiltinVectors:
    """Threads may share one."""

    def __init__(self, tables: Bundle) -> None:
        self.width: int = tables.meta["width"]
        self.fingerprint: str = tables.meta["fingerprint"]
        merging = tables["pairs"], tables["buckets"], tables["merges"]
        self._tables = (tables["characters"], *merging, tables["table"])
        self._idle: list[tuple[Array, Array]] = []

    def embed(self, texts: Sequence[str], is_query: bool) -> Array:
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = pieces.scratch_space(len(self._tables[-1]))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        sums = pieces.sum_pieces(code_points("".join(texts)), lengths, *self._tables, *scratch)
        self._idle.append(scratch)
        return sums


@cache
def load() -> BuiltinVectors:
    package = importlib.util.find_spec("wordllama")
    folder = Path(package.origin).parent if package and package.origin else None
    if folder is None or not (folder / _WEIGHTS).is_file():
        raise MissingDependencyError(
            "The built-in vectors are missing; run pip install 'wordllama>=0.4,<0.5', or create "
            "the index with --vectors none."
        )
    files = folder / _TOKENIZER, folder / _WEIGHTS
    return BuiltinVectors(cached([_CACHE_FORMAT, str(folder)], files, lambda: _prepare(*files)))


def _prepare(tokenizer: Path, weights: Path) -> tuple[Meta, Arrays]:
    from safetensors.numpy import load_file

    table = load_file(weights)["embedding.weight"].astype(np.float32)
    # One scale serves all, since a vector's length is its piece's weight.
    table = np.rint(table * (127 / np.abs(table).max())).astype(np.int8)
    model = orjson.loads(tokenizer.read_bytes())["model"]
    ids = model["vocab"]
    rules = [(ids[a], ids[b], ids[a + b]) for a, b in (m.split(" ") for m in model["merges"])]
    left, right, merged = np.array(rules, np.uint64).T.copy()
    pairs, positions = TermSet.numbering(pieces.pair_key(left, right))
    merges = np.full(len(pairs) + 1, pieces.NO_MERGE, np.uint32)
    merges[positions] = np.arange(len(rules), dtype=np.uint64) << 16 | merged
    meta = {"width": table.shape[1], "fingerprint": xxh3_64_hexdigest(table.data)}
    arrays = {"pairs": pairs.keys, "buckets": pairs.buckets, "merges": merges, "table": table}
    return meta, arrays | {"characters": _characters(ids)}


def _characters(ids: Mapping[str, int]) -> Array:
    """Each code point's kind and pieces, in lower case and without accents."""
    rows = np.zeros((1 << 16, 1 + pieces.PIECES_PER_CHARACTER), np.uint16)
    for code in range(len(rows)):
        character = chr(code)
        plain = unicodedata.normalize("NFKD", character).lower().translate(_TYPED)
        kept = [c for c in plain if c in ids and unicodedata.category(c)[0] not in "CM"]
        if character.isspace() or character == _SPACE_MARK:
            rows[code, :2] = pieces.SPACE, ids[_SPACE_MARK]
        elif kept := kept[: pieces.PIECES_PER_CHARACTER]:
            kind = pieces.LETTER if kept[0].isalpha() else pieces.SIGN
            rows[code, : 1 + len(kept)] = kind, *map(ids.__getitem__, kept)
    return rows

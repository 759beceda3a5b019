"""The names of a stored document's fields. They are part of the index format."""

import re
import string
from urllib.parse import unquote

import numpy as np

from hvsm.arrays import Array, Keys
from hvsm.space.norms import Norm

ELASTICSEARCH, OPENSEARCH = "elasticsearch", "opensearch"

# In _source.
TEXT, LABELS, METADATA = "text", "labels", "metadata"
# Objects with a field for each dimension, job or metadata field.
TERMS, NORMS, SCALES, FACETS = "terms", "norms", "scales", "fields"
VECTORS, NEIGHBORS = "vectors", "knn"
# Doc values, which a hit yields without its _source being decompressed.
HEAD, COUNTS, TIE = "head", "counts", "tie"
UNLABELLED = "unlabelled"
# Postings are multiplied by this job's inverse norm. The scale UNSCALED undoes that, and each other
# job's scale exchanges it for its own.
POSTINGS_JOB, UNSCALED = "classify", "unscaled"

MAX_METADATA_FIELDS = 500

_DIGITS = np.array([ord(digit) for digit in string.ascii_letters + string.digits + "-_"], np.uint32)
_SHIFTS = np.arange(58, 0, -6, dtype=np.uint64).clip(6)


def features(keys: Keys) -> Array:
    """Ten safe characters for each term's stem, so that no user's text becomes a field name."""
    digits = _DIGITS[(keys[:, None] >> _SHIFTS) & np.uint64(63)]
    names: Array = digits.view(f"U{len(_SHIFTS)}").ravel()
    return names


def norm_name(norm: Norm) -> str:
    return norm.name.lower()


def escaped(field: str) -> str:
    """A metadata field's name without the dots and wildcards that a server would act on."""
    return re.sub(r"[^\w-]", lambda found: _percent(found[0]), field) or "%"


def unescaped(name: str) -> str:
    return "" if name == "%" else unquote(name)


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))

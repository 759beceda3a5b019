"""The names of a stored document's fields. They are part of the index format."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

ELASTICSEARCH, OPENSEARCH = "elasticsearch", "opensearch"

# An index that hvsm created has these in _source, and its metadata once more under FACETS.
TEXT, LABELS, METADATA, FACETS = "text", "labels", "metadata", "fields"
MAX_METADATA_FIELDS = 500

# All that hvsm derives from a document is in this object, under the names below and LABELS.
DERIVED = "hvsm"
TERMS = "terms"  # by sparse dimension: each term's coordinate for search
VECTORS, KNN = "vectors", "knn"  # by dense dimension: the bytes, and the server's own vector type
SCALES = "scales"  # what turns a sum of terms into an estimate of another job's score
NORMS = "norms"  # float32 [Norm, sparse dimension], for estimates under another α
DIGEST = "digest"  # a hash of all that these fields follow from
MARK = "mark"  # It orders equal scores, and tells which document a hit is without fetching it.
REVISION = "revision"  # which revision of the model made these fields; see Revision.stamp
NEW_WORDS = "new_words"  # those that the model's list of words did not have
COUNTS = "counts"  # only where the tagger is too slow to analyse the text again

# The scale that turns search's coordinates into about the term frequencies.
FREQUENCY = "frequency"

# A user's `query_string` also searches the derived fields, so none holds a plain word or a small
# number: labels and new words start with this prefix, and revisions are counted from this number.
KEYWORD_PREFIX, FIRST_REVISION = "hvsm:", 10**15

_LONGEST_FEATURE = 100


def path(*names: str) -> str:
    """The full name of a derived field."""
    return ".".join((DERIVED, *names))


def features(names: Iterable[str]) -> list[str]:
    """Terms' names as keys of a sparse field, which must be short and have no dots."""
    return [
        name if "." not in name and len(name) <= _LONGEST_FEATURE else _feature(name)
        for name in names
    ]


def escaped(field: str) -> str:
    """A metadata field's name without the dots and wildcards that a server would act on."""
    return re.sub(r"[^\w-]", lambda found: _percent(found[0]), field) or "%"


def unescaped(name: str) -> str:
    return "" if name == "%" else unquote(name)


def _feature(name: str) -> str:
    if len(name) > _LONGEST_FEATURE:
        name = f"{name[:_LONGEST_FEATURE]}~{xxh3_64_hexdigest(name.encode())}"
    return name.replace(".", "%2E")


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))

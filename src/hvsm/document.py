"""The unit that is indexed, found and labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from xxhash import xxh3_128_hexdigest

from hvsm.errors import InputError

MAX_TEXT_CHARACTERS = 50_000_000
MAX_ID_BYTES = 512  # The servers' limit; it holds for both stores so that an index can move.
# The key in a stored document's metadata that says where it was read, and which passage it is.
RESERVED = "_hvsm"


@dataclass(frozen=True, slots=True)
class Provenance:
    """The source that a document was read from: the full path of a file or folder, or a name.

    `is_file` says that the document is a whole file, whose path gave its id.
    """

    source: str
    is_file: bool = False


@dataclass(frozen=True, slots=True)
class Outline:
    """The offsets in a text at which its headings, and its numbered pages, begin."""

    headings: Sequence[tuple[int, str]] = ()
    pages: Sequence[tuple[int, int]] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """A text with an id, labels and JSON metadata. Without an id it gets a hash of its content.

    The readers of files fill in the rest. `origin` serves error messages ("news.csv, line 7"),
    `provenance` keeps a file from replacing another of the same name, and `outline` guides the
    cutting of passages.
    """

    text: str
    id: str = ""
    labels: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    origin: str = field(default="", compare=False, repr=False)
    provenance: Provenance | None = field(default=None, compare=False, repr=False)
    outline: Outline | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise self.error(f"the text must be a string, not {type(self.text).__name__}")
        if len(self.text) > MAX_TEXT_CHARACTERS:
            raise self.error(
                f"the text has {len(self.text):,} characters and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}; split it into several documents"
            )
        labels = (self.labels,) if isinstance(self.labels, str) else self.labels
        if not isinstance(labels, list | tuple) or not all(
            isinstance(label, str) and label for label in labels
        ):
            raise self.error(f"labels must be a list of non-empty strings, not {labels!r:.80}")
        object.__setattr__(self, "labels", tuple(dict.fromkeys(labels)))
        if type(self.metadata) is not dict:
            if not isinstance(self.metadata, Mapping | None):
                raise self.error(f"the metadata must be a mapping, not {self.metadata!r:.80}")
            object.__setattr__(self, "metadata", dict(self.metadata or {}))
        if not isinstance(self.id, str):
            raise self.error(f"the id must be a string, not {type(self.id).__name__}; use str(id)")
        if not self.id:
            object.__setattr__(self, "id", xxh3_128_hexdigest(self.to_bytes())[:24])
        elif len(self.id.encode(errors="replace")) > MAX_ID_BYTES:
            raise self.error(f"the id is longer than {MAX_ID_BYTES} bytes; use a shorter one")

    @property
    def place(self) -> str:
        """Where to look for this document, in words for a message."""
        return self.origin or f"document {self.id!r:.80}"

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}.")

    @property
    def bookkeeping(self) -> Mapping[str, Any]:
        """What hvsm noted on a stored document."""
        facts: Mapping[str, Any] = self.metadata.get(RESERVED, {})
        return facts

    def without_bookkeeping(self) -> "Document":
        """A stored document as its user knows it."""
        if RESERVED not in self.metadata:
            return self
        return self.with_metadata({k: v for k, v in self.metadata.items() if k != RESERVED})

    def with_metadata(self, metadata: Mapping[str, Any]) -> "Document":
        """Like `dataclasses.replace`, but quicker, since nothing is checked again."""
        copy, assign = object.__new__(Document), object.__setattr__
        for name in ("text", "id", "labels", "origin", "provenance", "outline"):
            assign(copy, name, getattr(self, name))
        assign(copy, "metadata", metadata)
        return copy

    def to_bytes(self) -> bytes:
        """The id, labels and metadata as one line of JSON, then the text."""
        try:
            head = orjson.dumps(
                (self.id, self.labels, self.metadata), option=orjson.OPT_SERIALIZE_NUMPY
            )
            return b"\n".join((head, self.text.encode()))
        except (TypeError, UnicodeEncodeError) as error:
            raise self.error(
                f"cannot be stored ({error}); use valid Unicode, and JSON values as metadata"
            ) from None

    @classmethod
    def from_bytes(cls, record: bytes) -> "Document":
        head, _, text = record.partition(b"\n")
        id_, labels, metadata = orjson.loads(head)
        return cls(id=id_, text=text.decode(), labels=labels, metadata=metadata)


def excerpt(text: str, width: int) -> str:
    """The opening of a text, on one line."""
    words = text.split(maxsplit=width)[:width]
    line = " ".join(word[: width + 1] for word in words)
    return line if len(line) <= width else line[:width] + "…"

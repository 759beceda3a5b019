"""Which fields of the owner's documents are the text and the labels."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hvsm.document import MAX_TEXT_CHARACTERS, Document
from hvsm.mappings.schema import Json


@dataclass(frozen=True, slots=True)
class Columns:
    """Paths into `_source`, such as `post.body`."""

    texts: tuple[str, ...]
    label: str | None

    @property
    def paths(self) -> list[str]:
        return [*self.texts, self.label] if self.label else list(self.texts)

    def document(self, hit: Json) -> Document:
        """Any hit is a document, since the index is not hvsm's to be strict with."""
        source = metadata = hit.get("_source", {})
        for path in self.paths:
            metadata = _without(metadata, path)
        text = "\n\n".join(part for path in self.texts for part in strings_at(source, path))
        labels = map(str.strip, strings_at(source, self.label)) if self.label else ()
        return Document(
            id=hit["_id"],
            text=text[:MAX_TEXT_CHARACTERS],
            labels=list(filter(None, labels)),
            metadata=metadata,
        )


def strings_at(source: Json, path: str) -> list[str]:
    return [
        # JSON can hold half of a surrogate pair, which is no text.
        value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
        for value in values_at(source, path)
        if value != ""
    ]


def values_at(value: Any, path: str) -> Iterator[Any]:
    """As the engines read a path: through lists, and through names that have dots of their own."""
    if isinstance(value, list):
        for member in value:
            yield from values_at(member, path)
    elif isinstance(value, dict):
        for name, member in value.items():
            if path == name or path.startswith(f"{name}."):
                yield from values_at(member, path[len(name) + 1 :])
    elif not path and value is not None:
        yield value


def _without(source: Json, path: str) -> Json:
    return {
        name: _without(value, path[len(name) + 1 :])
        if isinstance(value, dict) and path.startswith(f"{name}.")
        else value
        for name, value in source.items()
        if name != path
    }

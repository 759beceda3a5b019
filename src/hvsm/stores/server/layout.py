"""Where an index keeps the text, the labels and the metadata of its documents."""

from contextlib import suppress
from itertools import chain
from typing import Any, Protocol

import orjson

from hvsm.document import Document
from hvsm.facets import facets, label_facets
from hvsm.mappings import fields
from hvsm.mappings.filtering import facet_value, filter_clauses
from hvsm.mappings.renaming import renamed
from hvsm.mappings.schema import Json, metadata_fields
from hvsm.stores.protocol import Selection
from hvsm.stores.server.client import Client


class Layout(Protocol):
    """All else that ranking needs is in the derived fields, which are the same in any index."""

    @property
    def index(self) -> str:
        """What is searched."""

    @property
    def name(self) -> str:
        """What users search, which outlives `index`."""

    @property
    def source(self) -> Json:
        """The filter on `_source` that leaves what `document` needs."""

    def document(self, hit: Json) -> Document: ...

    def filters(self, selection: Selection) -> dict[str, list[Any]]:
        """The `filter` and `must_not` for its conditions and its query DSL."""

    def fields(self) -> set[str]: ...

    def mapping(self) -> Json: ...


class OwnLayout:
    """That of an index that hvsm created."""

    def __init__(self, client: Client, index: str) -> None:
        self._client, self.index, self.name = client, index, client.address.name
        self.source = {"includes": [fields.TEXT, fields.LABELS, fields.METADATA]}

    @staticmethod
    def source_of(document: Document) -> Json:
        kinds: Json = {}
        for field, kind, value in chain(facets(document.metadata), label_facets(document.labels)):
            values = kinds.setdefault(kind, {}).setdefault(fields.escaped(field), [])
            values.append(facet_value(kind, value))
        return {
            fields.TEXT: document.text,
            fields.LABELS: document.labels,
            # As a string it comes back exactly: servers reorder objects and drop empty ones.
            fields.METADATA: orjson.dumps(document.metadata, option=_NUMPY).decode(),
            fields.FACETS: kinds,
        }

    @staticmethod
    def document(hit: Json) -> Document:
        """It takes whatever the mapping lets another program write there."""
        source = hit.get("_source", {})
        text, labels = _strings(source.get(fields.TEXT)), _strings(source.get(fields.LABELS))
        metadata = written = source.get(fields.METADATA) or "{}"
        with suppress(orjson.JSONDecodeError):
            metadata = orjson.loads(written)
        if not isinstance(metadata, dict):
            metadata = {fields.METADATA: written}
        return Document(id=hit["_id"], text="\n".join(text), labels=labels, metadata=metadata)

    def filters(self, selection: Selection) -> dict[str, list[Any]]:
        raw = None if selection.raw is None else renamed(selection.raw, self.mapping())
        return filter_clauses(selection.conditions, raw)

    def fields(self) -> set[str]:
        return metadata_fields(self.mapping())

    def mapping(self) -> Json:
        (found,) = self._client.request("GET", f"/{self.index}/_mapping").values()
        mapping: Json = found["mappings"]
        return mapping


_NUMPY = orjson.OPT_SERIALIZE_NUMPY


def _strings(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [str(own) for own in values if own not in (None, "")]

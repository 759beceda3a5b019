"""Documents and filters in the owner's field names and types."""

import time
from typing import Any

from hvsm.document import Document
from hvsm.facets import KEYWORD, LABEL_FIELD
from hvsm.filters import Condition
from hvsm.mappings import fields
from hvsm.mappings.filtering import filter_clauses, typed_clause
from hvsm.mappings.renaming import check_names
from hvsm.mappings.schema import Json
from hvsm.stores.attached.columns import Columns
from hvsm.stores.attached.mapping import path_of
from hvsm.stores.protocol import Selection
from hvsm.stores.server.client import Client

_FRESH_SECONDS = 1.0  # for which the fields are not asked for again
_SHADOWED = f"{fields.METADATA}.{LABEL_FIELD}"
_OPEN_TYPES = ("flattened", "flat_object")  # These take any name below their own.


class AttachedLayout:
    def __init__(self, client: Client, columns: Columns) -> None:
        self._client, self._columns = client, columns
        self.name = client.address.name
        self.index = path_of(self.name)[1:]
        self.source = {"excludes": [fields.DERIVED]}
        self._known: tuple[float, dict[str, str]] | None = None

    def document(self, hit: Json) -> Document:
        return self._columns.document(hit)

    def filters(self, selection: Selection) -> dict[str, list[Any]]:
        if selection.raw is not None:
            types = self._types()
            open_ended = [name for name, kind in types.items() if kind in _OPEN_TYPES]
            check_names(selection.raw, set(types), open_ended)
        return filter_clauses(selection.conditions, selection.raw, clause_of=self._clause)

    def fields(self) -> set[str]:
        names = {
            name
            for name, kind in self._types().items()
            if kind not in ("object", "nested") and kind[0] != "_" and name != "_doc_count"
        }
        return names | {_SHADOWED} if LABEL_FIELD in names and self._shadows_label else names

    def mapping(self) -> Json:
        """Of several indexes, the last by name."""
        found = self._client.request("GET", f"/{self.index}/_mapping")
        mapping: Json = found[max(found)]["mappings"]
        return mapping

    @property
    def _shadows_label(self) -> bool:
        return self._columns.label not in (None, LABEL_FIELD)

    def _clause(self, condition: Condition) -> Json:
        types, name = self._types(), condition.field
        if name == LABEL_FIELD and self._columns.label:
            name = self._columns.label
            if types.get(name) != KEYWORD and not condition.is_range:
                return _on_derived_labels(condition)
        elif name == _SHADOWED and name not in types:
            name = LABEL_FIELD
        if name not in types:
            return {"match_none": {}}
        if types[name].endswith("text"):
            subfields = (own for own in types if own.rpartition(".")[0] == name)
            name = next((own for own in subfields if types[own] == KEYWORD), name)
        if types[name].endswith("text") and not condition.values:
            clause = _has_text(condition, name)
        else:
            clause = typed_clause(condition, name, types[name])
        while name := name.rpartition(".")[0]:
            if types.get(name) == "nested":
                clause = {"nested": {"path": name, "query": clause, "ignore_unmapped": True}}
        return clause

    def _types(self) -> dict[str, str]:
        """Each of the owner's fields, with its type or, where indexes differ, "one and other"."""
        known = self._known
        if known is None or time.monotonic() - known[0] > _FRESH_SECONDS:
            found = self._client.request("GET", f"/{self.index}/_field_caps?fields=*")["fields"]
            types = {
                name: " and ".join(kinds)
                for name, kinds in sorted(found.items())
                if name.partition(".")[0] != fields.DERIVED
            }
            known = self._known = time.monotonic(), types
        return known[1]


def _has_text(condition: Condition, field: str) -> Json:
    """For a condition without values, which asks whether the field holds any of some kinds."""
    is_asked = any(span.kind == KEYWORD for span in condition.spans)
    return {"exists": {"field": field}} if is_asked else {"match_none": {}}


def _on_derived_labels(condition: Condition) -> Json:
    """For a label column that is analysed, numeric or not mapped at all."""
    path = fields.path(fields.LABELS)
    if not condition.values:
        return _has_text(condition, path)
    return {"terms": {path: [fields.KEYWORD_PREFIX + value for value in condition.values]}}

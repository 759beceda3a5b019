"""Query DSL that names the user's metadata fields, as DSL on the facets that hold them.

A server takes an unknown field for an empty one, so under `must_not` it would exclude nothing.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from hvsm.errors import InputError
from hvsm.facets import KEYWORD, KINDS, LABEL_FIELD
from hvsm.filters import Condition, any_of, having, parse_condition, users_fields
from hvsm.mappings import fields
from hvsm.mappings.filtering import facet_clause
from hvsm.mappings.schema import Json, metadata_fields

_PATTERNS = ("prefix", "wildcard", "regexp", "fuzzy")
_EQUALITIES = ("term", "terms", "match", "match_phrase")
# These have the field as their key.
_KEYED = (
    *_EQUALITIES, *_PATTERNS, "range", "terms_set", "match_bool_prefix", "match_phrase_prefix",
    "intervals", "span_term",
)  # fmt: skip
_OPTIONS = ("boost", "_name")
_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_QUOTED = re.compile(r'\\.|"[^"]*"|[\[{][^\]}]*[\]}]')
_IN_QUERY_STRING = re.compile(r"_exists_:([\w.%*-]+)|(\w[\w.%*-]*)\s*:")


def renamed(query: Mapping[str, Any], mapping: Json) -> Json:
    """Raises InputError for a field that is neither in the mapping nor in the metadata."""
    users = {*metadata_fields(mapping), LABEL_FIELD}
    known = [fields.TEXT, fields.LABELS, *users_fields(users)]
    result: Json = _Names(set(_paths(mapping)) - {fields.METADATA}, users, known).rename(query)
    return result


def check_names(query: Mapping[str, Any], mapped: set[str], open_ended: Iterable[str]) -> None:
    """The same check where nothing is renamed. Any name below an `open_ended` field is taken."""
    known = sorted(name for name in mapped if not name.startswith("_"))
    _Names(mapped, set(), known, open_ended).rename(query)


class _Names:
    def __init__(
        self, mapped: set[str], users: set[str], known: list[str], open_ended: Iterable[str] = ()
    ) -> None:
        self._mapped = {"_id", "_index", "_routing", *mapped}
        self._users, self._known = users, known
        self._prefixes = tuple(f"{name}." for name in (fields.DERIVED, *open_ended))

    def rename(self, node: Any) -> Any:
        if isinstance(node, list | tuple):
            return [self.rename(own) for own in node]
        if not isinstance(node, Mapping):
            return node
        for kind, body in node.items():
            if len(node) == 1 and isinstance(body, Mapping) and (new := self._leaf(kind, body)):
                return new
        return {key: own if key == "script" else self.rename(own) for key, own in node.items()}

    def _leaf(self, kind: str, body: Mapping[str, Any]) -> Json | None:
        if kind in _KEYED:
            name = next((key for key in body if key not in _OPTIONS), None)
            if name is None or self._is_mapped(name):
                return {kind: body}
            return _on_facets(kind, self._users_field(name), body[name])
        if kind == "exists" and not self._is_mapped(field := str(body.get("field"))):
            return facet_clause(having(self._users_field(field), KINDS))
        for name in _named_within(kind, body):
            if not self._is_mapped(name):
                raise _needs_full_name(kind, self._users_field(name))
        return None

    def _is_mapped(self, name: str) -> bool:
        is_pattern = "*" in name and any(fnmatchcase(path, name) for path in self._mapped)
        return is_pattern or name in self._mapped or name.startswith(self._prefixes)

    def _users_field(self, name: str) -> str:
        bare = name.removesuffix(".keyword")
        for field in (name, bare, bare.removeprefix(f"{fields.METADATA}.")):
            if field in self._users:
                return field
        known = self._known
        raise InputError(
            f"The filter names the field {name!r:.80}, which no document has. The fields are: "
            f"{', '.join(known[:50])}{', ...' * (len(known) > 50)}."
        )


def _on_facets(kind: str, field: str, given: Any) -> Json:
    if kind in _PATTERNS:
        return {kind: {f"{fields.FACETS}.{KEYWORD}.{fields.escaped(field)}": given}}
    if kind == "range" and isinstance(given, Mapping) and given.keys() <= _OPERATORS.keys():
        bounds = {_OPERATORS[key]: value for key, value in given.items() if value is not None}
        if not any(re.search(r"^now|\|\|", str(value)) for value in bounds.values()):
            parsed = (parse_condition(f"field{sign}{value}") for sign, value in bounds.items())
            conditions = [Condition(field, own.spans) for own in parsed] or [having(field, KINDS)]
            return {"bool": {"filter": list(map(facet_clause, conditions))}}
    if kind in _EQUALITIES:
        if isinstance(given, Mapping) and given.keys() in ({"value"}, {"query"}):
            (given,) = given.values()
        if not isinstance(given, Mapping):
            return facet_clause(
                any_of(field, given if isinstance(given, list | tuple) else [given])
            )
    raise _needs_full_name(kind, field)


def _named_within(kind: str, body: Mapping[str, Any]) -> Iterator[str]:
    listed = body.get("fields") or body.get("default_field") or ()
    yield from (str(n).partition("^")[0] for n in ([listed] if isinstance(listed, str) else listed))
    if kind == "query_string":
        bare = _QUOTED.sub(" ", str(body.get("query")))
        yield from map("".join, _IN_QUERY_STRING.findall(bare))


def _needs_full_name(kind: str, field: str) -> InputError:
    return InputError(
        f"This {kind} query needs the full name of {field!r:.80} in the mapping: "
        f"{fields.FACETS}.KIND.{fields.escaped(field)}, where KIND is one of {', '.join(KINDS)}."
    )


def _paths(mapping: Json, prefix: str = "") -> Iterator[str]:
    for name, own in mapping.get("properties", {}).items():
        yield prefix + name
        yield from _paths(own, f"{prefix}{name}.")

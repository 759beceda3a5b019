"""The API's description in OpenAPI 3.1."""

from collections import defaultdict
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from hvsm.service.guard import OPEN_PATHS
from hvsm.service.operations import OPERATIONS
from hvsm.service.shapes import Failure


def description(*, needs_key: bool) -> dict[str, Any]:
    types = {Failure, *(o.shape for o in OPERATIONS), *(o.body for o in OPERATIONS if o.body)}
    schemas, shared = TypeAdapter.json_schemas(
        [(type_, "validation", TypeAdapter(type_)) for type_ in types],
        ref_template="#/components/schemas/{model}",
    )

    def content(type_: Any) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": schemas[type_, "validation"]}}}

    paths: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for operation in OPERATIONS:
        entry = paths[operation.path][operation.method.lower()] = {
            "operationId": operation.answer.__name__,
            "summary": operation.summary,
            "responses": {
                "200": {"description": "The answer.", **content(operation.shape)},
                "default": {"description": "What went wrong.", **content(Failure)},
            },
            "security": [{"key": []}] if needs_key and operation.path not in OPEN_PATHS else [],
        }
        if operation.body:
            entry["requestBody"] = {"required": True, **content(operation.body)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "hvsm", "version": version("hvsm")},
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }

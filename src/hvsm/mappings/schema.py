"""The mappings of a generation of documents."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from hvsm.mappings import fields
from hvsm.mappings.filtering import FACET_TYPES
from hvsm.space.norms import Norm

Json = dict[str, Any]

_KEPT = {"type": "text", "index": False}
_FLOAT = {"type": "float", "index": False}
_BYTES = {"type": "binary", "doc_values": True}
_LONGEST_TERM = 8191  # characters that are sure to fit Lucene's 32,766 bytes

SETTINGS = {
    # Every commit refreshes, and nothing else has to.
    "refresh_interval": "-1",
    "mapping.total_fields.limit": 1000 + len(FACET_TYPES) * fields.MAX_METADATA_FIELDS,
}


def document_mapping(
    engine: str,
    *,
    sparse: Sequence[str],
    dense: Sequence[str],
    weighted: Container[str],
    width: int,
    scales: Sequence[str],
) -> Json:
    """`sparse` and `dense` name the dimensions; those `weighted` have an α above 0 in the model."""
    is_elasticsearch = engine == fields.ELASTICSEARCH
    norms = _each([*sparse, *dense], _FLOAT)
    derived: Json = {
        fields.TERMS: _each(
            sparse, {"type": "sparse_vector" if is_elasticsearch else "rank_features"}
        ),
        fields.NORMS: _each(map(fields.norm_name, Norm), norms),
        fields.SCALES: _each(scales, _FLOAT),
        fields.FACETS: {"dynamic": True, **_each(FACET_TYPES, {"type": "object"})},
        fields.HEAD: _BYTES,
        fields.COUNTS: _BYTES,
        fields.TIE: {"type": "long", "index": False},
        fields.UNLABELLED: {"type": "boolean"},
    }
    if dense:
        derived[fields.VECTORS] = _each(dense, _BYTES)
    if dense and is_elasticsearch:
        graph = {"type": "dense_vector", "dims": width, "similarity": "dot_product"}
        # A graph is slow to build, and `knn` does without one by reading every vector.
        flat = graph | {"index_options": {"type": "flat"}}
        kinds = {name: graph if name in weighted else flat for name in dense}
        derived[fields.NEIGHBORS] = {"properties": kinds}
    return {
        "dynamic": "strict",
        "dynamic_templates": [
            {kind: {"path_match": f"{fields.FACETS}.{kind}.*", "mapping": mapping}}
            for kind, mapping in FACET_TYPES.items()
        ],
        "_source": {"excludes": list(derived)},
        "properties": {
            fields.TEXT: _KEPT,
            fields.METADATA: _KEPT,
            fields.LABELS: {"type": "keyword", "ignore_above": _LONGEST_TERM},
            **derived,
        },
    }


def metadata_fields(mapping: Mapping[str, Any]) -> set[str]:
    """The fields that documents have brought to a live mapping."""
    kinds = mapping["properties"][fields.FACETS]["properties"].values()
    return {fields.unescaped(name) for kind in kinds for name in kind.get("properties", ())}


def _each(names: Iterable[str], mapping: Mapping[str, Any]) -> Json:
    return {"properties": dict.fromkeys(names, mapping)}

"""The mappings of the derived fields, and of an index that hvsm creates."""

from collections.abc import Iterable, Mapping
from typing import Any

from hvsm.mappings import fields
from hvsm.mappings.filtering import FACET_TYPES
from hvsm.model import Model
from hvsm.model.model import VECTORS
from hvsm.space.scoring import JOBS

Json = dict[str, Any]

LONGEST_KEYWORD = 8191  # characters that are sure to fit Lucene's 32,766 bytes
KNN_SETTING = "knn"  # OpenSearch refuses it unless it has the k-NN plugin.
ESTIMATED_JOBS = [name for name, job in JOBS.items() if not job.is_saturated]

_BYTES = {"type": "binary", "doc_values": True}
_KEYWORD = {"type": "keyword", "ignore_above": LONGEST_KEYWORD}


def index_settings(model: Model, engine: str) -> Json:
    """Those of a new generation. A server may refuse any of them."""
    settings: Json = {
        "refresh_interval": "-1",  # until it is filled
        "mapping.total_fields.limit": 1000 + len(FACET_TYPES) * fields.MAX_METADATA_FIELDS,
    }
    if engine == fields.ELASTICSEARCH:
        # From 9.2 the default would store every sparse field a second time, as term vectors.
        settings["mapping.exclude_source_vectors"] = False
    elif model.dense_dimensions and model.parts[VECTORS].meta["finds"]:
        settings[KNN_SETTING] = True
    return settings


def derived_mapping(model: Model, engine: str, has_knn_plugin: bool = False) -> Json:
    """The mapping of the object DERIVED."""
    is_elasticsearch = engine == fields.ELASTICSEARCH
    sparse = {"type": "sparse_vector" if is_elasticsearch else "rank_features"}
    properties: Json = {
        fields.TERMS: _each(model.analysis.dimensions, sparse),
        fields.SCALES: _each(
            [*ESTIMATED_JOBS, fields.FREQUENCY], {"type": "float", "index": False}
        ),
        fields.NORMS: _BYTES,
        fields.COUNTS: _BYTES,
        fields.MARK: {"type": "long"},
        fields.DIGEST: {"type": "long", "index": False},
        fields.REVISION: {"type": "long"},
        fields.LABELS: _KEYWORD,
        fields.NEW_WORDS: _KEYWORD | {"index": False},
    }
    if not model.dense_dimensions:
        return {"properties": properties}
    meta = model.parts[VECTORS].meta
    properties[fields.VECTORS] = _each(model.dense_dimensions, _BYTES)
    if is_elasticsearch:
        # The index type is given because its default changes with the version. A graph is slow to
        # build, so only vectors that find documents get one.
        vector = {"type": "dense_vector", "element_type": "byte", "similarity": "cosine"}
        options = {"type": "hnsw" if meta["finds"] else "flat"}
        properties[fields.KNN] = _each(
            model.dense_dimensions, vector | {"dims": meta["width"], "index_options": options}
        )
    elif has_knn_plugin and meta["finds"]:
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        vector = {"type": "knn_vector", "data_type": "byte"}
        properties[fields.KNN] = _each(
            model.dense_dimensions, vector | {"dimension": meta["width"], "method": method}
        )
    return {"properties": properties}


def document_mapping() -> Json:
    """All but the object DERIVED."""
    return {
        "dynamic": "strict",
        "dynamic_templates": [
            {kind: {"path_match": f"{fields.FACETS}.{kind}.*", "mapping": mapping}}
            for kind, mapping in FACET_TYPES.items()
        ],
        "_source": {"excludes": [fields.DERIVED, fields.FACETS]},
        "properties": {
            fields.TEXT: {"type": "text"},
            fields.LABELS: _KEYWORD,
            fields.METADATA: {"type": "text", "index": False},
            fields.FACETS: {"dynamic": True, **_each(FACET_TYPES, {"type": "object"})},
        },
    }


def has_knn(mapping: Mapping[str, Any]) -> bool:
    """Whether the server can search the vectors of an index with this mapping."""
    return fields.KNN in mapping["properties"][fields.DERIVED]["properties"]


def metadata_fields(mapping: Mapping[str, Any]) -> set[str]:
    """The fields that documents have brought to a live mapping."""
    kinds = mapping["properties"][fields.FACETS]["properties"].values()
    return {fields.unescaped(name) for kind in kinds for name in kind.get("properties", ())}


def _each(names: Iterable[str], mapping: Mapping[str, Any]) -> Json:
    return {"properties": dict.fromkeys(names, mapping)}

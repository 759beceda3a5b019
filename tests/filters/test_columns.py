"""The embedded store's columns against the conditions tested one value at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hvsm import Document
from hvsm.bundle import Bundle, bundle_bytes
from hvsm.errors import InputError
from hvsm.facets import facets, label_facets
from hvsm.filters import parse_condition, parse_where
from hvsm.mappings.filtering import typed_clause
from hvsm.stores.embedded.facets import Facets, index_facets

VALUES = st.sampled_from(
    [*range(-2, 12), 1.5, -0.0, 2**60, "1.50", "007", "7", "x", "é", "", True, "2020-05", "2021"]
)
METADATA = st.dictionaries(st.sampled_from("ab"), VALUES | st.lists(VALUES, max_size=3))
OPERATORS = st.sampled_from(["=", "!=", "<", "<=", ">", ">="])
FIELDS = st.sampled_from(["a", "b", "label", "absent"])
CONDITIONS = st.builds('{}{}"{}"'.format, FIELDS, OPERATORS, VALUES) | st.builds(
    "{} in {}".format, FIELDS, st.lists(VALUES, min_size=1, max_size=20)
)


def holds(condition, document):
    found = any(
        (field, kind) == (condition.field, span.kind)
        and (span.low is None or value > span.low or (span.includes_low and value == span.low))
        and (span.high is None or value < span.high or (span.includes_high and value == span.high))
        for field, kind, value in [*facets(document.metadata), *label_facets(document.labels)]
        for span in condition.spans
    )
    return found != condition.is_negated


def check(documents, where):
    conditions = parse_where(where)
    bundle = Bundle(bytearray(bundle_bytes({}, index_facets(documents)[1])), "test")
    words = Facets(bundle, len(documents)).matching(conditions).tolist()
    assert len(words) == -(-len(documents) // 64)
    found = [row for row in range(64 * len(words)) if words[row // 64] >> row % 64 & 1]
    expected = [row for row, d in enumerate(documents) if all(holds(c, d) for c in conditions)]
    assert found == expected


@given(st.lists(METADATA, min_size=1), st.sampled_from([0, 70]), st.lists(CONDITIONS, max_size=2))
def test_columns_select_what_the_conditions_say(metadata, bare, where):
    documents = [Document(text="", metadata=m, labels=list(m)) for m in metadata]
    check(documents + [Document(text="")] * bare, where)


@pytest.mark.parametrize("size", [255, 256, 257])
def test_codes_at_the_edge_of_a_byte(size):
    documents = [Document(text="", metadata={"n": n, "m": [n, n + 1]}) for n in range(size)]
    many = f"n in {list(range(0, size, 5))}"
    for where in ["n>=0", "n>3", f"n={size - 1}", "n>999", "m<=200", f"m={size}", many]:
        check(documents, where)


def test_numpy_values_and_bookkeeping():
    metadata = {"n": np.arange(2), "x": np.float32(0.1), "_hvsm": {"source": "s", "heading": "h"}}
    assert list(facets(metadata)) == [
        ("n", "number", 0),
        ("n", "number", 1),
        ("x", "number", 0.1),
        ("_hvsm.source", "keyword", "s"),
    ]


@given(st.text("a1 =!<>\"'(),.-in"))
def test_any_text_is_a_condition_or_a_clear_error(text):
    try:
        assert parse_condition(text).spans
    except InputError as error:
        assert repr(text) in str(error)  # noqa: PT017


def test_a_field_of_someone_elses_mapping_takes_only_its_own_type():
    def clause(expression, field_type):
        return typed_clause(parse_condition(expression), "f", field_type)

    assert clause("f=3.10", "keyword") == {"terms": {"f": ["3.10"]}}
    assert clause(f"f in (1, {2**53 + 1})", "long") == {"terms": {"f": [1, 2**53 + 1]}}
    assert clause("f>=1970", "date") == {"range": {"f": {"format": "epoch_millis", "gte": 0}}}
    for expression, field_type in [("f!=x", "long"), ("f>5", "keyword"), ("f=x", "text")]:
        with pytest.raises(InputError):
            clause(expression, field_type)

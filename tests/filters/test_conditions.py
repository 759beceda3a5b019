"""Each condition gets its obvious meaning or an error, the same in every store."""

import logging
from datetime import date

import numpy as np
import pytest

from hvsm import Document
from hvsm.errors import InputError
from tests.samples import build, ids

METADATA = {
    "a": {"year": 2019, "zip": "02134", "price": "7.50", "day": "2020-01-31", "ok": True},
    "b": {"year": "2020", "zip": "2134", "price": 1.5, "day": "2020-02-01T10:30:00", "ok": "FALSE"},
    "c": {"year": "2021.0", "price": -3, "day": "2021-06-01T00:30:00+02:00", "tags": ["x", "y.z"]},
    "d": {"year": "unknown", "author": {"name": 'O"Neil/Ünal'}, "tags": "x", "label": "aa"},
    "e": {"v": "3.1", "price": "7", "day": date(1969, 12, 31), "access": "secret", "n": 2**53 + 1},
    "f": {"v": "3.10", "access": "open, mostly", "size": "<5", "n": 2**53, "at": "09:45"},
}
LABELS = {"a": ["aa"], "b": ["bb", "1"], "c": ["1.0"], "d": ["5"]}
MEANINGS = [
    ("year=2020", "b"),
    ("year = 2021", "c"),
    ("year>=2020", "bc"),
    ("year<2020", "a"),
    ("year!=2020", "acdef"),
    (["year>2019", "year<=2020"], "b"),
    ({"year": [2019, "unknown"]}, "ad"),
    ({"year": np.array([2019, 2020])}, "ab"),
    ({"year": []}, ""),
    ([], "abcdef"),
    ("zip=02134", "a"),
    ("zip=2134", "b"),
    ({"year": ["202e1", "+2020"]}, ""),
    ("v=3.10", "f"),
    ("v=3.1", "e"),
    ("v!=3.10", "abcde"),
    (f"n={2**53 + 1}", "e"),
    ("price=1.50", "b"),
    ("price=7.50", "a"),
    ({"price": 7.5}, "a"),
    ("price=7.00", "e"),
    ('price="7"', "e"),
    ("price = '7'", "e"),
    ("price<>7", "abcdf"),
    ("price=>5", "ae"),
    ("price=<1.5", "bc"),
    ("price<0", "c"),
    ("price>-3", "abe"),
    ("day=2020", "ab"),
    ("day!=2020", "cdef"),
    ("day<2020", "e"),
    ("day>2020", "c"),
    ("day=1969-12-31", "e"),
    ({"day": date(2020, 1, 31)}, "a"),
    ("day=2020-02-01", "b"),
    ("day<=2020-02-01", "abe"),
    ("day>2020-01-31", "bc"),
    ("day=2021-05", "c"),
    ("ok=true", "a"),
    ({"ok": False}, "b"),
    ("tags=x", "cd"),
    ("tags>x", "c"),
    ("at>09:30", "f"),
    ('size="<5"', "f"),
    ('author.name=O"Neil/U\u0308nal', "d"),
    ("label=aa", "a"),
    ("metadata.label=aa", "d"),
    ("label=1", "b"),
    ("label>=2", "d"),
    ('label=""', "ef"),
    ('tags!=""', "cd"),
    ("label in (aa, bb)", "ab"),
    ("label NOT IN ['aa', 'bb']", "cdef"),
    ('access in (secret, "open, mostly")', "ef"),
    ("access=open, mostly", "f"),
    ("access=absent", ""),
    ("year in (2019,2021)", "ac"),
]
REFUSALS = [
    ("acess!=secret", "Did you mean 'access'"),
    ({"acess": "secret"}, "No document has the field"),
    ("", "FIELD=VALUE"),
    ("label=", "FIELD=VALUE"),
    ("=7", "FIELD=VALUE"),
    ("price=!7", "FIELD=VALUE"),
    ("price!==7", "FIELD=VALUE"),
    ("price>>7", "FIELD=VALUE"),
    ("price>5k", "1234.5"),
    ("price<$5", "1234.5"),
    ("price!=5k", "holds no text"),
    ("price<cheap", "holds no text"),
    ("price=7.5", "other zeros"),
    ("day<today", "holds no text"),
    ("day=31/01/2020", "2024-01-31"),
    ("v>3.1.2", "in quotes"),
    ("access=>secret", "in quotes"),
    ("year>2019 and ok=true", "Cannot tell"),
    ("access!=secret and ok=true", "other conditions apart"),
    ("label!=aa,bb", "label in"),
    ("label=aa|bb", "label in"),
    ("label not in (aa|bb)", "label in"),
    ("label not in (aa", "Cannot read the list"),
    ("label not in ()", "Cannot read the list"),
    ("label not in (aa) and v in (1)", "Cannot read the list"),
    ("access!=Secret", "letter case"),
    ("access!=sec*", "wildcards"),
    ("access!=null", "without a value"),
    ("ok!=yes", "true or false"),
    ("ok!=1", "true and false"),
    ({"year": None}, "Cannot filter by"),
    ({"year": {"gte": 2020}}, "year>=2020"),
    (["year>1"] * 300, "256 conditions"),
]


def test_conditions(location, caplog):
    documents = [
        Document(id=id_, text="wheat", labels=LABELS.get(id_, ()), metadata=metadata)
        for id_, metadata in METADATA.items()
    ]
    with build(location, documents) as index, caplog.at_level(logging.WARNING):
        for where, expected in MEANINGS:
            assert "".join(sorted(ids(index.search("wheat", where=where)))) == expected, where
        assert "year is not a number, such as 'unknown' in 'd'" in caplog.text
        assert "whose price" not in caplog.text
        assert ids(index.export(where="year>=2021")) == ["c"]
        for where, message in REFUSALS:
            with pytest.raises(InputError, match=message):
                index.search("wheat", where=where)


def test_a_field_is_known_as_soon_as_a_document_has_it(location):
    with build(location, []) as index:
        assert index.search("wheat", where="tenant=a") == []
        index.add([Document(id="plain", text="wheat")])
        assert ids(index.search("wheat", where="label!=x")) == ["plain"]
        with pytest.raises(InputError, match=r"The fields are: label\.$"):
            index.search("wheat", where="tenant=a")
        index.add([Document(id="own", text="wheat", metadata={"tenant": "a"})])
        assert ids(index.search("wheat", where="tenant=a")) == ["own"]

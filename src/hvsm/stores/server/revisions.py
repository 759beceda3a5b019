"""The model in the companion. A recount publishes a new revision of it, and touches no document.

OWNER:current                   which revision is current, and where its bundles are
OWNER:NUMBER:TOKEN:PIECE        a piece of a bundle, fetched on first use
OWNER:NUMBER:claim:LEVEL        someone is recounting for that revision
"""

import secrets
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from hvsm.analysis.words import WordList
from hvsm.arrays import Array
from hvsm.bundle import Bundle, bundle_bytes, damaged
from hvsm.errors import StorageError
from hvsm.mappings.fields import FIRST_REVISION
from hvsm.mappings.schema import Json
from hvsm.model import Model, Part
from hvsm.model.model import VECTORS
from hvsm.stores.server import bulk
from hvsm.stores.server.companion import Companion, version_of

PIECE_BYTES = 512 << 10  # In base64 it passes nginx's default limit of 1 MB.
# Postings depend on the mean length. In a corpus of this size, it stays as it was until the true
# mean has moved by this share, so that most postings remain final scores.
_SETTLED_DOCUMENTS, _LENGTH_TOLERANCE = 1000, 0.03
_MODEL, _WORDS = "model", "words"


@dataclass(frozen=True)
class Revision:
    """Postings and vectors are final if a revision from the `_since` one on has made them."""

    number: int
    model: Model
    read_words: Callable[[], WordList]
    postings_since: int = 0
    vectors_since: int = 0

    @classmethod
    def first(cls, model: Model, words: WordList) -> "Revision":
        return cls(0, model, lambda: words)

    @cached_property
    def words(self) -> WordList:
        return self.read_words()

    def stamp(self, *, is_counted: bool = True) -> int:
        """The field REVISION: odd for a document that was written after the last recount."""
        return FIRST_REVISION + 2 * self.number + (not is_counted)

    def has_made(self, stamps: Array, since: int) -> Array:
        """Which of the stamps are those of a revision from `since` to this one."""
        numbers = (stamps - FIRST_REVISION) // 2
        has_made: Array = (since <= numbers) & (numbers <= self.number)
        return has_made

    def followed_by(self, model: Model, words: WordList) -> "Revision":
        old, number = self.model, self.number + 1
        length = old.summary.mean_length
        is_near = abs(model.summary.mean_length - length) <= _LENGTH_TOLERANCE * length
        if is_near and model.summary.documents >= _SETTLED_DOCUMENTS:
            model = replace(model, summary=replace(model.summary, mean_length=length))
        keeps_postings = model.scoring("search").saturation == old.scoring("search").saturation
        keeps_vectors = _are_equal(model.parts.get(VECTORS), old.parts.get(VECTORS))
        return Revision(
            number,
            model,
            lambda: words,
            self.postings_since if keeps_postings else number,
            self.vectors_since if keeps_vectors else number,
        )


class Revisions:
    def __init__(self, companion: Companion, owner: str) -> None:
        self.companion, self.owner = companion, owner
        self._current = f"{owner}:current"
        self._what = f"the model of {companion.client.address}"
        self._bundles: dict[str, _Lazy] = {}  # those of the revision that was last seen

    def number(self) -> int | None:
        found = self.companion.get(self._current)
        return found["_source"]["number"] if found else None

    def load(self) -> Revision:
        current = self._get(self._current)
        bundles = {name: self._lazy(place) for name, place in current["places"].items()}
        self._bundles = {bundle.place: bundle for bundle in bundles.values()}
        model = Model.from_bundle(bundles[_MODEL].bundle)
        parts = {name: Part(own.meta, bundles[f"part-{name}"]) for name, own in model.parts.items()}
        return Revision(
            current["number"],
            replace(model, parts=parts),
            lambda: WordList.from_bytes(bundles[_WORDS][_WORDS].tobytes()),
            current["postings_since"],
            current["vectors_since"],
        )

    def meta(self) -> Mapping[str, Any]:
        """That of the current model's bundle."""
        return self.fetch(self._get(self._current)["places"][_MODEL]).meta

    def claim(self, revision: Revision, churn: int) -> str | None:
        """The id of a claim to the next recount, or None if another writer has made it.

        The claim of a writer that was killed holds until the churn has doubled.
        """
        id_ = f"{self.owner}:{revision.number + 1}:claim:{churn.bit_length()}"
        is_ours = self.companion.put(id_, {"by": secrets.token_hex(8)}, "op_type=create")
        return id_ if is_ours else None

    def publish(self, revision: Revision) -> bool:
        """Make it the current one, unless another has followed its predecessor meanwhile."""
        last = self.companion.get(self._current)
        if (last["_source"]["number"] if last else -1) != revision.number - 1:
            return False
        places = self._save(revision)
        current = {
            "number": revision.number,
            "postings_since": revision.postings_since,
            "vectors_since": revision.vectors_since,
            "places": places,
        }
        condition = version_of(last) if last else "op_type=create"
        if not self.companion.put(self._current, current, condition):
            return False
        if last:
            # The last revision stays, for the readers that are still fetching it.
            with suppress(StorageError):
                self._sweep(
                    revision.number, {*places.values(), *last["_source"]["places"].values()}
                )
        return True

    def verify(self) -> None:
        for place in self._get(self._current)["places"].values():
            self.fetch(place).verify()

    def fetch(self, place: str) -> Bundle:
        return Bundle(self.content(place), self._what)

    def content(self, place: str) -> bytearray:
        first = self._get(f"{place}:0")
        content = bytearray(b64decode(first["data"]))
        for number in range(1, first["pieces"]):
            content += b64decode(self._get(f"{place}:{number}")["data"])
        return content

    def _save(self, revision: Revision) -> dict[str, str]:
        model, words = revision.model, np.frombuffer(revision.words.to_bytes(), np.uint8)
        bare = {name: Part(part.meta) for name, part in model.parts.items()}
        bundles: dict[str, tuple[Any, Mapping[str, Array]]] = {
            _MODEL: (replace(model, parts=bare).contents()[0], {}),
            _WORDS: ({}, {_WORDS: words}),
            **{f"part-{name}": ({}, part.arrays) for name, part in model.parts.items()},
        }
        places, fresh = {}, {}
        for name, (meta, arrays) in bundles.items():
            if isinstance(arrays, _Lazy) and arrays.place.startswith(f"{self.owner}:"):
                places[name] = arrays.place
            else:
                places[name] = f"{self.owner}:{revision.number}:{secrets.token_hex(6)}"
                fresh[places[name]] = bundle_bytes(meta, arrays)
        pieces = (piece for place, content in fresh.items() for piece in _pieces(place, content))
        bulk.send(self.companion.client, self.companion.alias, pieces)
        return places

    def _sweep(self, number: int, kept: set[str]) -> None:
        def is_spent(id_: str) -> bool:
            owner, _, rest = id_.partition(":")
            own = rest.partition(":")[0]
            is_older = owner == self.owner and own.isdigit() and int(own) < number
            return is_older and id_.rpartition(":")[0] not in kept

        self.companion.delete(filter(is_spent, self.companion.ids()))

    def _lazy(self, place: str) -> "_Lazy":
        known = self._bundles.get(place)
        return _Lazy(place, partial(self.fetch, place)) if known is None else known

    def _get(self, id_: str) -> Json:
        found = self.companion.get(id_)
        if found is None:
            raise damaged(self._what, f"is missing from {self.companion.name}")
        source: Json = found["_source"]
        return source


class _Lazy(Mapping[str, Array]):
    def __init__(self, place: str, fetch: Callable[[], Bundle]) -> None:
        self.place, self._fetch, self._fetching = place, fetch, threading.Lock()
        self._fetched: Bundle | None = None

    @property
    def bundle(self) -> Bundle:
        with self._fetching:
            if self._fetched is None:
                self._fetched = self._fetch()
            return self._fetched

    def __getitem__(self, name: str) -> Array:
        return self.bundle[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.bundle)

    def __len__(self) -> int:
        return len(self.bundle)


def _pieces(place: str, content: bytes) -> Iterator[bulk.Action]:
    starts = range(0, len(content), PIECE_BYTES)
    for number, start in enumerate(starts):
        data = b64encode(content[start : start + PIECE_BYTES]).decode()
        yield bulk.Action.put(f"{place}:{number}", {"pieces": len(starts), "data": data})


def _are_equal(one: Part | None, other: Part | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    return (one.meta, set(one.arrays)) == (other.meta, set(other.arrays)) and all(
        np.array_equal(array, other.arrays[name]) for name, array in one.arrays.items()
    )

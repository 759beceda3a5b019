"""Builds an index anew from its own documents: to upgrade an older format, or to mend damage."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hvsm import indexer
from hvsm.analysis import Analysis
from hvsm.analysis.settings import BUILTIN, MAX_WORD_LISTS, RESERVED
from hvsm.errors import InputError, MissingDependencyError, OutdatedIndexError
from hvsm.indexer import Changes
from hvsm.model import Model, Part, Settings
from hvsm.model.model import VECTORS
from hvsm.progress import Progress
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.protocol import FORMAT_VERSION, Remains, Store
from hvsm.vectors import CORPUS, start

_logger = logging.getLogger("hvsm")


def upgrade(store: Store, progress: Progress) -> Changes | None:
    """In one commit. None says that the index had today's format already."""
    with suppress(OutdatedIndexError):
        return store.read(lambda snapshot: None)
    with store.replacing():
        with suppress(OutdatedIndexError):  # Another process may have been first.
            return store.read(lambda snapshot: None)
        _logger.warning("Upgrading %s to format %d, once.", store.location, FORMAT_VERSION)
        return _build(store, store.salvage(), progress)


def upgrade_folder(store: EmbeddedStore, progress: Progress) -> None:
    """One that cannot be written to is upgraded in a temporary copy, which serves while open."""
    if store.is_writable:
        upgrade(store, progress)
        return
    _logger.warning(
        "%s has an older format and is read-only, so each opening upgrades a temporary copy. "
        "Open a writable copy once, and use that from then on.",
        store.location,
    )
    with _temporary_store() as copy:
        _build(copy, store.salvage(), progress)
        store.stand_in(copy)


def recover(store: Store, progress: Progress) -> Changes:
    """Replace a damaged index by one of the documents that it holds."""
    with store.replacing():
        return replace(_build(store, store.salvage(), progress), added=0)


def _build(store: Store, remains: Remains, progress: Progress) -> Changes:
    model = _starting_model(remains.meta)
    if (options := remains.meta.get("settings", {}).get("fit_options")) is not None:
        from hvsm.learning import fit

        # Fitting a copy first lets one commit bring both the documents and what was learned.
        with _temporary_store() as copy:
            indexer.create(copy, remains.documents(), progress, model)
            try:
                fit(copy, progress, **options)
                model = copy.read(lambda snapshot: snapshot.model)
                return indexer.create(store, remains.documents(), progress, model)
            except InputError as error:
                _logger.warning("The index could not be fitted again: %s", error)
    return indexer.create(store, remains.documents(), progress, model)


def _starting_model(meta: Mapping[str, Any]) -> Model:
    """An empty model with the choices of the old one."""
    chosen = meta.get("analysis", {})
    if "language" not in chosen and chosen.get("tagger") == BUILTIN:
        chosen = {**chosen, "language": "en"}  # Format 1 knew no other.
    analysis = Analysis(**chosen)
    analysis = replace(analysis, word_lists=_allowed(analysis.word_lists))
    model = Model.start(analysis, meta.get("tf", "smart"))
    settings = meta.get("settings", {})
    if settings.get("search_fitted"):  # The judgments that it was learned from are not kept.
        alpha = {job: own for job, own in settings["alpha"].items() if job == "search"}
        model = replace(model, settings=Settings(alpha=alpha, search_fitted=True))
    vectors = meta.get("parts", {}).get(VECTORS)
    if vectors is None:
        return model
    if vectors["source"] == CORPUS:
        part = start(CORPUS, model.analyzer)
    elif "dimensions" in vectors:
        part = vectors, {}
    else:
        try:
            part = start(os.environ.get("HVSM_VECTORS") or vectors["source"], model.analyzer)
        except InputError:
            raise MissingDependencyError(
                f"The index cannot be upgraded without its word vectors, {vectors['source']}. Put "
                "them back, or set HVSM_VECTORS to where they are now."
            ) from None
    assert part
    return model.with_part(VECTORS, Part(*part))


def _allowed(word_lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Format 1 allowed one list more, and names that other dimensions have taken since."""
    allowed: dict[str, list[str]] = {}
    for given, words in word_lists.items():
        name = given
        while name in RESERVED or (name != given and name in word_lists):
            name += "_list"
        if len(allowed) == MAX_WORD_LISTS:
            name = next(reversed(allowed))
        if name != given:
            _logger.warning("The words of the list %s are now in the dimension %s.", given, name)
        allowed[name] = [*allowed.get(name, ()), *words]
    return allowed


@contextmanager
def _temporary_store() -> Iterator[EmbeddedStore]:
    with (
        TemporaryDirectory(prefix="hvsm-", ignore_cleanup_errors=True) as folder,
        closing(EmbeddedStore(Path(folder))) as store,
    ):
        yield store

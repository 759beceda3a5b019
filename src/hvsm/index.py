"""The front door: one class, with a method for each command."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from hvsm import indexer, passages
from hvsm.analysis import Dimensions, StopWords, Token
from hvsm.classification.classifier import Classification, classify
from hvsm.document import Document
from hvsm.errors import DamagedIndexError, InputError, MissingDependencyError, OutdatedIndexError
from hvsm.filters import Where, users_fields
from hvsm.indexer import Changes
from hvsm.indexer.creation import Choices, starting_model
from hvsm.model.model import VECTORS
from hvsm.progress import Progress, silent
from hvsm.query.finding import finder, stored_query
from hvsm.query.hits import HitLists, Hits
from hvsm.query.options import check_options, check_text, check_texts
from hvsm.query.requests import on_server
from hvsm.query.selecting import select
from hvsm.space.alpha import Alpha
from hvsm.space.scoring import JOBS
from hvsm.stores import Connection, open_store
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.protocol import Snapshot, Store
from hvsm.vectors import Choice, offer

if TYPE_CHECKING:
    from threading import Event

    from hvsm.attaching import Plan, Synced
    from hvsm.classification.audit import Suspect
    from hvsm.corpus import Source, SourceRow
    from hvsm.evaluation import EvaluateOptions, Evaluation
    from hvsm.grouping.duplicates import Duplicates
    from hvsm.grouping.topics import Topic
    from hvsm.keywords import Keyword, KeywordOptions
    from hvsm.learning import FitOptions, FitReport
    from hvsm.stores.server import ServerRequest

Location = str | os.PathLike[str]


class Credentials(TypedDict, total=False):
    api_key: str | None
    username: str | None
    password: str | None
    ca_file: Location | None
    cloud_id: str | None
    client: Any


class QueryOptions(TypedDict, total=False):
    where: Where | None
    filter: Mapping[str, Any] | None
    alpha: Alpha | None
    explain: bool


class SearchOptions(QueryOptions, total=False):
    offset: int
    expand: bool
    group: bool
    plain: bool


class SimilarOptions(QueryOptions, total=False):
    offset: int
    measure: str
    group: bool
    min_score: float | None


class RequestOptions(SearchOptions, SimilarOptions, total=False):
    pass


class ClassifyOptions(QueryOptions, total=False):
    method: str | None
    min_confidence: float | None


_OPTIONS = {"search": SearchOptions, "similar": SimilarOptions, "classify": ClassifyOptions}


class Index:
    """Documents in a folder or on a server. Threads may share one; each call sees the last commit.

    Get one from `Index.create` or `Index.open`. `progress` is told of long work.
    """

    def __init__(self, store: Store, progress: Progress = silent) -> None:
        self.store, self.progress = store, progress
        self._choices: Mapping[str, Any] | None = None  # with which `add` may create the index

    @classmethod
    def create(
        cls,
        location: Location,
        *,
        tagger: str = "builtin",
        dimensions: Dimensions = "default",
        stop_words: StopWords = "default",
        tf: str = "smart",
        vectors: Choice = None,
        language: str | None = None,
        passages: bool = False,
        shards: int | None = None,
        replicas: int | None = None,
        progress: Progress = silent,
        **credentials: Unpack[Credentials],
    ) -> Self:
        """Make an empty index. One that exists is an error."""
        check_options("create", credentials, Credentials)
        model = starting_model(
            tagger=tagger,
            dimensions=dimensions,
            stop_words=stop_words,
            tf=tf,
            vectors=vectors,
            language=language,
            passages=passages,
        )
        store = open_store(location, Connection(**credentials), shards=shards, replicas=replicas)
        indexer.create(store, (), silent, model)
        return cls(store, progress)

    @classmethod
    def open(
        cls,
        location: Location,
        *,
        vectors: Any = None,
        damaged_ok: bool = False,
        progress: Progress = silent,
        **credentials: Unpack[Credentials],
    ) -> Self:
        """A missing index is an error. A folder in an older format is upgraded.

        `vectors` is the encoder object, for an index that was created with one.
        With `damaged_ok`, an index opens whatever its state, for `export` and `rebuild`.
        """
        check_options("open", credentials, Credentials)
        if vectors is not None:
            offer(vectors)
        store = open_store(location, Connection(**credentials), progress=progress)
        try:
            store.read(lambda snapshot: None)
        except (OutdatedIndexError, DamagedIndexError) as error:
            if isinstance(error, OutdatedIndexError) and isinstance(store, EmbeddedStore):
                from hvsm.upgrade import upgrade_folder

                try:
                    upgrade_folder(store, progress)
                except MissingDependencyError:
                    if not damaged_ok:
                        raise
            elif not damaged_ok:
                raise
        return cls(store, progress)

    @classmethod
    def open_or_create(
        cls,
        location: Location,
        *,
        shards: int | None = None,
        replicas: int | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """An index to `add` to. It takes the keywords of `create`, which an old one must match.

        A missing index comes to be with the first `add`, so one that fails leaves nothing behind.
        """
        credentials = _take_credentials(options)
        check_options("open_or_create", options, Choices)
        store = open_store(location, Connection(**credentials), shards=shards, replicas=replicas)
        if isinstance(store, EmbeddedStore) and store.exists():
            store = cls.open(location, progress=progress).store
        index = cls(store, progress)
        index._choices = options
        return index

    @classmethod
    def upgrade(
        cls, location: Location, *, progress: Progress = silent, **credentials: Unpack[Credentials]
    ) -> Self:
        """Bring an index to today's format, if it has an older one, and open it."""
        from hvsm.upgrade import upgrade

        check_options("upgrade", credentials, Credentials)
        store = open_store(location, Connection(**credentials))
        upgrade(store, progress)
        return cls(store, progress)

    @classmethod
    def attach(
        cls,
        location: str,
        *,
        text_columns: str | Sequence[str],
        label_column: str | None = None,
        confirm: "Callable[[Plan], bool] | None" = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Self:
        """Add hvsm's fields to an index of your own on a server, and fill them in place.

        It takes the credentials and the analysis keywords of `create`. `confirm` is shown what will
        be added, and can refuse. Called again, it finishes what was cut short.
        """
        from hvsm.attaching import attach

        connection = Connection(**_take_credentials(options))
        check_options("attach", options, Choices)
        store = attach(location, connection, text_columns, label_column, options, confirm, progress)
        return cls(store, progress)

    def sync(
        self, *, follow: bool = False, write_labels: str | None = None, stop: "Event | None" = None
    ) -> "Synced":
        """Catch up with other programs' writes to an attached index; with `follow`, until `stop`.

        `write_labels` is a field in which to store a label for each document that has none.
        """
        from hvsm.attaching import attached, sync

        store = attached(self.store, "sync")
        return sync(store, self.progress, follow=follow, write_labels=write_labels, stop=stop)

    def detach(self) -> int:
        """Take hvsm's values out of an attached index. Returns how many documents had any."""
        from hvsm.attaching import attached, detach

        return detach(attached(self.store, "detach"), self.progress)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Index({self.store.location!r})"

    def __len__(self) -> int:
        return self.store.read(passages.count)

    @property
    def has_passages(self) -> bool:
        return self.store.read(passages.has_passages)

    def add(
        self,
        documents: "Iterable[Document] | Sequence[Source]",
        *,
        passages: bool | None = None,
        prune: bool = False,
        replace: bool = False,
    ) -> Changes:
        """Add documents, or replace them by id, in one commit. The input is streamed.

        Given what `read_documents` returns, or a list of those, it reads only the files that have
        changed, and `prune` deletes the documents that have vanished from there. `replace` reads
        every file, and lets it replace a document from another place. `passages` splits the
        documents, which is the default in an index that has any.
        """
        given = [documents] if isinstance(documents, Document) else documents
        return indexer.add(
            self.store,
            given,
            self.progress,
            self._choices,
            split=passages,
            prune=prune,
            overwrite=replace,
        )

    def delete(
        self, ids: str | Iterable[str] | None = None, *, where: Where | None = None
    ) -> Changes:
        """Delete by id or by condition. Ids that are not there are in the result's `missing`."""
        if ids is not None and where is None:
            return indexer.delete(self.store, _ids(ids), self.progress)
        if ids is not None or not where:
            raise InputError("Give delete either ids or a condition; drop removes everything.")
        return indexer.delete(self.store, lambda now: select(now, where, None), self.progress)

    def rebuild(self) -> Changes:
        """Recount, compact and repeat any fit, after which results equal those of a fresh build."""
        try:
            if self.store.read(lambda now: now.model.settings.fit_options) is not None:
                from hvsm.learning import refit

                refit(self.store, self.progress)
            return indexer.rebuild(self.store, self.progress)
        except DamagedIndexError:
            from hvsm.upgrade import recover

            return recover(self.store, self.progress)

    def drop(self) -> None:
        """Remove the index for good."""
        self.store.drop()

    def get(self, id: str) -> Document | None:
        (own,) = _ids([id])
        return self.store.read(lambda now: passages.get(now, own))

    def export(self, *, where: Where | None = None) -> Iterator[Document]:
        """The documents as they were added; another index's `add` takes them."""
        try:
            return self.store.read(lambda now: passages.documents(now, select(now, where, None)))
        except (DamagedIndexError, OutdatedIndexError) as error:
            # A folder is still outdated only if it could not be upgraded.
            is_folder = isinstance(self.store, EmbeddedStore)
            if where or (isinstance(error, OutdatedIndexError) and not is_folder):
                raise
            return passages.joined(self.store.salvage().documents())

    def search(self, text: str, k: int = 10, **options: Unpack[SearchOptions]) -> Hits:
        """The best k documents for a few words."""
        if options:
            check_options("search", options, SearchOptions)
        texts = [check_text(text)]
        found = self.store.read(lambda now: finder(now, "search", k, **options).find(texts, silent))
        return found[0]

    def search_batch(
        self, texts: Iterable[str], k: int = 10, **options: Unpack[SearchOptions]
    ) -> HitLists:
        check_options("search", options, SearchOptions)
        return self._find("search", check_texts(texts), k, options)

    def _find(self, job: str, texts: list[str], k: int, options: Mapping[str, Any]) -> HitLists:
        return self.store.read(
            lambda now: HitLists(finder(now, job, k, **options).find(texts, self.progress))
        )

    def similar(
        self,
        text: str | None = None,
        k: int = 10,
        *,
        id: str | None = None,
        **options: Unpack[SimilarOptions],
    ) -> Hits:
        """The k documents nearest to a text, or to the stored document `id`, which is left out."""
        if text is not None and id is None:
            return self.similar_batch([text], k, **options)[0]
        if text is not None or id is None:
            raise InputError("Give similar either a text or an id.")
        check_options("similar", options, SimilarOptions)
        (own,) = _ids([id])
        return self.store.read(lambda now: finder(now, "similar", k, **options).find_like(own))

    def similar_batch(
        self, texts: Iterable[str], k: int = 10, **options: Unpack[SimilarOptions]
    ) -> HitLists:
        check_options("similar", options, SimilarOptions)
        return self._find("similar", check_texts(texts), k, options)

    def classify(
        self, text: str, k: int | None = None, **options: Unpack[ClassifyOptions]
    ) -> Classification:
        """A label for the text: by a vote of its k nearest labelled ones, or as fit found best."""
        return self.classify_batch([text], k, **options)[0]

    def classify_batch(
        self, texts: Iterable[str], k: int | None = None, **options: Unpack[ClassifyOptions]
    ) -> list[Classification]:
        check_options("classify", options, ClassifyOptions)
        checked = check_texts(texts)
        return self.store.read(lambda now: classify(now, checked, self.progress, k=k, **options))

    def classify_rows(
        self, rows: "Iterable[SourceRow]", k: int | None = None, **options: Unpack[ClassifyOptions]
    ) -> list[dict[str, Any]]:
        """The rows that `read_rows` gives, with a label and a confidence beside their columns."""
        from hvsm.classification.rows import labelled_rows

        return labelled_rows(rows, lambda texts: self.classify_batch(texts, k, **options))

    def keywords(
        self,
        text: str | None = None,
        k: int = 10,
        *,
        id: str | None = None,
        label: str | None = None,
        **options: "Unpack[KeywordOptions]",
    ) -> "list[Keyword]":
        """The k words and phrases that best set apart a text, a stored document or a label."""
        from hvsm.keywords import KeywordOptions, of_document, of_label

        check_options("keywords", options, KeywordOptions)
        if sum(subject is not None for subject in (text, id, label)) != 1:
            raise InputError("Give keywords one of a text, an id and a label.")
        if text is not None:
            return self.keywords_batch([text], k, **options)[0]
        if label is not None:
            return self.store.read(lambda now: of_label(now, label, k, **options))
        return self.store.read(lambda now: of_document(now, _ids([id or ""])[0], k, **options))

    def keywords_batch(
        self, texts: Iterable[str], k: int = 10, **options: "Unpack[KeywordOptions]"
    ) -> "list[list[Keyword]]":
        from hvsm.keywords import KeywordOptions, of_texts

        check_options("keywords", options, KeywordOptions)
        checked = check_texts(texts)
        return self.store.read(lambda now: of_texts(now, checked, k, self.progress, **options))

    def duplicates(
        self, threshold: float = 0.8, *, where: Where | None = None
    ) -> "list[Duplicates]":
        """Groups of near-copies, which share at least `threshold` of their three-word runs."""
        from hvsm.grouping.duplicates import duplicates

        return self.store.read(
            lambda now: duplicates(now, select(now, where, None), threshold, self.progress)
        )

    def topics(self, k: int | None = None, *, where: Where | None = None) -> "list[Topic]":
        """The documents in k topics, or in as many as stand out. Labels play no part."""
        from hvsm.grouping.topics import topics

        return self.store.read(lambda now: topics(now, select(now, where, None), k, self.progress))

    def audit(self, k: int = 20, *, where: Where | None = None) -> "list[Suspect]":
        """The k documents whose label is most likely wrong."""
        from hvsm.classification.audit import audit

        return self.store.read(
            lambda now: audit(now, select(now, where, None, labelled_only=True), k, self.progress)
        )

    def fit(self, **options: "Unpack[FitOptions]") -> "FitReport":
        """Learn from the indexed labels, or from queries and judgments, and keep what helps."""
        from hvsm.learning import fit

        return fit(self.store, self.progress, **options)

    def evaluate(self, **options: "Unpack[EvaluateOptions]") -> "Evaluation":
        """Measure classification beside a tuned LinearSVC, or search beside BM25."""
        from hvsm.evaluation import evaluate

        return evaluate(self.store, self.progress, **options)

    def request(
        self,
        job: str,
        text: str | None = None,
        k: int | None = None,
        *,
        id: str | None = None,
        **options: Unpack[RequestOptions],
    ) -> "ServerRequest":
        """What "search", "similar" or "classify" would send to the server for a text or an id."""
        if job not in JOBS or (text is None) == (id is None):
            raise InputError(f"Give request one of {', '.join(JOBS)}, and a text or an id.")
        check_options(job, options, _OPTIONS[job])

        def build(snapshot: Snapshot) -> "ServerRequest":
            server, model = on_server(snapshot, "requests"), snapshot.model
            usual = model.settings.neighbors if job == "classify" else 10
            plan = finder(snapshot, job, usual if k is None else k, **options)
            if id is None:
                counts = model.analyzer.count([check_text(text or "")])
            else:
                counts = stored_query(snapshot, id)[1]
            return server.request(plan.queries(counts), 0, plan.k, plan.selection, plan.offset)

        return self.store.read(build)

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        write: bool = False,
        key: str | None = None,
        allow_hosts: Sequence[str] = (),
        allow_origins: Sequence[str] = (),
    ) -> None:
        """Answer over HTTP until interrupted. An address beyond loopback needs a `key`."""
        from hvsm.service import Access, serve

        access = Access(write=write, key=key, hosts=allow_hosts, origins=allow_origins)
        serve(lambda: self, access, host, port)

    def analyze(self, text: str) -> list[Token]:
        """The words of a text and their dimensions, as this index sees them."""
        return self.store.read(lambda now: now.model).analyzer.tokens([check_text(text)])[0]

    def info(self, *, check: bool = False, mapping: bool = False) -> dict[str, Any]:
        """The size and settings of the index, as JSON values. `check` verifies every checksum."""

        def describe(snapshot: Snapshot) -> dict[str, Any]:
            if check:
                snapshot.check()
            model, facts = snapshot.model, snapshot.describe()
            if passages.has_passages(snapshot):
                facts |= {"documents": passages.count(snapshot), "passages": facts["documents"]}
            if mapping:
                facts["mapping"] = on_server(snapshot, "a mapping").mapping()
            sizes = zip(model.analysis.dimensions, model.summary.vocabulary, strict=True)
            return facts | {
                "location": self.store.location,
                "language": model.analysis.language,
                "tagger": model.analysis.tagger,
                "tagger_version": model.tagger_version,
                "tf": model.tf,
                "vectors": model.parts[VECTORS].meta["source"] if VECTORS in model.parts else None,
                "dimensions": list(model.dimensions),
                "terms": dict(sizes),
                "labels": passages.label_counts(snapshot),
                "fields": users_fields(snapshot.fields()),
                **asdict(model.settings),
                "power": model.power,
                "alpha": {job: dict(model.alpha(job)) for job in JOBS},
            }

        return self.store.read(describe)


def _take_credentials(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options.pop(key) for key in Credentials.__annotations__ & options.keys()}


def _ids(ids: str | Iterable[str]) -> list[str]:
    listed = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    for id_ in listed:
        if not isinstance(id_, str):
            raise InputError(f"An id is a string, not {type(id_).__name__}; use str(id).")
    return listed

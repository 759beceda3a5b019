"""Which columns hold the id, the text and the labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hvsm.errors import InputError

# The usual names, best first, in the form that `bare_name` gives.
_IDS = ("id", "docid", "documentid", "docno", "uid", "uuid", "pid")
_QUERY_IDS = ("qid", "queryid", *_IDS)
_ISSUE_IDS = ("issuekey", "workitemkey", "key", "issueid")  # Only beside a tracker's `summary`.
_TITLES = ("title", "headline", "question", "summary")
_BODIES = (
    *("text", "body", "content", "contents", "fulltext", "document", "article", "passage"),
    *("abstract", "review", "reviewtext", "message", "comment", "sentence", "tweet", "answer"),
    "description",
)
_QUESTIONS = ("query", "querytext", "question")
LABEL_NAMES = (
    *("label", "labels", "category", "categories", "class", "topic", "topics", "sentiment"),
    *("intent", "target", "tags", "tag"),
)
# What hvsm's own results have beside `query`, which there holds ids.
_RESULTS = ({"nearest"}, {"neighbors", "scores"}, {"hits"}, {"rank", "score", "snippet"})
_REVIEW = {"hvsmguess", "hvsmid", "hvsmlabel"}
_CACHED_LAYOUTS = 1000


class NoTextColumnError(InputError):
    """The rows hold nothing that is known to be text."""


@dataclass(frozen=True, slots=True)
class Layout:
    """The parts that the columns of one row play."""

    id: str | None
    texts: tuple[str, ...]
    label: str | None
    others: tuple[str, ...]
    is_reviewed: bool = False  # It has the columns that `classify --keep-columns` adds.

    def __str__(self) -> str:
        id_ = f"the id is {self.id!r:.40}" if self.id else "no column is the id"
        labels = f"the labels are {self.label!r:.40}" if self.label else "none holds labels"
        return f"{id_}, the text is {_listed(self.texts, ' + ')}, and {labels}"


@dataclass(frozen=True, kw_only=True)
class Columns:
    """The user's choice of columns. What is left open is found by its usual names."""

    id: str | None = None
    texts: Sequence[str] = ()
    label: str | None = None
    for_queries: bool = False
    _layouts: dict[tuple[str, ...], Layout] = field(default_factory=dict, init=False)

    @property
    def chosen(self) -> list[str]:
        return [name for name in (self.id, *self.texts, self.label) if name]

    def layout(self, names: Iterable[str]) -> Layout:
        key = tuple(names)
        if (layout := self._layouts.get(key)) is None:
            if len(self._layouts) >= _CACHED_LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[key] = self._assign(key)
        return layout

    def _assign(self, names: tuple[str, ...]) -> Layout:
        chosen = {wanted: _find(wanted, names) for wanted in self.chosen}
        free = {bare_name(name): name for name in reversed(names) if name not in chosen.values()}

        def usual(candidates: Sequence[str]) -> str | None:
            return next((free[name] for name in candidates if name in free), None)

        if self.texts:
            found = [chosen[wanted] for wanted in self.texts]
        elif self.for_queries and (question := usual(_QUESTIONS)):
            found = [question]
        else:
            found = [*_usual_texts(free)]
        texts = tuple(name for name in found if name)
        ids = (*(_QUERY_IDS if self.for_queries else _IDS), *_ISSUE_IDS * ("summary" in free))
        id_ = chosen[self.id] if self.id else usual(ids)
        label = chosen[self.label] if self.label else usual(LABEL_NAMES)
        others = tuple(name for name in names if name not in (id_, label, *texts))
        return Layout(id_, texts, label, others, not _REVIEW.isdisjoint(map(bare_name, names)))

    def header_score(self, names: Sequence[str]) -> int:
        """How much a row looks like a header; 0 if it names no text column."""
        layout = self.layout(names)
        if not layout.texts:
            return 0
        names_a_body = any(bare_name(name) not in (*_TITLES, "subject") for name in layout.texts)
        return len(names) - len(layout.others) + names_a_body

    def absent(self, names: Sequence[str]) -> list[str]:
        """The chosen columns that are not among the names."""
        return [wanted for wanted in self.chosen if _find(wanted, names) is None]

    def no_text(self, place: str, names: Iterable[str]) -> NoTextColumnError:
        wanted = " or ".join(map(repr, self.texts)) or "text, body, content or the like"
        return NoTextColumnError(
            f"{place}: no column is named {wanted}; found {_listed(names)}. "
            "Name the one that holds the text with --text-column."
        )


def _usual_texts(free: dict[str, str]) -> list[str]:
    """Every title, then every body. `free` maps bare names to names, last column first."""
    titles = [free[name] for name in _TITLES if name in free]
    bodies = [name for bare, name in reversed(free.items()) if bare in _BODIES]
    # Beside a title, a subject is a category. Beside a body, a query is what found it.
    if "subject" in free and not {"title", "headline"} & free.keys():
        titles.insert(0, free["subject"])
    return titles + (bodies or ([free["query"]] if "query" in free else []))


def refuse_results(place: str, layout: Layout) -> None:
    if layout.texts == ("query",) and any(names <= {*layout.others} for names in _RESULTS):
        raise NoTextColumnError(
            f"{place}: holds hvsm's own results, whose 'query' is an id and no text. To get your "
            "rows back with their labels, run hvsm classify with --keep-columns."
        )


def no_such_column(place: str, wanted: str, names: Iterable[str]) -> InputError:
    return InputError(f"{place}: no column is named {wanted!r}; choose among {_listed(names)}.")


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    return f"{separator.join(f'{name!r:.40}' for name in names) or 'none':.600}"


def bare_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name[:200]).casefold()


def _find(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    bare = bare_name(wanted)
    return next((name for name in names if bare_name(name) == bare), None)

"""Which columns hold the id, the text and the labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hvsm.errors import InputError

# The usual names, best first, in the form that `_bare` gives.
_IDS = ("id", "docid", "documentid", "docno", "uid", "uuid", "pid")
_QUERY_IDS = ("qid", "queryid", *_IDS)
_TITLES = ("title", "headline", "subject", "question")
_BODIES = (
    *("text", "body", "content", "contents", "fulltext", "document", "article", "passage"),
    *("abstract", "review", "reviewtext", "message", "comment", "sentence", "tweet", "answer"),
    *("description", "summary", "query"),
)
_QUESTIONS = ("query", "querytext", "question")
_LABELS = (
    *("label", "labels", "category", "categories", "class", "topic", "topics", "sentiment"),
    *("intent", "target", "tags", "tag"),
)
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
        free = {_bare(name): name for name in reversed(names) if name not in chosen.values()}

        def usual(candidates: Sequence[str]) -> str | None:
            return next((free[name] for name in candidates if name in free), None)

        if self.texts:
            found = [chosen[wanted] for wanted in self.texts]
        elif self.for_queries and (question := usual(_QUESTIONS)):
            found = [question]
        else:
            found = [usual(_TITLES), usual(_BODIES)]
        texts = tuple(name for name in found if name)
        id_ = chosen[self.id] if self.id else usual(_QUERY_IDS if self.for_queries else _IDS)
        label = chosen[self.label] if self.label else usual(_LABELS)
        others = tuple(name for name in names if name not in (id_, label, *texts))
        return Layout(id_, texts, label, others)

    def header_score(self, names: Sequence[str]) -> int:
        """How much a row looks like a header; 0 if it names no text column."""
        layout = self.layout(names)
        if not layout.texts:
            return 0
        names_a_body = any(_bare(name) not in _TITLES for name in layout.texts)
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


def no_such_column(place: str, wanted: str, names: Iterable[str]) -> InputError:
    return InputError(f"{place}: no column is named {wanted!r}; choose among {_listed(names)}.")


def _listed(names: Iterable[str]) -> str:
    return f"{', '.join(f'{name!r:.40}' for name in names) or 'none':.600}"


def _bare(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name[:200]).casefold()


def _find(wanted: str, names: Sequence[str]) -> str | None:
    if wanted in names:
        return wanted
    bare = _bare(wanted)
    return next((name for name in names if _bare(name) == bare), None)

"""The visible text of HTML and Markdown, without a site's menus or a note's front matter."""

import logging
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hvsm.corpus.limits import MAX_HTML_NESTING
from hvsm.corpus.prose import Prose, plain_text
from hvsm.corpus.records import as_labels, plain
from hvsm.corpus.streams import Stream
from hvsm.document import RESERVED
from hvsm.errors import InputError

_FED_BYTES = 1 << 16
_UNSEEN_TAGS = frozenset({"script", "style", "template"})
# Every other tag separates words.
_INLINE_TAGS = frozenset(
    {"a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "q"}
    | {"s", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"}
)
_HEADING_TAGS = frozenset({"title", "h1", "h2", "h3", "h4", "h5", "h6"})
_HEADING_MARK = "\0"  # The parser lets no NUL through.
# The next three hold tags and ARIA roles; footers are also known by their class or id.
_CONTENT = frozenset({"main", "article", "blockquote", "figure"})
_MENUS = frozenset({"nav", "navigation", "menubar"})
_FOOTERS = frozenset({"footer", "contentinfo", "site-footer", "page-footer"})
# A restaurant's "menu" is content, so these are left out only where they are mostly links.
_LIKELY_MENU = re.compile(
    r"\b(?:(?:top|side|main|site)?(?:nav|navbar|navigation|menu)|sidebar|breadcrumbs?|toc|header"
    r"|headerlink|banner|aside|footer)\b"
)
_FRONT_MATTER = re.compile(
    r"\s*(---|\+\+\+)[ \t]*\n(.{0,65536}?\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S
)
_LABEL_KEYS = ("tags", "tag", "categories", "category", "labels", "label")


@dataclass(slots=True)
class _Candidate:
    """An open element that may be a menu or a footer, and the totals at its start."""

    is_certain: bool
    parts: int
    characters: int
    linked: int
    landmarks: int


class _VisibleText:
    """A target for lxml's parser, which so builds no tree."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._parts: list[str] = []
        self._open: list[tuple[bool, _Candidate | None]] = []  # With whether each is content.
        self._unseen = self._links = self._content = 0  # How many of each kind are open.
        self._characters = self._linked = self._landmarks = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) >= MAX_HTML_NESTING:
            raise InputError(
                f"{self._name}: tags are nested more than {MAX_HTML_NESTING:,} levels deep; "
                "close them, or save the page as text."
            )
        kinds = {tag, attributes.get("role", "")}
        is_content = not kinds.isdisjoint(_CONTENT)
        self._landmarks += "main" in kinds
        self._open.append((is_content, self._candidate(tag, kinds, attributes)))
        self._content += is_content
        self._unseen += tag in _UNSEEN_TAGS
        self._links += tag == "a"
        if tag not in _INLINE_TAGS:
            self._parts.append("\n" + _HEADING_MARK if tag in _HEADING_TAGS else "\n")

    def _candidate(
        self, tag: str, kinds: set[str], attributes: Mapping[str, str]
    ) -> _Candidate | None:
        names = [*kinds, *f"{attributes.get('class', '')} {attributes.get('id', '')}".split()]
        is_footer = not self._content and not _FOOTERS.isdisjoint(names)
        is_certain = is_footer or not kinds.isdisjoint(_MENUS)
        is_likely = is_certain or _LIKELY_MENU.search(" ".join(names).lower().replace("_", " "))
        if not is_likely or tag in ("html", "body", "main", *_HEADING_TAGS):
            return None
        totals = len(self._parts), self._characters, self._linked, self._landmarks
        return _Candidate(is_certain, *totals)

    def end(self, tag: str) -> None:
        is_content, opened = self._open.pop()
        self._content -= is_content
        self._unseen -= tag in _UNSEEN_TAGS
        self._links -= tag == "a"
        # One that was left unclosed, or only frames the page, holds the main text.
        if opened and opened.landmarks == self._landmarks:
            size, linked = self._characters - opened.characters, self._linked - opened.linked
            if opened.is_certain or 3 * linked > 2 * size:
                del self._parts[opened.parts :]
                self._characters, self._linked = opened.characters, opened.linked
        if tag not in _INLINE_TAGS:
            self._parts.append("\n")

    def data(self, text: str) -> None:
        if not self._unseen:
            self._parts.append(text.replace("\n", " "))
            size = len(text.strip())
            self._characters += size
            self._linked += size if self._links else 0

    def close(self) -> Prose:
        lines = (
            (" ".join(line.replace(_HEADING_MARK, "").split()), line.startswith(_HEADING_MARK))
            for line in "".join(self._parts).split("\n")
        )
        return Prose.of_lines([line for line in lines if line[0]])


def visible_text(html: str, name: str) -> Prose:
    from lxml import etree

    parser = etree.HTMLParser(target=_VisibleText(name), encoding="utf-8", huge_tree=True)
    content = html.encode() or b" "
    for start in range(0, len(content), _FED_BYTES):  # In pieces, so that a refusal stops it.
        parser.feed(content[start : start + _FED_BYTES])
    prose: Prose = parser.close()
    return prose


def html_text(stream: Stream) -> Prose:
    return visible_text(plain_text(stream).text, stream.name)


def markdown_text(stream: Stream) -> Prose:
    from html import escape

    from cmarkgfm import cmark

    fields, body = _front_matter(plain_text(stream).text, stream.name)
    keep_html = cmark.Options.CMARK_OPT_UNSAFE  # Only its text is taken.
    html = cmark.markdown_to_html_with_extensions(body, keep_html, ["table"])
    title, labels, metadata = "", list[str](), dict[str, Any]()
    for key, value in fields.items():
        if key.lower() == "title" and not isinstance(value, dict | list):
            title = f"<h1>{escape(str(value), quote=False)}</h1>"
        elif key.lower() in _LABEL_KEYS and not isinstance(value, dict):
            labels += as_labels(value, "," if isinstance(value, str) else None)
        elif key != RESERVED:
            metadata[key] = value
    prose = visible_text(html if html.startswith(title) else title + html, stream.name)
    return Prose(prose.text, prose.outline, labels, metadata)


def _front_matter(text: str, name: str) -> tuple[dict[str, Any], str]:
    """The fields of the YAML or TOML that opens a note, and the rest of it."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    import yaml

    try:
        if found[1] == "+++":
            fields = tomllib.loads(found[2])
        elif "*" in found[2] and any(isinstance(e, yaml.AliasEvent) for e in yaml.parse(found[2])):
            raise ValueError("it has aliases")  # A few of them can unfold into gigabytes.
        else:
            fields = yaml.safe_load(found[2])
        if not isinstance(fields, dict):  # Then the dashes are rules.
            return {}, text
        fields = {key: value for key, value in plain(fields).items() if value is not None}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        logging.getLogger("hvsm").warning(
            "%s: the front matter cannot be read (%.80s), so it is searched as text.",
            name,
            getattr(error, "problem", error),
        )
        return {}, text
    return fields, text[found.end() :]

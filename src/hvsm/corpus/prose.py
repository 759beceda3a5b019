"""The text of files that hold one document each."""

import re

from hvsm.corpus.limits import MAX_HTML_NESTING, MAX_RECORD_CHARACTERS, too_long
from hvsm.corpus.streams import Stream
from hvsm.errors import InputError

_FED_BYTES = 1 << 16
_UNSEEN_TAGS = frozenset({"script", "style", "template"})
# Every other tag separates words.
_INLINE_TAGS = frozenset(
    {"a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "q"}
    | {"s", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"}
)


def plain_text(stream: Stream) -> str:
    preview = stream.preview()[:65536]
    if len(re.findall(r"[\0-\x08\x0e-\x19]", preview.rstrip("\0"))) > 1 + len(preview) // 50:
        raise InputError(
            f"{stream.name}: holds binary data; convert it to text, or name its --encoding."
        )
    return stream.text()


class _VisibleText:
    """A target for lxml's parser, which so builds no tree."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._depth = 0
        self._parts: list[str] = []
        self._unseen = 0

    def start(self, tag: str, attributes: object) -> None:
        self._depth += 1
        if self._depth > MAX_HTML_NESTING:
            raise InputError(
                f"{self._name}: tags are nested more than {MAX_HTML_NESTING:,} levels deep; "
                "close them, or save the page as text."
            )
        self._unseen += tag in _UNSEEN_TAGS
        self._separate(tag)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._unseen -= tag in _UNSEEN_TAGS
        self._separate(tag)

    def _separate(self, tag: str) -> None:
        if tag not in _INLINE_TAGS:
            self._parts.append("\n")

    def data(self, text: str) -> None:
        if not self._unseen:
            self._parts.append(text.replace("\n", " "))

    def close(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._parts).split("\n"))
        return "\n".join(filter(None, lines))


def _visible_text(html: str, name: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(target=_VisibleText(name), encoding="utf-8", huge_tree=True)
    content = html.encode() or b" "
    for start in range(0, len(content), _FED_BYTES):  # In pieces, so that a refusal stops it.
        parser.feed(content[start : start + _FED_BYTES])
    text: str = parser.close()
    return text


def html_text(stream: Stream) -> str:
    return _visible_text(plain_text(stream), stream.name)


def markdown_text(stream: Stream) -> str:
    from cmarkgfm import cmark

    keep_html = cmark.Options.CMARK_OPT_UNSAFE  # Only its text is taken.
    html = cmark.markdown_to_html_with_extensions(plain_text(stream), keep_html, ["table"])
    return _visible_text(html, stream.name)


def pdf_text(stream: Stream) -> str:
    from pypdf import PdfReader

    pages, size = [], 0
    with stream.parsed_as("PDF") as file:
        for page in PdfReader(file).pages:
            pages.append(page.extract_text())
            size += len(pages[-1])
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(stream.name)
    # A broken font map can give halves of surrogate pairs, which are no characters.
    text = "\n\n".join(pages).encode("utf-16", "surrogatepass").decode("utf-16", "replace").strip()
    if not text:
        raise InputError(f"{stream.name}: the PDF holds no text; if it is a scan, run OCR on it.")
    return text


def docx_text(stream: Stream) -> str:
    """Paragraphs in reading order, those of tables and text boxes too, then the notes."""
    import docx
    from docx.oxml.parser import parse_xml

    with stream.parsed_as("a Word document") as file:
        document = docx.Document(file)
        roots = [document.element.body] + [
            parse_xml(part.blob)
            for part in document.part.package.iter_parts()
            if part.partname.endswith(("/footnotes.xml", "/endnotes.xml"))
        ]
        paragraphs = [
            # Runs may sit inside links and tracked insertions.
            "".join(run.text for run in paragraph.xpath("w:r | */w:r | */*/w:r"))
            for root in roots
            # A text box is stored twice, the second time as a fallback for old programs.
            for paragraph in root.xpath(
                ".//*[local-name()='p' and contains(namespace-uri(), 'wordprocessingml')]"
                "[not(ancestor::*[local-name()='Fallback'])]"
            )
        ]
    return "\n".join(filter(None, paragraphs))

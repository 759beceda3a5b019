"""The text of files that hold one document each."""

import re
from html.parser import HTMLParser

from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, too_long
from hvsm.corpus.streams import Stream
from hvsm.errors import InputError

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


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen += tag in _UNSEEN_TAGS
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in _UNSEEN_TAGS))
        self._separate(tag)

    def _separate(self, tag: str) -> None:
        if tag not in _INLINE_TAGS:
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.parts.append(re.sub(r"\s+", " ", data))


def _visible_text(html: str) -> str:
    parser = _VisibleText()
    # Browsers take "<![...>" for a comment; Python's parser fails on the kinds it does not know.
    parser.feed(html.replace("<![", "<! ["))
    parser.close()
    return "\n".join(filter(None, map(str.strip, "".join(parser.parts).split("\n"))))


def html_text(stream: Stream) -> str:
    return _visible_text(plain_text(stream))


def markdown_text(stream: Stream) -> str:
    from markdown_it import MarkdownIt

    return _visible_text(MarkdownIt().enable("table").render(plain_text(stream)))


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
    docx = stream.require("docx", extra="docx")
    with stream.parsed_as("a Word document") as file:
        document = docx.Document(file)
        roots = [document.element.body] + [
            docx.oxml.parse_xml(part.blob)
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

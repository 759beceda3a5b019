"""The text of files that hold one document each: plain text, PDF and Word."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, too_long
from hvsm.corpus.streams import Stream
from hvsm.document import Outline
from hvsm.errors import InputError

_CONTROLS = re.compile(r"[\0-\x08\x0e-\x19]")


@dataclass(slots=True)
class Prose:
    """A document as its file gives it, without an id."""

    text: str
    outline: Outline | None = None
    labels: Sequence[str] = ()
    metadata: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_lines(cls, lines: Sequence[tuple[str, bool]]) -> "Prose":
        """From blocks of text, each with whether it is a heading."""
        starts = accumulate((len(line) + 1 for line, _ in lines), initial=0)
        headings = [(at, line) for at, (line, is_one) in zip(starts, lines, strict=False) if is_one]
        return cls("\n".join(line for line, _ in lines), Outline(headings))


def plain_text(stream: Stream) -> Prose:
    preview = stream.preview()[:65536]
    if len(_CONTROLS.findall(preview.rstrip("\0"))) > 1 + len(preview) // 50:
        raise InputError(
            f"{stream.name}: holds binary data; convert it to text, or name its --encoding."
        )
    return Prose(stream.text())


def pdf_text(stream: Stream) -> Prose:
    from pypdf import PdfReader

    pages: dict[int, tuple[int, str]] = {}  # The offset and text of each page that has any.
    size = 0
    with stream.parsed_as("PDF") as file:
        reader = PdfReader(file)
        for number, page in enumerate(reader.pages, 1):
            # A broken font map can give halves of surrogate pairs, which are no characters.
            units = page.extract_text().encode("utf-16", "surrogatepass")
            if text := units.decode("utf-16", "replace").strip():
                pages[number] = size, text
                size += len(text) + 2
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(stream.name)
        headings = []
        with suppress(Exception):  # Damaged bookmarks are no reason to lose the text.
            headings = sorted(_bookmarks(reader, reader.outline, pages))
    if not pages:
        raise InputError(f"{stream.name}: the PDF holds no text; if it is a scan, run OCR on it.")
    outline = Outline(headings, [(start, number) for number, (start, _) in pages.items()])
    return Prose("\n\n".join(text for _, text in pages.values()), outline)


def _bookmarks(
    reader: Any, items: list[Any], pages: dict[int, tuple[int, str]]
) -> Iterator[tuple[int, str]]:
    """Each bookmark as a heading: on the line that shows its title, or else atop its page."""
    for item in items:
        if isinstance(item, list):
            yield from _bookmarks(reader, item, pages)
        elif (index := reader.get_destination_page_number(item)) is not None and index + 1 in pages:
            start, text = pages[index + 1]
            words = item.title.encode(errors="replace").decode().split()
            title = r"\s+".join(map(re.escape, words))
            found = re.search(rf"(?im)^[\d. ]{{0,20}}{title} *$", text)
            yield start + (found.start() if found else 0), " ".join(words)


def docx_text(stream: Stream) -> Prose:
    """Paragraphs in reading order, those of tables and text boxes too, then the notes."""
    import docx
    from docx.oxml.parser import parse_xml

    with stream.parsed_as("a Word document") as file:
        document = docx.Document(file)
        # A style's id is in the writer's language, and its name always in English.
        heading_styles = {
            style.style_id
            for style in document.styles
            if re.fullmatch(r"(?i)heading \d|title", style.name or "")
        }
        roots = [document.element.body] + [
            parse_xml(part.blob)
            for part in document.part.package.iter_parts()
            if part.partname.endswith(("/footnotes.xml", "/endnotes.xml"))
        ]
        lines = [
            (text, paragraph.style in heading_styles)
            for root in roots
            # A text box is stored twice, the second time as a fallback for old programs.
            for paragraph in root.xpath(
                ".//*[local-name()='p' and contains(namespace-uri(), 'wordprocessingml')]"
                "[not(ancestor::*[local-name()='Fallback'])]"
            )
            # Runs may sit inside links and tracked insertions.
            if (text := "".join(run.text for run in paragraph.xpath("w:r | */w:r | */*/w:r")))
        ]
    return Prose.of_lines(lines)

"""Menus, front matter, and the headings and pages of each format."""

import io

import docx
import pypdf
import pytest

from hvsm.corpus import read_documents
from hvsm.document import Document
from tests.corpus import samples

LINKS = '<a href="a">Home</a> | <a href="b">Shipping</a>'


def only(path):
    (document,) = read_documents(path)
    return document


@pytest.mark.parametrize(
    "frame",
    [
        "<nav>Go to {links}</nav>{main}<footer>All rights reserved</footer>",
        "<header>{links}</header><main>{main}</main><aside>{links}</aside>",
        '<div role="navigation">Menu</div>{main}<p role="contentinfo">Imprint',
        '<ul class="top main-menu"><li>{links}</ul>{main}<div id="footer">Imprint</div>',
        '<body class="has-sidebar"><div class="nav-content"><nav>{links}</nav>{main}</div>',
    ],
)
def test_menus_and_footers_are_left_out(write, frame):
    page = frame.format(links=LINKS, main="<h1>Rye</h1><p>It ripens early.</p>")
    assert only(write("a.html", page)).text == "Rye\nIt ripens early."


@pytest.mark.parametrize(
    "page",
    [
        '<div class="menu">Leek soup</div>',
        "<header><h1>Leek soup</h1></header>",
        "<article><footer>Leek soup</footer></article>",
        "<aside>Leek <a href='a'>soup</a></aside>",
        "<nav><main>Leek soup</main>",
    ],
)
def test_content_in_such_elements_stays(write, page):
    assert only(write("a.html", page)).text == "Leek soup"


@pytest.mark.parametrize(
    "front",
    [
        "---\ntitle: Rye & <oats>\ntags: [crop, 'a b']\nyear: 2020\nseen: 2024-01-31\nno_one:\n---",
        "\ufeff---\r\nTitle: Rye & <oats>\r\ntags: crop, a b\r\n"
        "year: 2020\r\nseen: '2024-01-31'\r\n...",
        '+++\ntitle = "Rye & <oats>"\ncategories = ["crop", "a b"]\n'
        "year = 2020\nseen = 2024-01-31\n+++",
    ],
)
@pytest.mark.parametrize("heading", ["", "# Rye & \\<oats>\n"])
def test_front_matter_gives_the_title_labels_and_metadata(write, front, heading):
    assert only(write("a.md", f"{front}\n{heading}It ripens.")) == Document(
        id="a.md",
        text="Rye & <oats>\nIt ripens.",
        labels=["crop", "a b"],
        metadata={"year": 2020, "seen": "2024-01-31"},
    )


@pytest.mark.parametrize("front", ["title: Rye: a crop", "a: &x [Rye]\nb: [*x, *x]", "Rye"])
def test_what_is_no_usable_front_matter_stays_text(write, caplog, front):
    document = only(write("a.md", f"---\n{front}\n---\nIt ripens."))
    assert ("Rye" in document.text, document.metadata) == (True, {})
    assert ("front matter cannot be read" in caplog.text) == (front != "Rye")


def word_with_headings():
    document = docx.Document()
    for number, text in enumerate(["Rye", "It ripens.", "Oats", "They wait."]):
        document.add_paragraph(text, style=None if number % 2 else "Heading 2")
    return samples.saved(document.save)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Rye\nIt ripens.\n\nOats\n----\nThey wait."),
        (
            "a.html",
            '<h1>Rye<a class="headerlink">¶</a></h1>It ripens.<h2><b>Oats</b></h2>They wait.',
        ),
        ("a.docx", word_with_headings()),
    ],
    ids=["md", "html", "docx"],
)
def test_headings_are_located(write, name, content):
    assert only(write(name, content)).outline.headings == [(0, "Rye"), (15, "Oats")]


@pytest.mark.parametrize("algorithm", [None, "RC4-128", "AES-128", "AES-256"])
def test_a_pdf_has_pages_and_bookmarks_even_if_encrypted_without_a_password(write, algorithm):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(samples.pdf("Rye", "", "Oats")))
    writer.add_outline_item(title="Oats", page_number=2)
    if algorithm:
        writer.encrypt("", "owner", algorithm=algorithm)
    document = only(write("a.pdf", samples.saved(writer.write)))
    assert document.text == "Rye\n\nOats"
    assert (document.outline.pages, document.outline.headings) == ([(0, 1), (5, 3)], [(5, "Oats")])

"""Small files in the binary formats."""

import io

import docx
import openpyxl
import pyarrow
import pyarrow.parquet
import pypdf
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def xlsx(**sheets):
    return saved(workbook(**sheets).save)


def parquet(**columns):
    return saved(lambda file: pyarrow.parquet.write_table(pyarrow.table(columns), file))


def word(*paragraphs, cells=()):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    for cell in cells:
        document.add_table(1, 1).cell(0, 0).text = cell
    return saved(document.save)


def pdf(*pages):
    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): item for key, item in entries.items()})

    writer = pypdf.PdfWriter()
    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(content.flate_encode())
    return saved(writer.write)


def revised_word():
    """Holds a link, a tracked insertion and deletion, and a footnote."""
    document = docx.Document()
    paragraph = document.add_paragraph("see")._p
    for tag, run in [
        ("hyperlink", '<w:t xml:space="preserve"> link</w:t>'),
        ("ins", '<w:t xml:space="preserve"> added</w:t>'),
        ("del", "<w:delText>removed</w:delText>"),
    ]:
        paragraph.append(parse_xml(f"<w:{tag} {nsdecls('w')}><w:r>{run}</w:r></w:{tag}>"))
    note = "<w:footnote><w:p><w:r><w:t>a note</w:t></w:r></w:p></w:footnote>"
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    return saved(document.save)

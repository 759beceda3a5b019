import gzip
from email.message import EmailMessage

import pytest

from hvsm.corpus import read_documents

SEPARATOR = b"From ann@example.org Tue Mar  3 08:15:00 2026\n"


def message(subject="Grüße", body="The gutter is blocked.", **content):
    mail = EmailMessage()
    mail["From"], mail["To"] = "Ann Ö <Ann@example.org>", "bo@example.org, cy@example.org"
    mail["Subject"], mail["Date"] = subject, "Tue, 03 Mar 2026 08:15:00 +0100"
    mail.set_content(body, **content)
    return mail


@pytest.mark.parametrize(
    "content",
    [
        {"cte": "base64"},
        {"cte": "quoted-printable", "charset": "iso-8859-1"},
        {"cte": "8bit"},
        {"subtype": "html"},
    ],
)
@pytest.mark.parametrize("name", ["a.eml", "inbox/17"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_message_is_its_subject_and_decoded_body(write, tmp_path, content, name, line_end):
    write(name, message(body="Café roof", **content).as_bytes().replace(b"\n", line_end))
    (document,) = read_documents(tmp_path)
    assert (document.id, document.text) == (name, "Grüße\n\nCafé roof")
    assert document.metadata == {
        "from": "ann@example.org",
        "to": ["bo@example.org", "cy@example.org"],
        "date": "2026-03-03T08:15:00+01:00",
    }


def test_alternatives_count_once_and_attachments_are_only_named(write):
    mail = message()
    mail.add_alternative("<p>The gutter is <b>blocked</b>.</p>", subtype="html")
    mail.add_attachment(b"\0\1", maintype="image", subtype="png", filename="roof.png")
    (document,) = read_documents(write("a.eml", mail.as_bytes()))
    assert document.text == "Grüße\n\nThe gutter is blocked."
    assert document.metadata["attachments"] == ["roof.png"]


def test_a_wrong_charset_and_broken_headers_lose_nothing(write):
    head = b"From: <<\nDate: soon\nSubject: Roof\nContent-Type: text/plain; charset=none\n\n"
    (document,) = read_documents(write("a.eml", head + "The café’s roof".encode()))
    assert document.text == "Roof\n\nThe café’s roof"


@pytest.mark.parametrize(("name", "pack"), [("a.mbox", bytes), ("Inbox", gzip.compress)])
def test_an_mbox_gives_a_document_for_each_message(write, name, pack):
    first = SEPARATOR + message("One", "From here on\n>From there").as_bytes() + b"\n"
    second = SEPARATOR + message("Two").as_bytes()
    one, two = read_documents(write(name, pack(first + second)))
    assert (one.text, two.text[:3]) == ("One\n\nFrom here on\nFrom there", "Two")
    assert one.id.startswith(f"{name}#")
    assert [document.id for document in read_documents(write(name, pack(second)))] == [two.id]


def test_a_maildir_is_labelled_by_its_mail_folders(write, tmp_path):
    for name in ("cur/1.M2.host:2,S", "new/2.host", "tmp/3", ".Sent/cur/4.host", ".Sent/new/5"):
        write(name, b"Subject: =?utf-8?q?caf=C3=A9?=\n\nroof")
    write("dovecot-uidlist", "3 V1")
    skipped = []
    assert [(d.id, d.labels, d.text) for d in read_documents(tmp_path, on_skip=skipped.append)] == [
        (".Sent/cur/4.host", ("Sent",), "café\n\nroof"),
        (".Sent/new/5", ("Sent",), "café\n\nroof"),
        ("cur/1.M2.host:2,S", (), "café\n\nroof"),
        ("new/2.host", (), "café\n\nroof"),
    ]
    assert [one.reason for one in skipped] == ["a mail program's own file"]


def test_a_text_that_only_looks_like_mail_stays_whole(write, tmp_path):
    text = "From: the editor\nSubject: roofs\n\nThey leak."
    write("letter", text)
    assert [document.text for document in read_documents(tmp_path)] == [text]

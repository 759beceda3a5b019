"""E-mail: single messages, and the mbox files that hold many."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hvsm.corpus.limits import MAX_RECORD_CHARACTERS, too_long
from hvsm.corpus.markup import visible_text
from hvsm.corpus.options import ReadOptions
from hvsm.corpus.prose import Prose
from hvsm.corpus.streams import Stream
from hvsm.errors import InputError

if TYPE_CHECKING:
    from email.message import EmailMessage

_SEPARATOR = re.compile(rb"From \S.{0,300} \d\d?:\d\d.* \d{4}")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:.*\n(?:[ \t].*\n)*+)++")
# A text may begin "From: ... Subject: ..." too, but only a mail program writes these.
_TRANSPORT = {b"mime-version", b"content-transfer-encoding", b"received", b"return-path"}


def format_of(head: bytes) -> str | None:
    """`mail` or `mbox`, if a file with no suffix starts as one."""
    if _SEPARATOR.match(head):
        return "mbox"
    headers = _HEADERS.match(head)
    names = set(re.findall(rb"(?m)^([\w-]+):", headers[0].lower())) if headers else set()
    return "mail" if b"from" in names and names & _TRANSPORT else None


def message_text(stream: Stream) -> Prose:
    content = stream.data.read(MAX_RECORD_CHARACTERS + 1)
    if len(content) > MAX_RECORD_CHARACTERS:
        raise too_long(stream.name)
    return _message(content, stream.name)


def mbox_messages(stream: Stream, options: ReadOptions) -> Iterator[tuple[str, Prose]]:
    """Each message, with where it was read. `mailbox` cannot read gzip or a pipe."""
    for number, content in enumerate(_split(stream), 1):
        origin = f"{stream.name}, message {number}"
        try:
            yield origin, _message(content, origin)
        except InputError as error:
            options.bad_row(origin, str(error))


def _split(stream: Stream) -> Iterator[bytes]:
    message = bytearray()
    while line := stream.data.readline(MAX_RECORD_CHARACTERS):
        if _SEPARATOR.match(line):
            if message.strip():
                yield bytes(message)
            message.clear()
        else:
            message += line[1:] if line.startswith(b">From ") else line
            if len(message) > MAX_RECORD_CHARACTERS:
                raise too_long(stream.name)
    if message.strip():
        yield bytes(message)


def _message(content: bytes, origin: str) -> Prose:
    """The subject and the body as the text, and the people, date and attachments as metadata."""
    from email import message_from_bytes, policy

    try:
        message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
        subject = str(message["subject"] or "").strip()
        text = "\n\n".join(filter(None, (subject, _body(message, origin))))
        return Prose(text, metadata=_metadata(message))
    except InputError:
        raise
    except Exception as error:  # The parser raises nearly any type on a damaged header.
        raise InputError(f"{origin}: cannot be read as mail ({error!s:.200}).") from error


def _body(message: "EmailMessage", origin: str) -> str:
    for kind in ("plain", "html"):
        if (part := message.get_body((kind,))) is None:
            continue
        payload: Any = part.get_payload(decode=True)
        try:
            text: str = payload.decode(part.get_content_charset() or "utf-8")
        except (LookupError, UnicodeError):  # Mail programs often state the wrong one, or none.
            import chardet

            text = payload.decode(chardet.detect(payload)["encoding"] or "utf-8", "replace")
        if kind == "html":
            text = visible_text(text, origin).text
        if text := text.replace("\r\n", "\n").strip():
            return text
    return ""


def _metadata(message: "EmailMessage") -> dict[str, Any]:
    from email.utils import getaddresses, parsedate_to_datetime

    # The raw headers, since the strict parser fails on the addresses that real mail has.
    raw = {name.lower(): str(value) for name, value in message.raw_items()}
    metadata: dict[str, Any] = {}
    for name in ("from", "to", "cc"):
        written = raw.get(name, "").encode(errors="surrogateescape").decode(errors="replace")
        addresses = [address.lower() for _, address in getaddresses([written]) if address]
        metadata[name] = addresses[0] if name == "from" and addresses else addresses
    with suppress(ValueError, OverflowError):
        metadata["date"] = parsedate_to_datetime(raw.get("date", "")).isoformat()
    metadata["attachments"] = list(filter(None, (part.get_filename() for part in message.walk())))
    return {name: value for name, value in metadata.items() if value}

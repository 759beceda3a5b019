"""Damaged files give documents that can be stored, or an InputError: never another exception."""

import gzip
import random

import pytest

from hvsm.corpus import read_documents, read_qrels, read_queries
from hvsm.document import Document
from hvsm.errors import InputError
from tests.corpus import samples

ROW = '{"id": 1.10, "title": "Café", "text": "a\\nb", "label": ["x"], "metadata": {"n": [1, {}]}}'
TABLE = 'Sales\n\nid,text,label,metadata\n007,"Café, ""a""\nb","[""x""]","{""n"": 1}"\n8,oil,y,\n'
SEEDS = {
    "a.jsonl": f"{ROW}\n{ROW}\n".encode(),
    "a.json": f"[{ROW},\n{ROW}]".encode(),
    "wrapped.json": f'{{"data": [{ROW}, "b"]}}'.encode(),
    "a.jsonl.gz": gzip.compress(ROW.encode(), mtime=0),
    "a.csv": TABLE.encode(),
    "wide.csv": TABLE.encode("utf-16"),
    "a.tsv": TABLE.replace(",", "\t").encode("cp1252"),
    "unnamed": TABLE.encode(),
    "a.txt": "1 0 a 1\n1 0 é 0\n".encode(),
    "a.html": b"<!DOCTYPE html><p class='a'>caf&eacute; &#233;<script>x</script><![CDATA[a]]></p>",
    "a.md": b"# a\n\n[b](c) <b>d</b> &#233;\n\n|a|b|\n|-|-|\n|1|2|\n",
    "a.xlsx": samples.xlsx(Data=[["id", "text"], [1, "a"]]),
    "a.parquet": samples.parquet(id=[1, 2], text=["a", "b"]),
    "a.pdf": samples.pdf("wheat"),
    "a.docx": samples.word("wheat"),
}
SPLICES = [
    *(bytes([byte]) for byte in b"\0\n\r\t\"',;|[]{}<>\\&\xff\xe9"),
    *(b"\xef\xbb\xbf", b"\xef\xbf\xbf", b"\\ud800", b"\\\\ud800", b"&#xd800;", b"<![", b"<!"),
    *(b"null", b"NaN", b"1e999", b"9" * 5000, b"&#" + b"9" * 5000, b"text", b"[" * 1500),
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(content))
        other = rng.randint(0, len(content))
        piece = rng.choice(
            [b"", rng.choice(SPLICES), rng.randbytes(1), content[other : other + 12]]
        )
        content[at : at + rng.choice([0, 0, 1, len(piece), 8])] = piece
    return bytes(content[: rng.randint(0, len(content))] if rng.random() < 0.1 else content)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rounds", [30, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(write, name, rounds):
    rng = random.Random(f"{name} {rounds}")
    for _ in range(rounds):
        path = write(name, damaged(SEEDS[name], rng))
        read = rng.choice([read_documents, read_queries])
        try:
            for document in read(path, skip_bad_rows=rng.random() < 0.5):
                assert Document.from_bytes(document.to_bytes()) == document
            assert read_qrels(path)
        except InputError as error:
            message = str(error)
            assert message.startswith(str(path))
            assert "cannot be stored" not in message  # The reader must catch it, to skip the row.

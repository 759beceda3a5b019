"""`hvsm serve` under load on loopback: searches a second and their latency, then during writes.

python -m benchmarks.service [--data FOLDER] [--corpus NAME] [--index FOLDER] [--seconds N]

The callers run on the same cores as the service. Each sends its next search when it has read the
last reply. An index given by --index is built if it is missing, and kept.
"""

import asyncio
import re
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle
from pathlib import Path

import numpy as np
import orjson
import uvloop

from benchmarks.corpora import parser
from benchmarks.timing import table
from benchmarks.workloads import CORPORA, workload
from hvsm import Index
from hvsm.corpus import read_documents

CONNECTIONS = 16
WRITES_A_SECOND = 10


def message(method: str, path: str, body) -> bytes:
    content = orjson.dumps(body)
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


async def caller(port: int, messages, until: float, pause: float = 0) -> list[tuple[float, bool]]:
    """The seconds that each call took, and whether it succeeded."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    calls = []
    while (start := time.perf_counter()) < until:
        writer.write(next(messages))
        head = await reader.readuntil(b"\r\n\r\n")
        orjson.loads(await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1])))
        calls.append((time.perf_counter() - start, head.startswith(b"HTTP/1.1 200")))
        if pause:
            await asyncio.sleep(start + pause - time.perf_counter())
    writer.close()
    return calls


def writes():
    for number in count():
        yield message("PUT", "/documents", [{"id": f"new-{number}", "text": "A new document."}])
        yield message("DELETE", "/documents", [f"new-{number}"])


async def load(port: int, searches, seconds: float, *, with_writes: bool) -> list[str]:
    until = time.perf_counter() + seconds
    written, *searched = await asyncio.gather(
        caller(port, writes(), until if with_writes else 0, 1 / WRITES_A_SECOND),
        *(caller(port, searches, until) for _ in range(CONNECTIONS)),
    )
    calls = [call for own in searched for call in own]
    median, slow = 1000 * np.percentile([took for took, _ in calls], [50, 99])
    errors = sum(not succeeded for _, succeeded in calls + written)
    figures = f"{len(calls) / seconds:,.0f}", f"{median:.1f}", f"{slow:.1f}"
    return [*figures, str(len(written)), str(errors)]


def measure(index: Path, queries: list[str], seconds: float) -> None:
    command = [sys.executable, "-m", "hvsm", "serve", "-i", index, "--port", "0", "--write"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            said = next(line for line in service.stderr if line.startswith(("Serving", "Error")))
            port, rows = int(re.search(r"127\.0\.0\.1:(\d+)", said)[1]), []
            for name, options, with_writes in (
                ("With snippets, the default", {}, False),
                ("Without snippets", {"snippets": False}, False),
                ("With snippets, during writes", {}, True),
            ):
                bodies = cycle([message("POST", "/search", {"text": q} | options) for q in queries])
                rows.append(
                    [name, *uvloop.run(load(port, bodies, seconds, with_writes=with_writes))]
                )
        finally:
            service.terminate()
    print(table(["Ten hits", "Searches a second", "Median ms", "99% ms", "Writes", "Errors"], rows))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpus", choices=CORPORA, default="100k")
    options.add_argument("--index", type=Path)
    options.add_argument("--seconds", type=float, default=8)
    arguments = options.parse_args()
    work = workload(arguments.corpus, arguments.data, arguments.cache)
    with tempfile.TemporaryDirectory() as scratch:
        location = arguments.index or Path(scratch) / "index.hvsm"
        if not location.exists():
            with Index.create(location) as index:
                index.add(read_documents(work.source))
        measure(location, work.short, arguments.seconds)


if __name__ == "__main__":
    main()

"""Starts a server, and prints the variables that reach it. Ctrl-C or SIGTERM stops it."""

import argparse
import shlex
import signal
import sys
from contextlib import suppress

from tests.servers.engines import available_engines, start

parser = argparse.ArgumentParser(prog="python -m tests.servers", description=__doc__)
parser.add_argument("engine", choices=["opensearch", "elasticsearch"])
parser.add_argument("--heap", default="1g", help="Java heap size (default: %(default)s)")
arguments = parser.parse_args()
if arguments.engine not in available_engines():
    parser.error("Elasticsearch is fetched with Maven, and mvn is not on PATH")

signal.signal(signal.SIGTERM, signal.default_int_handler)
with (
    suppress(KeyboardInterrupt),
    start(arguments.engine, heap=arguments.heap, quick_start=False) as server,
):
    variables = {"HVSM_TEST_URL": server.url, **server.environment}
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()]
    sys.stdout.write(f"# {server.engine} {server.version}\n{''.join(lines)}")
    sys.stdout.flush()
    signal.pause()

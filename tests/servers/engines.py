"""Starts one-node OpenSearch and Elasticsearch clusters on loopback."""

import json
import os
import re
import secrets
import shutil
import time
from contextlib import contextmanager, suppress
from dataclasses import replace

import urllib3

from tests.servers import downloads, process
from tests.servers.server import RequestFailed, Server

OPENSEARCH_VERSION = "3.5.0"
ELASTICSEARCH_VERSION = "8.19.0"
DEFAULT_HEAP = "512m"
START_SECONDS = 300

_SETTINGS = {
    "discovery.type": "single-node",
    "network.host": "127.0.0.1",
    # The system picks free ports, and the node writes them to logs/http.ports.
    "http.port": 0,
    "transport.port": 0,
    "node.portsfile": True,
    # A disk that is 90% full would otherwise refuse new indexes.
    "cluster.routing.allocation.disk.threshold_enabled": False,
}


def available_engines():
    return ["opensearch", "elasticsearch"] if shutil.which("mvn") else ["opensearch"]


def start(engine, **options):
    return {"opensearch": opensearch, "elasticsearch": elasticsearch}[engine](**options)


@contextmanager
def opensearch(*, heap=DEFAULT_HEAP, quick_start=True, settings=None):
    """OpenSearch with Painless, over plain HTTP.

    `quick_start` suits tests, never timings: no optimising compiler, and the data in memory.
    """
    home = downloads.opensearch_home(os.environ.get("HVSM_TEST_OPENSEARCH") or OPENSEARCH_VERSION)
    with process.scratch_folder(in_memory=quick_start) as folder:
        _configure("opensearch", home, folder, heap, quick_start, settings or {})
        process.hand_over(folder)
        with _serving(
            home / "bin/opensearch", folder, _environment("OPENSEARCH", folder)
        ) as server:
            yield server


@contextmanager
def elasticsearch(*, heap=DEFAULT_HEAP, quick_start=True, settings=None):
    """Elasticsearch without Painless, behind TLS and a password. Options as for `opensearch`."""
    import trustme

    home = downloads.elasticsearch_home(ELASTICSEARCH_VERSION)
    security = {
        "xpack.security.enabled": True,
        "xpack.security.autoconfiguration.enabled": False,
        "xpack.security.http.ssl.enabled": True,
        "xpack.security.http.ssl.key": "server.key",
        "xpack.security.http.ssl.certificate": "server.pem",
        "resource.reload.interval.high": "200ms",  # how soon `user_with` takes effect
    }
    with process.scratch_folder(in_memory=quick_start) as folder:
        _configure("elasticsearch", home, folder, heap, quick_start, security | (settings or {}))
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate.private_key_pem.write_to_path(folder / "config/server.key")
        certificate.cert_chain_pems[0].write_to_path(folder / "config/server.pem")
        process.hand_over(folder)

        environment = _environment("ES", folder)
        password = secrets.token_hex(16)
        set_password = [home / "bin/elasticsearch-keystore", "add", "-xf", "bootstrap.password"]
        process.run(set_password, folder, environment, stdin=password)
        access = {"ca_file": str(folder / "ca.pem"), "username": "elastic", "password": password}
        with _serving(home / "bin/elasticsearch", folder, environment, **access) as server:
            yield replace(server, security_folder=folder / "config")


def _configure(engine, home, folder, heap, quick_start, settings):
    """Lay out `folder` so that the node writes nothing to its installation."""
    config = folder / "config"
    shutil.copytree(home / "config", config)
    for name in ("data", "logs", "tmp"):
        (folder / name).mkdir()
    paths = {"path.data": str(folder / "data"), "path.logs": str(folder / "logs")}
    (config / f"{engine}.yml").write_text(json.dumps(_SETTINGS | paths | settings))

    shipped = (config / "jvm.options").read_text().splitlines()
    options = [line for line in shipped if "logs/" not in line and "HeapDump" not in line]
    options += [f"-Xms{heap}", f"-Xmx{heap}"]
    if quick_start:
        options = [line for line in options if not re.search("G1|InitiatingHeap", line)]
        options += ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    (config / "jvm.options").write_text("\n".join(options) + "\n")


def _environment(prefix, folder):
    return {
        f"{prefix}_JAVA_HOME": str(downloads.java_home()),
        f"{prefix}_PATH_CONF": str(folder / "config"),
        f"{prefix}_TMPDIR": str(folder / "tmp"),
    }


@contextmanager
def _serving(program, folder, environment, **access):
    log, ports = folder / "console.log", folder / "logs/http.ports"
    scheme = "https" if "ca_file" in access else "http"
    deadline = time.monotonic() + START_SECONDS
    with process.running([program], folder, environment, log=log) as node:
        while node.poll() is None and time.monotonic() < deadline:
            with suppress(FileNotFoundError, RequestFailed, urllib3.exceptions.HTTPError):
                server = Server(url=f"{scheme}://{ports.read_text().split()[0]}", **access)
                server.request("GET", "/_cluster/health?wait_for_status=yellow&timeout=1s")
                break
            time.sleep(0.2)
        else:
            raise RuntimeError(f"{program.name} did not start:\n{log.read_text()[-4000:]}")
        yield server.identified()

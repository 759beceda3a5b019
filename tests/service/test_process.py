"""`hvsm serve` as a process, on loopback."""

import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import pytest

from hvsm.errors import InputError
from tests.samples import build


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_workers_answer_during_writes_and_stop_together(tmp_path):
    build(tmp_path / "index.hvsm").close()
    command = [sys.executable, "-m", "hvsm", "serve", "--port=0", "--workers=2", "--write"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = next(line for line in process.stderr if line.startswith(("Serving", "Error")))
            url = re.fullmatch(r"Serving .* at (http://127\.0\.0\.1:\d+)/ .*\n", said)[1]
            headers = {"Connection": "close"}  # So that each call may meet another worker.

            def write_and_find(number):
                own = {"id": f"new-{number}", "text": "quinoa", "metadata": {"n": number}}
                client.put("/documents", json=[own]).raise_for_status()
                found = client.post("/search", json={"text": "quinoa", "where": {"n": number}})
                return [hit["id"] for hit in found.raise_for_status().json()["hits"]]

            with (
                httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client,
                ThreadPoolExecutor(4) as pool,
            ):
                found = list(pool.map(write_and_find, range(12)))
            assert found == [[f"new-{number}"] for number in range(12)]
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()  # It ends only when every worker has.


def test_an_address_beyond_loopback_needs_a_key(articles, monkeypatch):
    monkeypatch.setattr("hvsm.service.running._listener", lambda *_: pytest.fail("it would listen"))
    for host in ("0.0.0.0", "::", "", "search.example"):
        with pytest.raises(InputError, match="HVSM_SERVE_KEY"):
            articles.serve(host=host)


def test_a_port_that_is_taken_or_impossible_gets_a_message(articles):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for port in (taken.getsockname()[1], 70_000):
            with pytest.raises(InputError, match=f"port {port}: .* --port"):
                articles.serve(port=port)

"""The ways to a server: hvsm's own connections, gateways, and the engines' official clients."""

import datetime
import json
import multiprocessing
import os
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hvsm import Document, Index
from hvsm.errors import IndexNotFoundError, InputError, StorageError
from hvsm.stores import Connection
from hvsm.stores.server.client import Client, RefusedError, json_line
from tests.samples import ARTICLES
from tests.servers.clients import official_client
from tests.servers.server import VARIABLES


def name_of(location):
    return location.rpartition("/")[2]


def test_an_official_client_does_every_job(server, server_location, monkeypatch):
    for variable in VARIABLES.values():
        monkeypatch.setenv(variable, "not for a client")
    name = name_of(server_location)
    with closing(official_client(server)) as client:
        with pytest.raises(IndexNotFoundError):
            Index.open(name, client=client)
        with Index.create(name, client=client) as index:
            index.add([*ARTICLES, Document(id="a/b ü?", text="Žito and quinoa")])
        with Index.open(name, client=client) as index:
            assert index.search("žito")[0].id == "a/b ü?"
            assert index.classify(ARTICLES[0].text).label in ARTICLES[0].labels
            assert index.delete("a/b ü?").deleted == 1
            assert len(list(index.export())) == len(ARTICLES)
            assert index.info()["store"] == server.engine
            assert index.info()["location"] == server_location
            with pytest.raises(InputError, match="trem"):
                index.search("wheat", filter={"trem": {}})
            index.drop()
        with pytest.raises(IndexNotFoundError):  # The client is still open.
            Index.open(name, client=client)


@pytest.mark.usefixtures("impatient")
def test_faults_behind_an_official_client_are_retried_or_named(server, articles, proxy):
    with closing(official_client(server, proxy.url)) as client:
        index = Index.open(name_of(articles), client=client)
        busy = proxy.on("POST", "search", status=429, times=5)
        assert index.search("wheat")
        assert busy.applied == 5
        proxy.on(None, "", drop="before", times=None)
        with pytest.raises(StorageError, match="Cannot reach"):
            index.search("wheat")


def test_a_client_stands_alone(server):
    with pytest.raises(InputError, match="OpenSearch, not str"):
        Index.open("news", client=server.url)
    with closing(official_client(server)) as client:
        with pytest.raises(InputError, match="name of the index"):
            Index.open(f"{server.url}/news", client=client)
        with pytest.raises(InputError, match="give no others"):
            Index.open("news", client=client, api_key="eA==")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("is_official", [False, True])
def test_forked_workers_get_their_own_hits(server, articles, is_official):
    client = {"client": official_client(server)} if is_official else {}
    index = Index.open(name_of(articles) if client else articles, **client)

    def ids(article):
        return [hit.id for hit in index.search(article.text)]

    def work(article, expected):
        assert all(ids(article) == expected for _ in range(8))

    jobs = [(article, ids(article)) for article in ARTICLES[:4]]
    workers = [multiprocessing.get_context("fork").Process(target=work, args=j) for j in jobs[1:]]
    for worker in workers:
        worker.start()
    try:
        work(*jobs[0])
    finally:
        for worker in workers:
            worker.join(30)
            worker.kill()
    assert [worker.exitcode for worker in workers] == [0, 0, 0]


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, {"message": "no Route matched"}),
        (404, {"status": 404, "error": "no Route matched", "path": "/news"}),
        (403, {"Message": "no Route matched"}),
        (401, {"message": "no Route matched"}),
    ],
)
def test_a_gateway_is_quoted_and_not_taken_for_the_engine(server_location, proxy, status, body):
    proxy.on(None, "", status=status, body=body, times=None)
    with pytest.raises(StorageError, match="no Route matched"):
        Index.open(proxy.location(server_location))


def test_a_request_that_is_too_large_goes_in_parts(articles, proxy):
    proxy.on(None, "", only_if=lambda r: len(r.body) > 70, status=413, body=b"<html>", times=None)
    client, path = Client.to(proxy.location(articles), Connection()), "/_msearch"
    items = [json_line({"index": name_of(articles)}) + json_line({"size": n}) for n in range(6)]
    replies = [r for reply in client.send_in_parts("POST", path, items) for r in reply["responses"]]
    assert [len(reply["hits"]["hits"]) for reply in replies] == list(range(6))
    with pytest.raises(RefusedError, match="too large"):
        list(client.send_in_parts("POST", path, [b"".join(items)]))


def test_a_ca_without_key_usage_is_trusted_where_python_is_strict(tmp_path, monkeypatch):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)

    def certificate(subject, extension):
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("ca", subject))
        hour = datetime.timedelta(hours=1)
        builder = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - hour, now + hour
        )
        signed = builder.add_extension(extension, critical=False).sign(key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    host = x509.SubjectAlternativeName([x509.DNSName("localhost")])
    (tmp_path / "ca.pem").write_bytes(certificate("ca", x509.BasicConstraints(True, None)))
    (tmp_path / "server.pem").write_bytes(secret + certificate("server", host))

    def strict_context(lenient=ssl.create_default_context):
        context = lenient()
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n")
            self.wfile.write(json.dumps({"ok": 1}).encode())

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.handle_request, daemon=True).start()
        url = f"https://localhost:{listener.server_port}/news"
        with closing(Client.to(url, Connection(ca_file=tmp_path / "ca.pem"))) as client:
            assert client.request("GET", "/") == {"ok": 1}

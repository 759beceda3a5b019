"""Credentials, TLS and privileges."""

from base64 import b64encode

import pytest

from hvsm import Document, Index
from hvsm.errors import InputError, StorageError
from hvsm.stores import Connection, open_store
from hvsm.stores.server import read_index
from hvsm.stores.server.client import Client
from hvsm.stores.server.source import check_sources
from tests.samples import ARTICLES, build
from tests.servers import user_with
from tests.servers.server import VARIABLES

# The roles of docs/connecting.md.
READER = ["read", "view_index_metadata"]
WRITER = ["read", "write", "manage"]


@pytest.fixture
def anonymous(monkeypatch):
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def secured(server):
    if not server.security_folder:
        pytest.skip("only the test Elasticsearch has TLS and users")
    return server


def authorizations(proxy):
    return {request.headers.get("authorization") for request in proxy.requests}


def basic(login):
    return f"Basic {b64encode(login.encode()).decode()}"


@pytest.mark.parametrize(
    ("login", "options", "variables", "header"),
    [
        ("", {"api_key": "c2VjcmV0"}, {}, "ApiKey c2VjcmV0"),
        ("", {}, {"HVSM_API_KEY": "id:secret"}, "ApiKey aWQ6c2VjcmV0"),
        ("", {"username": "ann"}, {"HVSM_PASSWORD": "secret"}, basic("ann:secret")),
        ("", {"username": "ann", "password": "ß"}, {"HVSM_API_KEY": "eA=="}, basic("ann:ß")),
        ("ann:se/cr@t@", {}, {"HVSM_API_KEY": "eA=="}, basic("ann:se/cr@t")),
    ],
)
@pytest.mark.usefixtures("anonymous")
def test_credentials_become_one_header(proxy, monkeypatch, login, options, variables, header):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    proxy.on(None, "", status=401)
    with pytest.raises(StorageError, match="refused the credentials"):
        Index.open(f"{proxy.url.replace('//', '//' + login)}/news", **options)
    assert authorizations(proxy) == {header}


@pytest.mark.usefixtures("anonymous")
def test_a_password_reaches_no_message_even_if_the_server_repeats_it(proxy, hvsm):
    proxy.on(None, "", status=500, body={"error": f"bad hunter2, {basic('ann:hunter2')}"})
    location = f"{proxy.url.replace('//', '//ann:hunter2@')}/news"
    done = hvsm("info", "-i", location, status=1)
    assert "bad ***, Basic ***" in " ".join(done.stderr.split())
    assert "hunter2" not in done.stdout + done.stderr + str(
        Client.to(location, Connection()).address
    )


@pytest.mark.usefixtures("anonymous")
def test_a_redirect_is_not_followed(proxy):
    proxy.on(None, "", status=307, headers={"Location": f"{proxy.url}/elsewhere"})
    with pytest.raises(StorageError, match="307"):
        Index.open(f"{proxy.url}/news", api_key="eA==")
    assert len(proxy.requests) == 1


def test_a_source_on_another_server_gets_only_its_own_credentials(
    server_location, proxy, monkeypatch, hvsm
):
    proxy.on(None, "", status=401, times=None)
    done = hvsm("index", f"{proxy.url}/posts", "-i", server_location, status=1)
    assert "HVSM_SOURCE_API_KEY" in done.stderr
    monkeypatch.setenv("HVSM_SOURCE_API_KEY", "eA==")
    with pytest.raises(InputError):
        list(
            read_index(
                f"{proxy.url}/posts", Connection(api_key="eQ=="), destination=server_location
            )
        )
    assert authorizations(proxy) == {None, "ApiKey eA=="}


@pytest.mark.parametrize("destination", [None, "news.hvsm", "https://elsewhere.invalid/news"])
@pytest.mark.usefixtures("anonymous")
def test_the_credentials_of_an_index_do_not_reach_a_source(proxy, monkeypatch, destination):
    monkeypatch.setenv("HVSM_API_KEY", "eA==")
    proxy.on(None, "", status=401, times=None)
    given = Connection(username="ann", password="secret") if destination else None
    with pytest.raises(InputError, match="HVSM_SOURCE_API_KEY"):
        list(read_index(f"{proxy.url}/posts", given, destination=destination))
    assert authorizations(proxy) == {None}


@pytest.mark.usefixtures("anonymous")
def test_a_source_on_the_server_of_the_index_shares_its_credentials(proxy, monkeypatch):
    monkeypatch.setenv("HVSM_API_KEY", "eA==")
    monkeypatch.setenv("HVSM_INDEX", f"{proxy.url}/news")
    proxy.on(None, "", status=401)
    with pytest.raises(InputError):
        list(read_index(f"{proxy.url}/posts"))
    assert authorizations(proxy) == {"ApiKey eA=="}


def test_the_credentials_of_a_source_are_for_one_server(monkeypatch):
    sources = ["https://a.invalid/x", "https://a.invalid/y", "news.csv", "https://u:p@b.invalid/x"]
    check_sources([*sources, "https://c.invalid/x"])
    monkeypatch.setenv("HVSM_SOURCE_API_KEY", "eA==")
    check_sources(sources)
    with pytest.raises(InputError, match="one server at a time"):
        check_sources([*sources, "https://c.invalid/x"])


def test_a_cloud_id_names_the_host(monkeypatch, tmp_path):
    monkeypatch.setenv("HVSM_CLOUD_ID", "name:" + b64encode(b"cloud.invalid:9243$abc$def").decode())
    assert str(Client.to("news", Connection()).address) == "https://abc.cloud.invalid:9243/news"
    assert not open_store(str(tmp_path), Connection()).location.startswith("http")
    with pytest.raises(InputError, match="Cloud ID"):
        open_store("news", Connection(cloud_id="nonsense"))


@pytest.mark.usefixtures("impatient")
def test_tls_is_verified_and_a_password_is_needed(secured, articles, anonymous, tmp_path):
    login = {"username": secured.username, "password": secured.password}
    with pytest.raises(StorageError, match=r"CERTIFICATE_VERIFY_FAILED.*HVSM_CA_FILE"):
        Index.open(articles, **login)
    with pytest.raises(InputError, match=r"CA file.*missing.pem"):
        Index.open(articles, **login, ca_file=tmp_path / "missing.pem")
    with pytest.raises(StorageError, match="asks for credentials"):
        Index.open(articles, ca_file=secured.ca_file)
    with Index.open(articles, **login, ca_file=secured.ca_file) as index:
        assert len(index) == len(ARTICLES)


def test_the_documented_privileges_suffice(secured, server_location):
    name = server_location.rpartition("/")[2]

    def login(privileges, names=(name, f"{name}.hvsm-*")):
        user = user_with(secured, {"indices": [{"names": names, "privileges": privileges}]})
        return {"username": user.username, "password": user.password}

    with build(server_location, **login(WRITER)) as writer:
        writer.add([Document(id="x", text="oats", labels="farming", metadata={"new": 1})])
        writer.delete(["x"])
        writer.rebuild()
        writer.fit(method="knn")
        with Index.open(server_location, **login(READER)) as reader:
            assert reader.search("wheat", where="year>2000")
            assert reader.similar(id=ARTICLES[0].id, explain=True)
            assert reader.classify("wheat").neighbors[0].text
            assert reader.keywords(id=ARTICLES[0].id)
            assert reader.evaluate(folds=2)
            assert reader.info(check=True, mapping=True)["documents"] == len(list(reader.export()))
            with pytest.raises(StorageError, match="Grant the privileges"):
                reader.delete([ARTICLES[0].id])
        for privileges in (["read"], ["view_index_metadata"]):
            with pytest.raises(StorageError, match="Grant the privileges"):
                Index.open(server_location, **login(privileges))
        secured.request("PUT", f"/{name}-posts/_doc/1?refresh", {"text": "a"})
        source = Connection(**login(["read"], [f"{name}-posts"]))
        assert len(list(read_index(f"{server_location}-posts", source))) == 1
        writer.drop()

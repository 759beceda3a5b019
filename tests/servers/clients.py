"""The engines' official Python clients, set up for a test server."""


def official_client(server, url=None):
    """`url` is another way to the server, such as a proxy's."""
    url = url or server.url
    login = (server.username, server.password) if server.username else None
    tls = {"ca_certs": server.ca_file} if server.ca_file and url.startswith("https") else {}
    if server.engine == "opensearch":
        from opensearchpy import OpenSearch

        return OpenSearch(url, http_auth=login, **tls)
    from elasticsearch import Elasticsearch

    return Elasticsearch(url, basic_auth=login, api_key=server.api_key, **tls)

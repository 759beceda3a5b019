"""A team that runs an index of its own, and writes to it without hvsm."""

from hvsm import Index
from tests.samples import ARTICLES

MAPPING = {
    "dynamic": "strict",
    "_meta": {"team": "newsroom"},
    "properties": {
        "post": {"properties": {"body": {"type": "text"}, "year": {"type": "integer"}}},
        "topic": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
        "desk": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
        "day": {"type": "date", "format": "dd/MM/yyyy"},
        "code": {"type": "keyword"},
        "notes": {"type": "nested", "properties": {"by": {"type": "keyword"}}},
    },
}


def post(text, topic=None, **others):
    return {"post": {"body": text}, **({"topic": topic} if topic else {}), **others}


SOURCES = {
    article.id: {
        "post": {"body": article.text, "year": article.metadata["year"]},
        "topic": article.labels[0],
        "desk": ("Home News", "World")[number % 2],
        "day": f"{number % 28 + 1:02}/03/2024",
        "code": ("3.1", "3.10")[number % 2],
        "notes": [{"by": "ann"}] * (number % 3),
    }
    for number, article in enumerate(ARTICLES)
}


class Owner:
    def __init__(self, server, location):
        self.server, self.location, self.name = server, location, location.rpartition("/")[2]

    def request(self, method, path="", body=None):
        return self.server.request(method, f"/{self.name}{path}", body)

    def create(self, suffix="", mapping=MAPPING, aliases=None, **settings):
        settings = {"number_of_shards": 2, "number_of_replicas": 0} | settings
        body = {"settings": settings, "mappings": mapping, "aliases": aliases or {}}
        self.request("PUT", suffix, body)
        return self

    def load(self, sources=SOURCES, suffix="", **options):
        lines = [
            line
            for id_, source in sources.items()
            for line in ({"index": {"_id": id_, **options}}, source)
        ]
        assert not self.request("POST", f"{suffix}/_bulk?refresh", lines)["errors"]
        return self

    def attach(self, location=None, **options):
        columns = {"text_columns": "post.body", "label_column": "topic"}
        return Index.attach(location or self.location, **columns | options)

    def sources(self, *without):
        self.request("POST", "/_refresh")
        hits = self.request("POST", "/_search", {"size": 1000})["hits"]["hits"]
        return {
            hit["_id"]: {key: own for key, own in hit["_source"].items() if key not in without}
            for hit in hits
        }

    def everything(self):
        """The definitions of all indexes that bear the name."""
        return self.request("GET", "*")

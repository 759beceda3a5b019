"""Saves what the installed hvsm writes to the server at HVSM_TEST_URL, for later versions to read.

python -m tests.server_store.save_fixture FOLDER
"""

import gzip
import json
import os
import sys
from pathlib import Path

from hvsm import Document
from tests.samples import ARTICLES, build
from tests.servers.server import Server

NAME = "hvsm-test-saved"

if __name__ == "__main__":
    server, saved = Server.from_environment(os.environ), {}
    with build(f"{server.url}/{NAME}", vectors="corpus", tf="log", shards=2) as index:
        index.fit(method="svm")
        index.delete(ARTICLES[0].id)
        index.add([Document(id="late", text="A zebra.", metadata={"a.b": [1, None]})])
        version = index.info()["format"]
        for name, facts in server.request("GET", f"/{NAME}.hvsm-*").items():
            server.request("POST", f"/{name}/_refresh")
            hits = server.request("GET", f"/{name}/_search?size=1000")["hits"]["hits"]
            shards = facts["settings"]["index"]["number_of_shards"]
            definition = facts | {"settings": {"number_of_shards": shards}}
            saved[name] = [definition, {hit["_id"]: hit["_source"] for hit in hits}]
        index.drop()
    path = Path(sys.argv[1], f"format-{version}-{server.engine}.json.gz")
    path.write_bytes(gzip.compress(json.dumps(saved).encode(), mtime=0))

"""How to reach a server, and which locations name one."""

import os
import re
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Connection:
    """What is left out is read from HVSM_API_KEY, HVSM_USERNAME and so on.

    With a Cloud ID, the location is the index's name alone; one with a slash is still a folder.
    `client` is an `elasticsearch.Elasticsearch` or an `opensearchpy.OpenSearch`. It stands for all
    the rest, and the location is then a name too.
    """

    api_key: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: str | os.PathLike[str] | None = None
    cloud_id: str | None = None
    client: Any = field(default=None, repr=False)

    def cloud_id_for(self, location: str | os.PathLike[str]) -> str | None:
        if not isinstance(location, str) or re.search(r"[/\\]", location):
            return None
        return self.cloud_id or os.environ.get("HVSM_CLOUD_ID")

    def is_server(self, location: str | os.PathLike[str]) -> bool:
        return self.client is not None or is_url(location) or bool(self.cloud_id_for(location))


def is_url(location: str | os.PathLike[str]) -> bool:
    return isinstance(location, str) and bool(re.match(r"(?i)\s*https?://", location))

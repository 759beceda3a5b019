"""Users with limited privileges, on the Elasticsearch that the tests start.

That build cannot create its security index, for want of the analysis-common module. So it has
no API keys, and its users and roles live in files.
"""

import base64
import hashlib
import json
import secrets
import time
from contextlib import suppress
from dataclasses import replace

from tests.servers.server import RequestFailed

_ROUNDS = 10_000


def _hashed(password):
    salt = secrets.token_bytes(32)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _ROUNDS, 32)
    return f"{{PBKDF2}}{_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(key).decode()}"


def user_with(server, role):
    """Return `server` as a new user who has only `role`. Needs `server.security_folder`."""
    name, password = f"user-{secrets.token_hex(6)}", secrets.token_hex(16)
    lines = {
        "roles.yml": f"{name}: {json.dumps(role)}",
        "users_roles": f"{name}:{name}",
        "users": f"{name}:{_hashed(password)}",
    }
    for file, line in lines.items():
        with (server.security_folder / file).open("a") as stream:
            stream.write(f"\n{line}\n")

    user = replace(server, username=name, password=password)
    for _ in range(300):
        with suppress(RequestFailed):
            if any(user.request("GET", "/_security/user/_privileges").values()):
                return user
        time.sleep(0.1)
    raise RuntimeError(f"Elasticsearch did not load the role {role}")

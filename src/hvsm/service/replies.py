"""JSON replies, and the status that each error gets."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from hvsm.errors import HvsmError, InputError
from hvsm.records import json_bytes

_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
_PROBLEMS_SHOWN = 3


def reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json_bytes(value), status, {**_HEADERS, **(headers or {})}, "application/json")


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply({"error": message}, status, headers)


async def explain_failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HvsmError):
        # Whatever is not the caller's doing is the index's: missing, busy, damaged or out of reach.
        return failure(400 if isinstance(error, InputError) else 503, str(error))
    if not isinstance(error, HTTPException):
        return failure(500, "The service failed; its log says why.")
    message, path = error.detail, repr(request.scope["path"][:80])
    if error.status_code == 404:
        message = f"There is nothing at {path}; /openapi.json lists the paths."
    elif error.status_code == 405:
        message = f"{path} does not take {request.method}; /openapi.json lists the methods."
    return failure(error.status_code, message, error.headers)


def unreadable(error: ValidationError) -> InputError:
    problems = []
    for problem in error.errors(include_url=False, include_input=False)[:_PROBLEMS_SHOWN]:
        place = ".".join(map(str, problem["loc"]))[:80] or "The body"
        if problem["type"] != "extra_forbidden":
            problems.append(f"{place}: {problem['msg']}.")
        elif place == "filter":
            problems.append("The service takes no raw filter; use where.")
        else:
            problems.append(f"{place} is not a known key; /openapi.json lists them.")
    return InputError(" ".join(problems))

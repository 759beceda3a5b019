"""The ASGI application."""

from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from hvsm.errors import HvsmError
from hvsm.index import Index
from hvsm.service import bodies
from hvsm.service.guard import Access, Guard
from hvsm.service.openapi import description
from hvsm.service.operations import OPERATIONS, Operation
from hvsm.service.replies import explain_failure, reply, unreadable
from hvsm.service.warming import warm
from hvsm.stores.connection import is_url

Endpoint = Callable[[Request], Awaitable[Response]]

_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_QUICK_BYTES, _QUICK_HITS = 1_000, 50


def create_app(index: Index, access: Access | None = None) -> Starlette:
    """The service for an open index. It returns once the index is ready to answer quickly."""
    access = access or Access()
    warm(index)

    @cache
    def described() -> dict[str, Any]:
        return description(needs_key=access.key is not None)

    routes = [Route(o.path, _endpoint(index, access, o), methods=[o.method]) for o in OPERATIONS]
    routes += [Route(path, _page_file(*file)) for path, file in _PAGE_FILES.items()]
    routes.append(Route("/openapi.json", lambda request: reply(described())))
    middleware = [Middleware(Guard, access)]
    if access.origins:
        # It comes first, since a browser asks for leave without the key.
        cors = Middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=sorted({operation.method for operation in OPERATIONS}),
            allow_headers=["Authorization"],
        )
        middleware.insert(0, cors)
    handlers = dict.fromkeys((HvsmError, HTTPException, Exception), explain_failure)
    app = Starlette(routes=routes, middleware=middleware, exception_handlers=handlers)
    app.router.redirect_slashes = False
    return app


def _endpoint(index: Index, access: Access, operation: Operation) -> Endpoint:
    is_local = not is_url(index.store.location)

    def answer(body: BaseModel | None) -> Response:
        return reply(operation.answer(index, body))

    async def endpoint(request: Request) -> Response:
        if operation.writes and not access.write:
            raise HTTPException(403, "The service is read-only; start it with --write.")
        if operation.body is None:
            return await run_in_threadpool(answer, None)
        content = await _content(request)
        if len(content) > _QUICK_BYTES:
            return await run_in_threadpool(lambda: answer(_parsed(operation.body, content)))
        body = _parsed(operation.body, content)
        if is_local and _is_quick(body):
            return answer(body)  # Handing it to a thread would take as long as answering.
        return await run_in_threadpool(answer, body)

    return endpoint


def _is_quick(body: BaseModel) -> bool:
    return (
        isinstance(body, bodies.Search)
        and not (body.texts or body.explain or body.expand)
        and (body.k or 0) + (body.offset or 0) <= _QUICK_HITS
    )


async def _content(request: Request) -> bytearray:
    content, declared = bytearray(), int(request.headers.get("content-length", 0))
    try:
        if declared <= bodies.MAX_BODY_BYTES:
            async for chunk in request.stream():
                content += chunk
                if len(content) > bodies.MAX_BODY_BYTES:
                    break
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    if max(declared, len(content)) > bodies.MAX_BODY_BYTES:
        raise HTTPException(
            413, f"A body may have {bodies.MAX_BODY_BYTES >> 20} MB; send it in several parts."
        )
    return content


def _parsed(kind: Any, content: bytearray) -> BaseModel:
    try:
        body: BaseModel = kind.model_validate_json(content.removeprefix(BOM_UTF8))
    except ValidationError as error:
        raise unreadable(error) from None
    if isinstance(body, bodies.Question):
        body.check()
    return body


def _page_file(name: str, media_type: str) -> Endpoint:
    content = (files("hvsm.service") / "page" / name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)

    return endpoint

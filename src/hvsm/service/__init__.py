"""An index over HTTP: a JSON API for programs, and one page for people."""

from hvsm.errors import MissingDependencyError

try:
    from hvsm.service.app import create_app
    from hvsm.service.guard import Access
    from hvsm.service.running import serve
except ModuleNotFoundError as error:
    raise MissingDependencyError(
        f"Serving needs {error.name}; install it with: pip install 'hvsm[serve]'"
    ) from None

__all__ = ["Access", "create_app", "serve"]

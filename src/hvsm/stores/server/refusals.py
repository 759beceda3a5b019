"""Refusals of a search that the user's options caused, in the user's terms."""

import re

from hvsm.errors import InputError
from hvsm.stores.protocol import Selection
from hvsm.stores.server.client import RefusedError

_TOO_MANY_CLAUSES = re.compile(r"too.many.(nested.)?clauses|maxClauseCount", re.IGNORECASE)
_NO_SCRIPTS = re.compile(
    r"script_lang not supported|cannot execute .{0,20}scripts|\[script.score\] queries cannot"
)


def has_too_many_clauses(error: RefusedError) -> bool:
    """The status does not tell: it is 400 on some versions and 500 on others."""
    return bool(_TOO_MANY_CLAUSES.search(error.detail))


def forbids_scripts(error: RefusedError) -> bool:
    return bool(_NO_SCRIPTS.search(error.detail))


def explained(error: RefusedError, selection: Selection) -> Exception:
    if forbids_scripts(error):
        return InputError(
            "This server runs no scripts, and another alpha or a distance needs them. Use the "
            "index's own alpha with the cosine, or the dot measure, or allow inline Painless."
        )
    if has_too_many_clauses(error):
        return InputError("The filter has more clauses than the server takes; use fewer values.")
    if selection.raw is not None and error.status == 400:
        return InputError(f"The filter was refused; mend its query DSL. {error}")
    return error

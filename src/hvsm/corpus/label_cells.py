"""The labels in one cell of a table."""

import ast
import re
from functools import lru_cache

_LONGEST_LIST = 100_000
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# A quoted string, also as NumPy wraps it, or a number.
_ITEM = rf"(?:np\.\w+\(|u)?({_QUOTED}|-?\d[\d.]*+)\)?"
_ITEMS = re.compile(rf"\s*+(?:{_ITEM}(?:\s*+,\s*+|\s++|$))*+")
_BRACKETS = {"[]", "()", "{}"}


def labels_in_cell(cell: str, separator: str | None) -> list[str]:
    """One label, those that `separator` parts, or a list as JSON, Python or NumPy prints it."""
    cell = cell.strip()
    is_bracketed = cell[:1] + cell[-1:] in _BRACKETS and len(cell) < _LONGEST_LIST
    labels = _listed(cell) if is_bracketed else None
    if labels is None:
        if not separator:
            return [cell] if cell else []
        labels = tuple(cell.split(separator))
    return list(filter(None, map(str.strip, labels)))


@lru_cache(maxsize=1024)
def _listed(cell: str) -> tuple[str, ...] | None:
    """None for a label that only looks like a list, such as `[draft]` or `(1)`."""
    inside = cell[1:-1]
    if cell[0] == "(" and "," not in inside:
        return None
    if not _ITEMS.fullmatch(inside):
        is_bare_list = cell[0] != "(" and "," in inside and not set(inside) & set("[]{}")
        return tuple(word.strip(" '\"") for word in inside.split(",")) if is_bare_list else None
    try:
        return tuple(map(_unquoted, re.findall(_ITEM, inside)))
    except (SyntaxError, ValueError):
        return None


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return item
    text: str = ast.literal_eval(item.replace(r"\/", "/"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON escapes emoji in pairs.

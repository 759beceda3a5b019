"""How long work tells of itself."""

from collections.abc import Callable

# Called with what is being done and how many items it has got through.
Progress = Callable[[str, int], None]


def silent(stage: str, done: int) -> None:
    """The default: tell no one."""

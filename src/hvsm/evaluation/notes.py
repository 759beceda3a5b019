"""Remarks on what bears on the scores."""

from collections.abc import Sequence

_EXAMPLES = 3


def counted_note(subject: str, names: Sequence[str]) -> list[str]:
    """One note that counts the names and quotes a few; none where there are no names."""
    if not names:
        return []
    examples = ", ".join(f"{name!r:.60}" for name in names[:_EXAMPLES])
    return [f"{subject}: {len(names):,} ({examples}{', …' * (len(names) > _EXAMPLES)})."]

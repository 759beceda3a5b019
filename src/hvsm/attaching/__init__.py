"""Attach to an index that someone else writes, keep up with it, and leave it again."""

from hvsm.attaching.joining import Plan, attach, attached, detach
from hvsm.attaching.syncing import Synced, sync

__all__ = ["Plan", "Synced", "attach", "attached", "detach", "sync"]

"""Analyse in batches, write, recount when it is due, commit."""

from hvsm.indexer.adding import add, delete
from hvsm.indexer.writing import Changes, create, is_recount_due, rebuild

__all__ = ["Changes", "add", "create", "delete", "is_recount_due", "rebuild"]

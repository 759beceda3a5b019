"""Analyse in batches, write, recount when it is due, commit."""

from hvsm.indexer.writing import Changes, add, delete, is_recount_due, rebuild

__all__ = ["Changes", "add", "delete", "is_recount_due", "rebuild"]

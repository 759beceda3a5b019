"""Files, folders and streams in, documents out; and documents back to a file."""

from hvsm.corpus.export import spreadsheet_safe, write_documents
from hvsm.corpus.formats import INPUT_FORMATS
from hvsm.corpus.qrels import read_qrels
from hvsm.corpus.reading import (
    documents_from_records,
    read_documents,
    read_queries,
    source_from_records,
)
from hvsm.corpus.rows import SourceRow, read_rows, write_rows
from hvsm.corpus.skipping import Skipped, SkippedWarning, summed_up
from hvsm.corpus.source import Source

__all__ = [
    "INPUT_FORMATS",
    "Skipped",
    "SkippedWarning",
    "Source",
    "SourceRow",
    "documents_from_records",
    "read_documents",
    "read_qrels",
    "read_queries",
    "read_rows",
    "source_from_records",
    "spreadsheet_safe",
    "summed_up",
    "write_documents",
    "write_rows",
]

"""Files, folders and streams in, documents out; and documents back to a file."""

from hvsm.corpus.export import spreadsheet_safe, write_documents
from hvsm.corpus.formats import INPUT_FORMATS
from hvsm.corpus.qrels import read_qrels
from hvsm.corpus.reading import Skipped, SkippedWarning
from hvsm.corpus.sources import documents_from_records, read_documents, read_queries

__all__ = [
    "INPUT_FORMATS",
    "Skipped",
    "SkippedWarning",
    "documents_from_records",
    "read_documents",
    "read_qrels",
    "read_queries",
    "spreadsheet_safe",
    "write_documents",
]

"""Search, compare and label documents with one vector per part of speech."""

from hvsm.document import Document
from hvsm.errors import HvsmError
from hvsm.index import Index

__all__ = ["Document", "HvsmError", "Index"]

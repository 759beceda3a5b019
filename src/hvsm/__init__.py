"""Search, compare and label documents with one vector per part of speech."""

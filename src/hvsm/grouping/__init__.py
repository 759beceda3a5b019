"""Groups of documents that need no labels: near-copies, and topics."""

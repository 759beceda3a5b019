"""Discriminative words of a text, a stored document or a label."""

from hvsm.keywords.extraction import Keyword, KeywordOptions, of_document, of_label, of_texts

__all__ = ["Keyword", "KeywordOptions", "of_document", "of_label", "of_texts"]

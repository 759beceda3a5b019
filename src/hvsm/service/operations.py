"""The API as a table, from which both its routes and its OpenAPI description are made."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from hvsm.index import Index
from hvsm.indexer import Changes
from hvsm.service import answers, bodies, shapes


@dataclass(frozen=True, slots=True)
class Operation:
    method: str
    path: str
    summary: str
    answer: Callable[[Index, Any], Any]
    body: type[BaseModel] | None
    shape: Any  # The type that describes the reply.

    @property
    def writes(self) -> bool:
        return self.method in ("PUT", "DELETE")


OPERATIONS = (
    Operation(
        "POST", "/search", "Find the best documents for a few words.",
        answers.search, bodies.Search, shapes.Ranking | list[shapes.Ranking],
    ),
    Operation(
        "POST", "/similar", "Find the documents nearest to a whole document.",
        answers.similar, bodies.Similar, shapes.Ranking | list[shapes.Ranking],
    ),
    Operation(
        "POST", "/classify", "Label a text.",
        answers.classify, bodies.Classify, shapes.Classification | list[shapes.Classification],
    ),
    Operation(
        "POST", "/keywords", "Find the words that set apart a text, a document or a label.",
        answers.keywords, bodies.Keywords, shapes.KeywordList | list[shapes.KeywordList],
    ),
    Operation(
        "POST", "/request", "Get hvsm's clause, for your own search on the server.",
        answers.request, bodies.ClauseRequest, shapes.Clause,
    ),
    Operation(
        "PUT", "/documents", "Add documents, or replace them by id. This needs --write.",
        answers.add, bodies.Documents, Changes,
    ),
    Operation(
        "DELETE", "/documents", "Delete documents by id. This needs --write.",
        answers.delete, bodies.Ids, Changes,
    ),
    Operation(
        "GET", "/info", "Show the size and settings of the index.",
        answers.info, None, dict[str, Any],
    ),
    Operation(
        "GET", "/health", "Tell whether the index can be read.",
        answers.health, None, shapes.Health,
    ),
)  # fmt: skip

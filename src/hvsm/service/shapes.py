"""The shapes of the replies, for OpenAPI. The tests hold `hvsm.records` to them."""

from typing import Any

from pydantic import BaseModel, Field

from hvsm.keywords import Keyword
from hvsm.query.explanation import Explanation

Spans = list[tuple[int, int]]


class Neighbor(BaseModel):
    id: str
    score: float
    explanation: Explanation | None = None


class Hit(Neighbor):
    labels: list[str]
    metadata: dict[str, Any]
    parent: str | None = Field(None, description="The document that a passage is part of.")
    start: int | None = None
    end: int | None = None
    heading: str | None = None
    page: int | None = None
    text: str | None = None
    highlights: Spans | None = Field(None, description="Spans of code points in the text.")
    snippet: str | None = None
    snippet_highlights: Spans | None = Field(None, description="The same in the snippet.")


class Ranking(BaseModel):
    query: str = Field(description="The query's number, from 1, or the id that was given.")
    hits: list[Hit]
    corrections: dict[str, list[str]] | None = Field(None, description="What stood in for a word.")
    note: str | None = Field(None, description="What was corrected, and why nothing matched.")


class Classification(BaseModel):
    query: str
    label: str | None
    labels: list[str]
    scores: dict[str, float]
    confidence: float
    calibrated: bool
    neighbors: list[Neighbor]


class KeywordList(BaseModel):
    query: str
    keywords: list[Keyword]


class Clause(BaseModel):
    index: str
    query: dict[str, Any]
    note: str | None = Field(None, description="How the server's score differs from hvsm's.")


class Health(BaseModel):
    status: str


class Failure(BaseModel):
    error: str

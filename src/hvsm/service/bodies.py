"""What a caller may send. An option that is not here, such as a raw filter, cannot be given."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel

from hvsm.document import Document
from hvsm.errors import InputError

MAX_BODY_BYTES = 16 << 20
MAX_TEXTS = 1_000
MAX_RESULTS = 100_000

_NOT_OPTIONS = {"text", "texts", "id", "label", "snippets", "with_text"}

Where = Annotated[
    str | list[str] | dict[str, Any] | None,
    Field(description='A condition such as "year>=2020", a list of them, or {"field": value}.'),
]
Alpha = Annotated[
    str | dict[str, float] | None,
    Field(description="The weight of each dimension, or the name of a preset."),
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Question(Body):
    text: str | None = Field(None, description="One query. The reply is one object.")
    texts: list[str] | None = Field(
        None, max_length=MAX_TEXTS, description="Many queries. The reply is a list."
    )
    k: int | None = Field(None, description="How many hits, neighbours or keywords.")

    def options(self) -> dict[str, Any]:
        """The keywords for the index's method. What is left out or null keeps its default."""
        return {
            name: value
            for name in self.model_fields_set - _NOT_OPTIONS
            if (value := getattr(self, name)) is not None
        }

    def check(self) -> None:
        subjects = [name for name in ("text", "texts", "id", "label") if name in self.__dict__]
        if sum(getattr(self, name) is not None for name in subjects) != 1:
            raise InputError(f"Give exactly one of {', '.join(subjects[:-1])} and {subjects[-1]}.")
        if self.texts and len(self.texts) * (self.k or 0) > MAX_RESULTS:
            raise InputError(
                f"A reply may hold {MAX_RESULTS:,} results; lower k, or send fewer texts at once."
            )


class Scoped(Question):
    where: Where = None
    alpha: Alpha = None
    explain: bool | None = Field(None, description="Split each score by dimension and by term.")


class Ranked(Scoped):
    offset: int | None = Field(None, description="How many of the best hits to pass over.")
    group: bool | None = Field(None, description="Keep only each document's best passage.")
    snippets: bool | None = Field(None, description="By default true for text, false for texts.")
    with_text: bool | None = Field(None, description="Add each hit's whole text.")


class Search(Ranked):
    expand: bool | None = Field(None, description="Add feedback from the top hits.")
    plain: bool | None = Field(None, description="Read the query as words, without operators.")


class Similar(Ranked):
    id: str | None = Field(None, description="A stored document, in place of a text.")
    measure: str | None = Field(None, description="cosine, dot, euclidean or cityblock.")
    min_score: float | None = Field(None, description="Leave out hits that score less.")


class Classify(Scoped):
    method: str | None = Field(None, description="As for the command classify.")
    min_confidence: float | None = Field(None, description="Give no label below this confidence.")


class Keywords(Question):
    id: str | None = Field(None, description="A stored document, in place of a text.")
    label: str | None = Field(None, description="All documents with this label.")
    neighbors: int | None = Field(None, description="How many nearest words stand for a phrase.")


class ClauseRequest(Body):
    job: Literal["search", "similar", "classify"]
    text: str | None = None
    id: str | None = Field(None, description="A stored document, in place of a text.")
    k: int | None = None
    where: Where = None
    alpha: Alpha = None
    expand: bool | None = None
    plain: bool | None = None
    measure: str | None = None


class NewDocument(Body):
    text: str
    id: str = Field("", description="Without one, the document gets a hash of its content.")
    labels: str | list[str] = Field([], validation_alias=AliasChoices("labels", "label"))
    metadata: dict[str, Any] = {}


class Documents(RootModel[list[NewDocument]]):
    def documents(self) -> list[Document]:
        return [
            Document(**dict(given), origin=f"Document {number} of the body")
            for number, given in enumerate(self.root, 1)
        ]


class Ids(RootModel[list[str]]):
    pass

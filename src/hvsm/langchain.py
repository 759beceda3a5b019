"""An index as a LangChain retriever."""

from collections.abc import Iterable
from typing import Any, Self

from hvsm.document import Document
from hvsm.errors import MissingDependencyError
from hvsm.index import Index, Location
from hvsm.query.hits import Hit

try:
    from langchain_core import documents as langchain
    from langchain_core.callbacks import (
        AsyncCallbackManagerForRetrieverRun,
        CallbackManagerForRetrieverRun,
    )
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import run_in_executor
    from pydantic import ConfigDict
except ModuleNotFoundError:
    raise MissingDependencyError(
        "The retriever needs langchain-core; install it with: pip install 'hvsm[langchain]'"
    ) from None


class HvsmRetriever(BaseRetriever):
    """Searches `index` for `k` documents. `search_kwargs` are other options of `Index.search`.

    `invoke` takes `k` and those options too. They replace the retriever's own for that call.
    """

    # A mistyped option, such as a filter, must not be dropped in silence.
    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid")

    index: Index
    k: int = 4
    search_kwargs: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it

    @classmethod
    def from_documents(
        cls, documents: Iterable[langchain.Document], location: Location, **fields: Any
    ) -> Self:
        """Make a new index of the documents at `location`."""
        retriever = cls(index=Index.create(location), **fields)
        retriever.add_documents(documents)
        return retriever

    def add_documents(self, documents: Iterable[langchain.Document]) -> list[str]:
        """Add documents, or replace them by id, and return their ids."""
        own = [Document(id=d.id or "", text=d.page_content, metadata=d.metadata) for d in documents]
        self.index.add(own)
        return [document.id for document in own]

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, **options: Any
    ) -> list[langchain.Document]:
        options.pop("verbose", None)  # LangChain's own, which it hands on.
        # In a question, a quotation mark or a minus is seldom meant as an operator.
        chosen: dict[str, Any] = {"k": self.k, "plain": True, **self.search_kwargs, **options}
        return list(map(_as_langchain, self.index.search(query, **chosen)))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **options: Any
    ) -> list[langchain.Document]:
        """LangChain's own takes no options."""
        return await run_in_executor(
            None, self._get_relevant_documents, query, run_manager=run_manager.get_sync(), **options
        )


def _as_langchain(hit: Hit) -> langchain.Document:
    """hvsm's facts go under one key, so that they replace none of the document's own."""
    facts = {"score": hit.score, "labels": list(hit.labels), **hit.passage}
    return langchain.Document(hit.text, id=hit.id, metadata={**hit.metadata, "hvsm": facts})

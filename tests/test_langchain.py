"""The retriever against LangChain's standard tests, and what is particular to it."""

import pytest
from langchain_core.documents import Document
from langchain_tests.integration_tests import RetrieversIntegrationTests
from pydantic import ValidationError

import hvsm
from hvsm.langchain import HvsmRetriever
from tests.samples import build, ids


@pytest.fixture(scope="module")
def articles(tmp_path_factory):
    with build(tmp_path_factory.mktemp("langchain") / "articles.hvsm") as index:
        yield index


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = HvsmRetriever
    retriever_query_example = "wheat harvest and record prices"

    @pytest.fixture(autouse=True)
    def _use(self, articles):
        self.index = articles

    @property
    def retriever_constructor_params(self):
        return {"index": self.index}


async def test_options_come_from_the_retriever_or_the_call(articles):
    retriever = HvsmRetriever(index=articles, search_kwargs={"where": "year>=2021"})
    assert ids(retriever.invoke("wheat")) == ids(articles.search("wheat", 4, where="year>=2021"))
    (found,) = await retriever.ainvoke("wheat -drought", k=1, where={"year": 2020})
    (hit,) = articles.search("wheat -drought", 1, plain=True, where={"year": 2020})
    facts = {"score": pytest.approx(hit.score), "labels": ["farming"]}
    assert (found.page_content, found.metadata) == (hit.text, {"year": 2020, "hvsm": facts})
    with pytest.raises(ValidationError, match="where"):
        HvsmRetriever(index=articles, where="year=2020")


def test_langchains_documents_go_in_and_come_out(tmp_path):
    given = [Document("Red wheat", id="a", metadata={"page": 3}), Document("Oats")]
    retriever = HvsmRetriever.from_documents(given, tmp_path / "new.hvsm", k=1)
    (found,) = retriever.invoke("wheat")
    assert (found.id, found.page_content, found.metadata["page"]) == ("a", "Red wheat", 3)
    assert retriever.add_documents([Document("Rye", id="a")]) == ["a"]
    assert retriever.index.get("a").text == "Rye"


def test_a_passage_says_where_it_lies(tmp_path):
    text = "\n\n".join(["Sheep graze on the hill. " * 60, "Quinoa grows in the Andes. " * 10])
    with build(tmp_path / "long", [hvsm.Document(id="a", text=text)], passages=True) as index:
        (found,) = HvsmRetriever(index=index, k=1).invoke("quinoa")
    facts = found.metadata["hvsm"]
    assert (facts["parent"], text[facts["start"] : facts["end"]]) == ("a", found.page_content)

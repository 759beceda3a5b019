import pytest

from hvsm import Document
from tests.samples import build


@pytest.fixture
def index_of(location):
    """Builds one index in the store under test, from texts that are their own ids."""
    made = []

    def make(*texts, **options):
        made.append(build(location, [Document(id=text, text=text) for text in texts], **options))
        return made[-1]

    yield make
    for index in made:
        index.close()

from tests.corpus.conftest import write

__all__ = ["write"]

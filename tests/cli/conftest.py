import io
import json
import logging
import sys
from dataclasses import dataclass

import pytest

from hvsm.cli import main
from tests.samples import build


@dataclass
class Output:
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.split("\n")[:-1]]


class Capture(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Like the `hvsm` fixture, but in this process, which is far quicker."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HVSM_INDEX", raising=False)
    monkeypatch.setattr("hvsm.cli.terminal.progress._next", float("inf"))
    logger = logging.getLogger("hvsm")

    def run(*arguments, stdin="", status=0, terminal=False):
        out, err = Capture(terminal), Capture(False)
        with monkeypatch.context() as patch:
            for name in ("handlers", "propagate"):
                patch.setattr(logger, name, getattr(logger, name))
            patch.setattr(sys, "argv", ["hvsm", *map(str, arguments)])
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            with pytest.raises(SystemExit) as ending:
                main()
        logger.setLevel(logging.NOTSET)
        assert ending.value.code == status, err.getvalue()
        said = err.getvalue().splitlines(keepends=True)
        return Output(out.getvalue(), "".join(s for s in said if not s.startswith("Compiling")))

    return run


@pytest.fixture
def articles(tmp_path):
    """The example corpus, in the default index of the scratch folder."""
    with build(tmp_path / "index.hvsm") as index:
        yield index

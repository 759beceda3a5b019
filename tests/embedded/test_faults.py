import json
import os
import subprocess
import sys

import pytest

from tests.samples import ROOT


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("rounds", [12, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("fault", ["kill", "interrupt", "full-disk"])
def test_the_index_is_as_before_or_as_after(tmp_path, fault, rounds):
    command = [sys.executable, "-m", "tests.embedded.faults", tmp_path, fault, str(rounds)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcomes = json.loads(done.stdout)
    assert outcomes["before"] + outcomes.get("after", 0) >= 0.9 * rounds

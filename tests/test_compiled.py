import os
import subprocess
import sys
import time

import pytest

from hvsm.compiled import on_all_cores

KERNEL = "from hvsm.compiled import kernel\n{}\n@kernel\ndef {}(x):\n    return {}\n"


def test_a_cached_kernel_follows_a_change_to_the_kernel_that_it_calls(tmp_path):
    (tmp_path / "outer.py").write_text(
        KERNEL.format("from inner import inner", "outer", "inner(x)")
    )
    command = [sys.executable, "-B", "-c", "import outer; print(outer.outer(2))"]
    for version, (expression, expected) in enumerate([("x + 1", "3"), ("x * 5", "10")], 1):
        (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", expression))
        os.utime(tmp_path / "inner.py", (0, (tmp_path / "outer.py").stat().st_mtime + version))
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == expected


def test_work_comes_back_in_order_even_when_it_is_nested():
    def total(number):
        time.sleep(0.001 * (number % 3))
        return sum(on_all_cores(abs, range(number)))

    assert list(on_all_cores(total, range(30))) == [sum(range(number)) for number in range(30)]


def test_a_failure_ends_the_work_and_leaves_none_running():
    started, finished = [], []

    def work(number):
        if number == 5:
            raise KeyError(number)
        started.append(number)
        time.sleep(0.01)
        finished.append(number)

    with pytest.raises(KeyError):
        list(on_all_cores(work, range(10_000)))
    assert sorted(started) == sorted(finished)
    assert len(started) < 1000

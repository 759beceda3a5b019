import os
import subprocess
import sys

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

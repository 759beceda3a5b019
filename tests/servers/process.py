"""Runs a server's programs without privileges, and leaves no process behind."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tasks import CACHE, IS_ROOT

# Standard input closes when Python ends, even by SIGKILL. The server's process group ends with it.
_END_WITH_PARENT = '(cat >/dev/null; kill -KILL 0) <&0 & exec "$@" </dev/null'


def _account():
    """Arguments for subprocess. Both engines refuse to run as root."""
    if not IS_ROOT:
        return {}
    import pwd

    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


MEMORY = Path("/dev/shm")  # A test server spends much of its time syncing files.


@contextmanager
def scratch_folder(in_memory=False):
    """A private folder. It is not in TMPDIR, since root's may be closed to "nobody"."""
    parent = MEMORY if in_memory and _is_roomy(MEMORY) else CACHE
    with tempfile.TemporaryDirectory(prefix="run-", dir=parent) as folder:
        yield Path(folder)


def _is_roomy(folder):
    """And open to programs, since the servers unpack libraries there."""
    if not folder.is_dir():
        return False
    return shutil.disk_usage(folder).free > 2e9 and not os.statvfs(folder).f_flag & os.ST_NOEXEC


def hand_over(folder):
    """Give a folder to the account that runs the server."""
    if account := _account():
        for path in [*folder.rglob("*"), folder]:
            shutil.chown(path, account["user"], account["group"])


def _options(folder, environment):
    basics = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder / "tmp")}
    return {"cwd": folder, "env": basics | environment, **_account()}


def run(command, folder, environment, *, stdin):
    done = subprocess.run(
        command, input=stdin, text=True, capture_output=True, **_options(folder, environment)
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def running(command, folder, environment, *, log):
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["bash", "-c", _END_WITH_PARENT, "server", *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **_options(folder, environment),
        ) as process,
    ):
        try:
            yield process
        finally:
            # The data is thrown away, so a clean shutdown would only cost time.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

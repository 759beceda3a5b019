"""Set up .venv, then run the demo or the tests. Needs only Python 3.11 or later.

python3 tasks.py demo
python3 tasks.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
VENV = CHECKOUT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0

# Root starts the test servers as "nobody", who cannot read root's home folder.
CACHE = (
    Path("/var/cache/hvsm")
    if IS_ROOT
    else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hvsm"
)

DEMO = [
    "index examples/articles.jsonl -i demo.hvsm",
    'search "wheat harvest after the drought" -k 3 -i demo.hvsm',
    'classify "The striker scored twice in the second half" -i demo.hvsm',
]


def run(*command):
    """Run a command in the checkout, and end with its status if it fails."""
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    status = subprocess.call(command, cwd=CHECKOUT, env={**os.environ, "PATH": path})
    if status:
        sys.exit(status)


def install(requirement):
    """Install the project in .venv, unless that was done for this pyproject.toml."""
    # An editable install holds the checkout's path, so a moved checkout needs a new .venv.
    origin = VENV / "checkout.txt"
    if not (
        (PROGRAMS / "pip").with_suffix(".exe" if os.name == "nt" else "").exists()
        and origin.exists()
        and origin.read_bytes() == bytes(CHECKOUT)
    ):
        print("Creating .venv", flush=True)
        run(sys.executable, "-m", "venv", "--clear", VENV)
        origin.write_bytes(bytes(CHECKOUT))

    stamp = VENV / "installed.txt"
    digest = hashlib.sha256((CHECKOUT / "pyproject.toml").read_bytes()).hexdigest()
    # Extras only add packages, so ".[dev]" also satisfies ".".
    if stamp.exists() and stamp.read_text().startswith(f"{digest} {requirement}"):
        return
    print(f"Installing {requirement} in .venv", flush=True)
    options = ["--quiet", "--disable-pip-version-check", "--cache-dir", CACHE / "pip"]
    run(PROGRAMS / "python", "-m", "pip", "install", *options, "--editable", requirement)
    stamp.write_text(f"{digest} {requirement}")


def demo():
    install(".")
    for arguments in DEMO:
        print(f"\n$ hvsm {arguments}", flush=True)
        run(PROGRAMS / "hvsm", *shlex.split(arguments))


def test(pytest_arguments):
    install(".[dev]")
    run(PROGRAMS / "python", "-m", "tests.servers.spacy_models")
    # The tests start hundreds of processes, which may be set to write no bytecode themselves.
    run(PROGRAMS / "python", "-m", "compileall", "-q", "src")
    workers = ["--numprocesses=2", "--dist=loadgroup"]
    run(PROGRAMS / "python", "-m", "pytest", *workers, *pytest_arguments)


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036 - this file runs before pip checks the version
        sys.exit(f"hvsm needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if IS_ROOT:
        os.umask(0o022)  # "nobody" must be able to enter the cache
    if arguments == ["demo"]:
        demo()
    elif arguments[:1] == ["test"]:
        test(arguments[1:])
    elif arguments in (["-h"], ["--help"]):
        print(__doc__)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)

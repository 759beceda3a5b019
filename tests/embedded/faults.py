"""Strikes commands at random points, and checks that the index is as before or as after.

    python -m tests.embedded.faults FOLDER kill|interrupt|full-disk ROUNDS [SEED]

Each round forks this process, whose kernels are loaded, to spare their start-up.
"""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import sys
import threading
from collections import Counter
from pathlib import Path

from typer.main import get_command

from hvsm import Index
from hvsm.cli import app_of, main
from hvsm.errors import IndexNotFoundError
from hvsm.stores.embedded import EmbeddedStore
from hvsm.stores.embedded.manifest import LOCK, MANIFEST, Manifest
from tests.embedded.save_fixture import SAVED
from tests.samples import ARTICLES, ARTICLES_PATH, build

COMMANDS = {
    "create": ["index", str(ARTICLES_PATH)],
    "index": ["index", str(ARTICLES_PATH)],
    "delete": ["delete", *(document.id for document in ARTICLES[:18:2])],
    "fit": ["fit"],
    "rebuild": ["rebuild"],
    "upgrade": ["upgrade"],
}
NEEDS_ROOM = {"write", "flush", "fsync", "replace"}
TOUCHES_DISK = NEEDS_ROOM | {"open", "mkdir", "unlink", "utime"}
FOLDER = Path("index.hvsm")


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


FAULTS = {
    "kill": (lambda: os.kill(os.getpid(), signal.SIGKILL), -signal.SIGKILL),
    "interrupt": (lambda: os.kill(os.getpid(), signal.SIGINT), 130),
    "full-disk": (fill_disk, 1),
}


def state():
    """All that a user can see of the index."""
    try:
        with Index.open(FOLDER) as index:
            facts, query = index.info(check=True), "a record harvest for the team and the bank"
            return (
                sorted(document.to_bytes() for document in index.export()),
                {hit.id: round(hit.score, 5) for hit in index.search(query, k=50)},
                {name: round(share, 5) for name, share in index.classify(query).scores.items()},
                [facts[name] for name in ("documents", "alpha", "neighbors", "terms")],
            )
    except IndexNotFoundError:
        return None


def run(command, calls=None, point=-1, fault=None):
    """Runs the command in a child, with the fault at one of its calls to C functions.

    `calls` names those that count; None means all. Returns the exit status and stderr.
    """
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), Path("stderr").read_text()
    counter, write = itertools.count(), EmbeddedStore.write

    def watch(frame, event, function):
        counts = event == "c_call" and (not calls or function.__name__ in calls)
        if counts and next(counter) == point:
            fault()

    def watched_write(*arguments, **options):
        threading.setprofile(watch)
        sys.setprofile(watch)
        return write(*arguments, **options)

    EmbeddedStore.write = watched_write

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open("stderr", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    sys.argv = ["hvsm", *command]
    try:
        main()
    except SystemExit as ending:
        sys.setprofile(None)
        Path("calls").write_text(str(next(counter)))
        os._exit(ending.code)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(70)


def reset(name):
    shutil.rmtree(FOLDER, ignore_errors=True)
    if name == "upgrade":
        shutil.copytree(SAVED / "format-1-fitted", FOLDER)
    elif name != "create":
        shutil.copytree("start.hvsm", FOLDER)


def strike(kind, rounds, seed):
    with build("start.hvsm", ARTICLES[::2]) as index:
        index.add(ARTICLES[1:26:2])
    reset("fit")
    with Index.open(FOLDER) as index:
        # This loads what the children will need.
        index.add(ARTICLES)
        index.delete(COMMANDS["delete"][1:])
        index.rebuild()
        index.fit()
    get_command(app_of())
    fault, expected_status = FAULTS[kind]
    rng, outcomes = random.Random(seed), Counter()
    kinds_of_call = [NEEDS_ROOM] if kind == "full-disk" else [TOUCHES_DISK, None]
    plans = itertools.cycle(itertools.product(kinds_of_call, COMMANDS))
    known = {}
    for calls, name in itertools.islice(plans, rounds):
        if (key := (name, bool(calls))) not in known:
            reset(name)
            before = state()
            reset(name)  # Looking at an old index upgrades it.
            status, message = run(COMMANDS[name], calls)
            assert status == 0, (name, message)
            known[key] = before, state(), int(Path("calls").read_text())
        before, after, total = known[key]
        reset(name)
        # The last few calls are those of leaving the process.
        point = rng.randrange(total - (3 if calls else 50))
        status, message = run(COMMANDS[name], calls, point, fault)
        found, place = state(), (name, point, total, status, message)
        assert found in (before, after), place
        assert status == expected_status or (status == 0 and found == after), place
        assert "Traceback" not in message, place
        assert status != 1 or "No space left" in message, place
        assert "holds what it held" not in message or found == before, place
        outcomes["finished" if status == 0 else "before" if found == before else "after"] += 1
        with Index.open(FOLDER) if found else Index.create(FOLDER) as index:
            kept = len(index) * (name == "upgrade")
            assert index.add(ARTICLES).documents == len(ARTICLES) + kept, place
        assert {path.name for path in FOLDER.iterdir()} == {
            *(LOCK, MANIFEST, *Manifest.read(FOLDER).files)
        }
    return outcomes


if __name__ == "__main__":
    folder, kind, rounds, *seed = sys.argv[1:]
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    sys.stdout.write(json.dumps(strike(kind, int(rounds), "".join(seed))) + "\n")

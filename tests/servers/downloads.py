"""Fetches programs and models into the user's cache folder, once."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from tasks import CACHE

CHANNEL = "conda-forge"
# The one release that every engine here supports: OpenSearch 2 needs Java's security manager.
JDK_VERSION = "21"


def cached(name, fill):
    """Return the cache's folder `name`, which `fill(folder)` fills the first time."""
    folder, complete = CACHE / name, CACHE / f"{name}.complete"
    umask = os.umask(0o022)  # servers started by root read these files as "nobody"
    try:
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / f"{name}.lock"):
            if not (complete.exists() and folder.exists()):
                sys.stderr.write(f"Installing {name} in {CACHE}\n")
                complete.unlink(missing_ok=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
    finally:
        os.umask(umask)
    return folder


def java_home() -> Path:
    async def install(prefix):
        import rattler

        records = await rattler.solve(
            [CHANNEL],
            [f"openjdk {JDK_VERSION}.*"],
            gateway=rattler.Gateway(cache_dir=CACHE / "conda-index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records,
            prefix,
            cache_dir=CACHE / "conda-packages",
            execute_link_scripts=False,
            show_progress=False,
        )

    return cached(f"openjdk-{JDK_VERSION}", lambda prefix: asyncio.run(install(prefix))) / "lib/jvm"


async def _unpack_noarch(name, version, folder):
    """Unpack a platform-independent conda package without its dependencies."""
    import rattler
    from rattler.package_streaming import download_and_extract

    gateway = rattler.Gateway(cache_dir=CACHE / "conda-index")
    found = await gateway.query([CHANNEL], ["noarch"], [f"{name}=={version}"], recursive=False)
    records = [record for source in found for record in source]
    if not records:
        raise LookupError(f"{CHANNEL} has no {name} {version}")
    record = max(records, key=lambda record: record.build_number)
    await download_and_extract(rattler.Client(), record.url, folder, record.sha256)


def spacy_model(name, version) -> Path:
    """Return a folder from which the model can be imported."""
    package = f"spacy-model-{name}"
    folder = cached(
        f"{package}-{version}", lambda folder: asyncio.run(_unpack_noarch(package, version, folder))
    )
    return folder / "site-packages"


def opensearch_home(version) -> Path:
    home = "libexec/opensearch"

    def fill(folder):
        asyncio.run(_unpack_noarch("opensearch", version, folder))
        (folder / home / "plugins").mkdir(exist_ok=True)  # conda packages drop empty folders

    return cached(f"opensearch-{version}", fill) / home


def elasticsearch_home(version) -> Path:
    """Elastic's own build for integration tests: the server and security, without Painless."""
    name = f"elasticsearch-{version}"
    artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{version}:zip"

    def fill(folder):
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
        subprocess.run(
            ["mvn", "--batch-mode", "--quiet", "dependency:copy", *options],
            cwd=folder,
            stdout=sys.__stderr__,
            check=True,
        )
        shutil.unpack_archive(folder / f"{name}.zip", folder)
        (folder / f"{name}.zip").unlink()
        for script in (folder / name / "bin").iterdir():
            script.chmod(0o755)  # zipfile drops modes

    return cached(name, fill) / name

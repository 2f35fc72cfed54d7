"""Installs the programs that host tests need, on first use, into the git-ignored `.cache/hosts/`.

Every function is idempotent, and safe to call from parallel test processes. Versions are pinned,
so that a host's new release cannot change what a test means.

    jj = conda("jujutsu=0.40.0") / "bin" / "jj"
    tool = npm("@scope/tool@1.2.3") / "node_modules" / ".bin" / "tool"  # with node_path() as PATH
    python = venv(["mcp==1.30.0"]) / "bin" / "python"
    apt("chromium")
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".cache" / "hosts"
NODE = "nodejs=26.10"

# Taken at import, before a test gets its scratch HOME: installers need the user's own settings.
_ENVIRONMENT = dict(os.environ)


def conda(*specs):
    """The prefix of an environment that holds conda-forge packages given as `name=version`."""
    _require_pins(specs, r".+=\d.*")
    micromamba = shutil.which("micromamba", path=_ENVIRONMENT.get("PATH"))

    def install(folder):
        if micromamba is None:
            raise RuntimeError(f"Installing {' '.join(specs)} needs micromamba on PATH.")
        channel = ["--override-channels", "-c", "conda-forge"]
        _run([micromamba, "create", "-y", "-q", "-p", folder, *channel, *specs])

    return _once("conda", specs, install)


def node_path():
    """A PATH on which `node` is the pinned release."""
    return os.pathsep.join([str(conda(NODE) / "bin"), _ENVIRONMENT.get("PATH", os.defpath)])


def npm(*specs):
    """A folder whose `node_modules` holds `name@version` packages. No script of theirs runs."""
    _require_pins(specs, r".+@\d.*")
    path = node_path()

    def install(folder):
        folder.mkdir()
        (folder / "package.json").write_text('{"private": true}\n')
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock"]
        _run(["npm", "install", "--prefix", folder, *flags, *specs], PATH=path)

    return _once("npm", specs, install)


def venv(requirements):
    """A virtual environment that holds requirements given as `name==version`."""
    requirements = [requirements] if isinstance(requirements, str) else list(requirements)
    _require_pins(requirements, r".+==\d.*")

    def install(folder):
        _run([sys.executable, "-m", "venv", folder])
        _run([folder / "bin" / "python", "-m", "pip", "install", "-q", *requirements])

    return _once("venv", requirements, install)


def apt(*packages):
    """Installs Debian packages system-wide, at the release's own version, unless they are there."""
    with _locked("apt"):
        missing = [package for package in packages if not _has_debian_package(package)]
        if missing:
            apt_get = ["apt-get"] if os.geteuid() == 0 else ["sudo", "-n", "apt-get"]
            _run([*apt_get, "update", "-q"])
            install = [*apt_get, "install", "-y", "-q", "--no-install-recommends", *missing]
            _run(install, DEBIAN_FRONTEND="noninteractive")


def _has_debian_package(package):
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
    return subprocess.run(query, capture_output=True, text=True).stdout == "installed"


def _require_pins(specs, pattern):
    for spec in specs:
        if not re.fullmatch(pattern, spec):
            raise ValueError(f"{spec!r} names no version.")


def _once(kind, specs, install):
    digest = hashlib.sha256("\n".join(specs).encode()).hexdigest()[:8]
    name = f"{kind}-{re.sub(r'[^A-Za-z0-9.]+', '-', specs[0]).strip('-')}-{digest}"
    folder = CACHE / name
    # Environments cannot be moved into place, so a marker tells a whole one from a broken one.
    finished = folder / ".installed"
    with _locked(name):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            finished.touch()
    return folder


@contextmanager
def _locked(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(command, **environment):
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        env=_ENVIRONMENT | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout[-4000:]}")

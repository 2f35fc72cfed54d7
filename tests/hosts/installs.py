"""Installs the programs that host tests need, on first use, into the git-ignored `.cache/hosts/`.

Every function is idempotent, and safe to call from parallel test processes. Versions are pinned,
so that a host's new release cannot change what a test means.

    jj = conda("jujutsu=0.40.0") / "bin" / "jj"
    tool = npm("@scope/tool@1.2.3") / "node_modules" / ".bin" / "tool"  # with node_path() as PATH
    python = venv(["mcp==1.30.0"]) / "bin" / "python"
    wheel = download("django==5.2.20")
    apt("chromium")

Installers run with the user's own settings, mirrors and certificates. What they install does not:
run it with `bare_environment()`, inside `network.loopback_only()`.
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

import pytest

# Scripts name their environment by path, which has to outlive a checkout that only links here.
CACHE = (Path(__file__).resolve().parents[2] / ".cache" / "hosts").resolve()
NODE = "nodejs=26.10"

# Taken at import, before a test gets its scratch HOME: installers need the user's own settings.
_ENVIRONMENT = dict(os.environ)


def unavailable(reason):
    """Skips the test on a machine that cannot run it, except in CI, which must run them all."""
    (pytest.fail if _ENVIRONMENT.get("CI") else pytest.skip)(reason)


def bare_environment(**variables):
    """All that a host program gets to see: the test's scratch homes, and no key or setting."""
    kept = ("HOME", "TM_HOME", "TM_RECORDER", "PATH")
    scratch = {name: os.environ[name] for name in kept if name in os.environ}
    if scratch.get("HOME") == _ENVIRONMENT.get("HOME") and "HOME" not in variables:
        raise RuntimeError("A fixture that outlives one test has to give a scratch HOME itself.")
    return {"LANG": "C.UTF-8"} | scratch | {name: str(value) for name, value in variables.items()}


def conda(*specs, platform=None):
    """The prefix of an environment that holds conda-forge packages given as `name=version`."""
    _require_pins(specs, r".+=\d.*")
    micromamba = shutil.which("micromamba", path=_ENVIRONMENT.get("PATH"))

    def install(folder):
        if micromamba is None:
            unavailable(f"Installing {' '.join(specs)} needs micromamba on PATH.")
        channel = ["--override-channels", "-c", "conda-forge"]
        channel += ["--platform", platform] if platform else []
        run_installer([micromamba, "create", "-y", "-q", "-p", folder, *channel, *specs])

    return _once(platform or "conda", specs, install)


def node_path():
    """A PATH on which `node` is the pinned release."""
    return os.pathsep.join([str(conda(NODE) / "bin"), _ENVIRONMENT.get("PATH", os.defpath)])


def npm(*specs, scripts=False):
    """A folder whose `node_modules` holds `name@version` packages. Their install scripts run only
    with `scripts`, for a package that does not work without."""
    _require_pins(specs, r".+@\d.*")
    path = node_path()

    def install(folder):
        folder.mkdir()
        (folder / "package.json").write_text('{"private": true}\n')
        flags = ["--no-audit", "--no-fund", "--no-package-lock"]
        flags += [] if scripts else ["--ignore-scripts"]
        run_installer(["npm", "install", "--prefix", folder, *flags, *specs], PATH=path)

    return _once("npm", [*specs, NODE, str(scripts)], install)


def npm_offline(*specs):
    """A settings file with which npm can install each `name@version`, and needs no network."""
    _require_pins(specs, r".+@\d.*")
    path = node_path()

    def install(folder):
        folder.mkdir()
        flags = ["--prefix", folder, "--cache", folder / "cache", "--ignore-scripts", "--no-audit"]
        for spec in specs:
            run_installer(["npm", "install", *flags, spec], PATH=path)
        # The cache knows a package by its address.
        registry = run_installer(["npm", "config", "get", "registry"], PATH=path).split()[-1]
        quiet = "audit=false\nfund=false\nupdate-notifier=false\n"
        settings = f"offline=true\ncache={folder / 'cache'}\nregistry={registry}\n{quiet}"
        (folder / "npmrc").write_text(settings)

    return _once("npm-offline", [*specs, NODE], install) / "npmrc"


def venv(requirements):
    """A virtual environment that holds requirements given as `name==version`."""
    requirements = [requirements] if isinstance(requirements, str) else list(requirements)
    _require_pins(requirements, r".+==\d.*")

    def install(folder):
        run_installer([sys.executable, "-m", "venv", folder])
        run_installer([folder / "bin" / "python", "-m", "pip", "install", "-q", *requirements])

    return _once("venv", [*requirements, sys.version], install)


def windows_wheels(requirements, python):
    """A folder with the wheels of exactly these `name==version`, for that Python on Windows."""
    _require_pins(requirements, r".+==\d.*")

    def install(folder):
        flags = ["-q", "--no-deps", "--only-binary=:all:", "-d", folder]
        flags += ["--platform", "win_amd64", "--python-version", python]
        run_installer([sys.executable, "-m", "pip", "download", *flags, *requirements])

    return _once("windows-wheels", [*requirements, python], install)


def download(requirement):
    """The wheel of one `name==version`, for a test that wants its files and not the program."""
    _require_pins([requirement], r".+==\d.*")

    def install(folder):
        flags = ["-q", "--no-deps", "--only-binary=:all:"]
        run_installer([sys.executable, "-m", "pip", "download", *flags, "-d", folder, requirement])

    return next(_once("wheel", [requirement], install).glob("*.whl"))


def apt(*packages):
    """Installs Debian packages system-wide, at the release's own version, unless they are there."""
    if shutil.which("dpkg-query") is None:
        unavailable(f"Installing {' '.join(packages)} needs Debian or Ubuntu.")
    with _locked("apt"):
        missing = [package for package in packages if not _has_debian_package(package)]
        if missing:
            apt_get = ["apt-get"] if os.geteuid() == 0 else ["sudo", "-n", "apt-get"]
            apt_get += ["-o", "DPkg::Lock::Timeout=300"]
            run_installer([*apt_get, "update", "-q"])
            install = [*apt_get, "install", "-y", "-q", "--no-install-recommends", *missing]
            run_installer(install, DEBIAN_FRONTEND="noninteractive")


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


def run_installer(command, **environment):
    """Runs a command that needs the registries, and so the environment from before the test."""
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
    return done.stdout

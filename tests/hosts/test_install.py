"""The product as a newcomer gets it: installed away from the checkout, on a real tree."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.hosts import installs
from tests.project import picture
from tests.server.mcp.clients import YES, Agent

CHECKOUT = Path(__file__).resolve().parents[2]
DJANGO = "django==5.2.20"


def git(folder, *arguments):
    settings = ["-c", "safe.directory=*", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    command = ["git", *settings, "-C", folder, *arguments]
    env = installs.bare_environment(HOME=folder.parent / "no-home")
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the checkout's files as they are now, so that no old build can help."""
    folder = tmp_path_factory.mktemp("source")
    listed = git(CHECKOUT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(None, listed.split("\0")):
        if (CHECKOUT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name, follow_symlinks=False)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "source")
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    """Built from the source distribution, so that one has to be whole too."""
    built = tmp_path_factory.mktemp("dist")
    installs.run_installer([sys.executable, "-m", "build", "--outdir", built, source])
    return next(built.glob("*.whl"))


def test_the_wheel_holds_every_file_of_every_package_and_nothing_else(source, wheel):
    settings = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))
    expected = {
        name.replace(folder, package.replace(".", "/"), 1)
        for package, folder in settings["tool"]["setuptools"]["package-dir"].items()
        for name in git(source, "ls-files", folder).splitlines()
    }

    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}

    assert held == expected


@pytest.fixture(scope="module", params=["wheel", "git"])
def tm(request, source, tmp_path_factory):
    """The command, in an environment that holds only what the project declares that it needs."""
    wanted = (
        request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{source.as_uri()}"
    )
    environment = tmp_path_factory.mktemp("environment")
    installs.run_installer([sys.executable, "-m", "venv", "--without-pip", environment])
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin" / "python"]
    pinned = ["--constraint", source / "constraints.txt"]
    installs.run_installer([*pip, "install", "-q", *pinned, wanted])
    yield environment / "bin" / "tm"
    shutil.rmtree(environment)


@pytest.fixture
def django(tmp_path):
    with zipfile.ZipFile(installs.download(DJANGO)) as archive:
        archive.extractall(tmp_path / "site")
    root = (tmp_path / "site" / "django").resolve()
    # A wheel has no links, modes or empty folders of its own.
    (root / "__main__.py").chmod(0o755)
    (root / "shortcuts.py").chmod(0o400)
    (root / "conf").chmod(0o750)
    (root / "empty").mkdir()
    for name, target in {"to-file": "db/utils.py", "to-folder": "db", "dangling": "gone"}.items():
        (root / name).symlink_to(target)
    yield root
    shutil.rmtree(tmp_path / "site")


def test_an_installed_copy_runs_the_demo(tm, tmp_path):
    path = f"{tm.parent}{os.pathsep}{os.defpath}"
    env = installs.bare_environment(PATH=path, TM_RECORDER="true")

    done = subprocess.run(["tm", "demo"], cwd=tmp_path, env=env, capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.splitlines()[-1].startswith("Every check passed.")


def test_an_installed_copy_brings_back_the_whole_django_tree(tm, django, tmp_path):
    # Nothing else is on PATH, so neither git nor the checkout's environment can help.
    env = installs.bare_environment(PATH=tm.parent, TM_RECORDER="true")
    before = picture(django)

    def run(*arguments):
        command = ["tm", "--json", "-C", django, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    try:
        server = StdioServerParameters(command=str(tm), args=["serve"], cwd=django, env=env)
        with Agent(server, answer=YES) as agent:
            saved = agent.call("snapshot")
            subprocess.run(["rm", "-rf", django], check=True)
            plan = agent.call("restore", snapshot_id=saved["id"], dry_run=False)
        assert (saved["gap_count"], plan["applied"]) == (0, True)
        assert len(before) > 3_600 and picture(django) == before

        # Once more, with nothing running that has seen the folder.
        run("stop")
        subprocess.run(["rm", "-rf", django], check=True)
        assert run("restore", saved["id"], "--yes")["applied"]
        assert picture(django) == before
    finally:
        run("stop")

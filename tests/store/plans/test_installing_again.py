"""A plan that changes a manifest or a lock file says how to install what it asks for."""

import subprocess
import sys

import pytest

from agent_time_machine.resources import text
from agent_time_machine.server.actions import plans
from agent_time_machine.store.dependencies.ecosystems import MANAGERS
from agent_time_machine.store.dependencies.reinstalling import reinstalls

VENV = {".venv/pyvenv.cfg": "home = /usr/bin\n"}
UV_VENV = {".venv/pyvenv.cfg": "home = /usr/bin\nuv = 0.9.0\n"}
MONOREPO = {"package.json": '{"workspaces": ["web/*"]}'}


@pytest.mark.parametrize(
    ("changed", "beside", "folder", "command"),
    [
        ("package.json", "", "", "npm install"),
        ("package.json package-lock.json", "", "", "npm install"),
        ("package.json", "pnpm-lock.yaml", "", "pnpm install"),
        ("package.json", "yarn.lock", "", "yarn install"),
        ("package.json package-lock.json", "yarn.lock", "", "npm install"),
        ("package.json -pnpm-lock.yaml yarn.lock", "", "", "yarn install"),
        ("-package-lock.json", "package.json", "", "npm install"),
        ("web/a/package.json", MONOREPO | {"yarn.lock": ""}, "", "yarn install"),
        ("web/a/package.json package-lock.json", MONOREPO, "", "npm install"),
        ("web/a/package.json", {"pnpm-workspace.yaml": "packages:"}, "", "pnpm install"),
        ("docs/package.json", "package.json yarn.lock", "docs", "npm install"),
        ("requirements.txt", "", "", "pip install -r requirements.txt"),
        ("api/requirements/dev.txt", "", "api", "pip install -r requirements/dev.txt"),
        ("a/setup.py", VENV, "a", "../.venv/bin/python -m pip install -e ."),
        ("dev-requirements.txt", UV_VENV, "", "uv pip install -r dev-requirements.txt"),
        ("pyproject.toml", "", "", "pip install -e ."),
        ("pyproject.toml", "uv.lock", "", "uv sync"),
        ("a/pyproject.toml", {"pyproject.toml": "[tool.uv.workspace]"}, "", "uv sync"),
        ("api/pyproject.toml", "api/poetry.lock uv.lock", "api", "poetry install"),
        ("a/Cargo.toml Cargo.lock", {"Cargo.toml": "[workspace]"}, "", "cargo build"),
        ("api/go.mod api/go.sum", "go.mod", "api", "go mod download"),
    ],
)
def test_the_tool_and_the_folder_follow_from_the_files(tmp_path, changed, beside, folder, command):
    """A path after `-` is deleted."""
    beside = dict.fromkeys(beside.split(), "") if isinstance(beside, str) else beside
    for name, content in (beside | {".git": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)

    (one,) = reinstalls(tmp_path, {path.lstrip("-"): path[0] != "-" for path in changed.split()})

    assert (one.folder, " ".join(one.words)) == (tmp_path / folder, command)


def test_a_package_that_goes_or_is_itself_installed_needs_no_install(tmp_path):
    changed = {"package.json": False, "yarn.lock": False, "node_modules/a/package.json": True}

    assert reinstalls(tmp_path, changed | {"notes.txt": True}) == []


def test_every_file_in_the_table_is_noticed(project):
    names = [lock for one in MANAGERS for lock in one.locks]
    names += ["package.json", "pyproject.toml", "setup.py", "setup.cfg", "Cargo.toml", "go.mod"]
    files = [f"{number}/{name}" for number, name in enumerate([*names, "requirements.txt"])]
    project.snapshot(dict.fromkeys(files, "old\n"))
    project.edit(dict.fromkeys(files, "new\n"))

    assert len(plans.undo(project.ctx)["install_commands"]) == len(files)


def test_undo_redo_and_restore_say_that_the_packages_are_not_back(project):
    first = project.snapshot({"my app/package.json": "{}\n", "my app/pnpm-lock.yaml": "", "a": ""})
    project.edit({"my app/package.json": '{"dependencies": {"qs": "6.13.0"}}\n'})
    command = "cd 'my app' && pnpm install"
    unchanged = f"The installed packages are unchanged until you run `{command}`."

    assert f"run `{command}`." in project.tm("undo", "--dry-run").stdout
    assert project.tm("undo", "--yes").stdout.endswith(f"{unchanged}\n")
    assert unchanged in text.plan(project.redo())
    inside = project.json("restore", first, "--yes", cwd=project.root / "my app")
    assert inside["install_commands"] == ["pnpm install"]
    project.edit({"a": "b"})
    assert "install_commands" not in project.undo()


@pytest.mark.slow
def test_an_undo_of_other_files_loads_nothing_about_packages(project):
    project.snapshot({"a.py": "1\n"})
    project.edit({"a.py": "2\n"})
    tm = [sys.executable, "-X", "importtime", "-m", "agent_time_machine.server", "undo", "--yes"]

    loaded = subprocess.run(tm, cwd=project.root, capture_output=True, text=True, check=True).stderr

    assert "resources.plan_results" in loaded and "store.dependencies" not in loaded

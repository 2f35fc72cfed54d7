"""A real upgrade by npm, pip or uv breaks a test, in a session that the hooks record.

The packages are fetched once, and installed from that copy with no network.
"""

import shlex
import sys

import pytest

from tests.hosts import installs
from tests.hosts.network import loopback_only
from tests.project import TM
from tests.server.events.dialects import Claude, bash

QUERY = "const qs = require('qs');\n\nexports.parse = (text) => qs.parse(text, { depth: 0 });\n"
TEST_QUERY = """\
const assert = require('node:assert');
const test = require('node:test');
const { parse } = require('./query');

test('an index is no part of a key', () => {
  assert.deepStrictEqual(Object.keys(parse('a[0]=b')), ['a']);
});
"""
RELEASES = """\
from packaging.version import parse


def newest(names):
    return max(names, key=parse)
"""
TEST_RELEASES = """\
import unittest

from releases import newest


class Releases(unittest.TestCase):
    def test_a_name_that_is_no_number_is_oldest(self):
        self.assertEqual(newest(["nightly", "1.0"]), "1.0")
"""


@pytest.fixture
def agent(project, tmp_path, monkeypatch):
    """Its shell has `tm` and Node."""
    (tm := tmp_path / "bin" / "tm").parent.mkdir()
    tm.write_text(f'#!/bin/sh\nexec {shlex.join(TM)} "$@"\n')
    tm.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tm.parent}:{installs.node_path()}")
    project.snapshot({".gitignore": "node_modules\n.venv\n__pycache__\n"})
    return Claude(project)


def succeeds(project, command):
    done = bash(command, project.root)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_an_upgrade_of_qs_is_blamed_proved_and_taken_back(project, agent, monkeypatch):
    settings = installs.npm_offline("qs@6.5.3", "qs@6.13.0")
    monkeypatch.setenv("npm_config_userconfig", str(settings))
    project.write({"package.json": '{"scripts": {"test": "node --test"}}\n'})
    project.write({"query.js": QUERY, "query.test.js": TEST_QUERY})
    with loopback_only():
        agent.shell("npm i -E qs@6.5.3")
        agent.shell("npm test")
        agent.shell("npm i -E qs@6.13.0")
        upgrade = agent.calls()[-1]["id"]
        agent.write("query.js", f"{QUERY}exports.version = 2;\n")
        agent.shell("npm test")

        guess = project.json("recover")
        assert (guess["suspects"][0]["id"], guess["suspects"][0]["path"]) == (
            upgrade,
            "package.json",
        )
        assert [each["path"] for each in guess["plan"]["writes"]] == [
            "package-lock.json",
            "package.json",
        ]

        result = project.json("bisect", "--", "npm", "test", status=1)
        assert (result["verdict"], result["installs"][0]["id"]) == ("not-in-the-files", upgrade)
        assert f"{upgrade} broke it" in succeeds(project, result["installs"][0]["test_command"])

        assert "unchanged until you run `npm install`" in project.tm("approve", "--yes").stdout
        assert bash("npm test", project.root).returncode
        succeeds(project, "npm install && npm test")
    assert project.files()["query.js"].endswith("exports.version = 2;\n")


@pytest.fixture
def wheels(project, monkeypatch):
    """packaging 22 no longer reads versions such as "nightly"."""
    wanted = ("packaging==21.3", "packaging==22.0", "pyparsing==3.2.3")
    folders = [str(installs.download(one).parent) for one in wanted]
    uv = installs.venv("uv==0.13.8") / "bin" / "uv"
    (project.root.parent / "bin" / "uv").symlink_to(uv)
    monkeypatch.setenv("PIP_FIND_LINKS", " ".join(folders))
    monkeypatch.setenv("UV_FIND_LINKS", ",".join(folders))
    for name in ("PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_OFFLINE"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    project.write({"releases.py": RELEASES, "test_releases.py": TEST_RELEASES})


def test_an_install_by_pip_that_changed_no_file_is_named(project, agent, wheels):
    check = ".venv/bin/python -m unittest"
    with loopback_only():
        succeeds(project, f"{shlex.quote(sys.executable)} -m venv .venv")
        agent.shell(".venv/bin/pip install packaging==21.3")
        agent.shell(check)
        agent.shell(".venv/bin/pip install packaging==22.0")
        agent.write(
            "releases.py", RELEASES.replace("    return", "    names = list(names)\n    return")
        )
        agent.shell(check)

        guess = project.json("recover")
        result = project.json("bisect", "--", *check.split(), status=1)

        assert (guess["confidence"], guess["plan"]) == ("low", None)
        assert (result["verdict"], result["installs"]) == ("not-in-the-files", guess["installs"])
        command = result["installs"][0]["test_command"]
        assert command == f".venv/bin/pip install packaging==21.3 && {check}"
        succeeds(project, command)


def test_an_upgrade_by_uv_is_blamed_and_its_hint_installs_the_old_version(project, agent, wheels):
    check = ".venv/bin/python -m unittest"
    settings = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\n'
    project.write({"pyproject.toml": f"{settings}[tool.uv]\nno-index = true\n"})
    with loopback_only():
        agent.shell("uv add packaging==21.3")
        agent.shell(check)
        agent.shell("uv add packaging==22.0")
        upgrade = agent.calls()[-1]["id"]
        agent.write("releases.py", f"{RELEASES}\n\nLIMIT = 5\n")
        agent.shell(check)

        guess = project.json("recover")

        assert (guess["suspects"][0]["id"], guess["confidence"]) == (upgrade, "high")
        assert project.apply(guess["plan"])["install_commands"] == ["uv sync"]
        assert bash(check, project.root).returncode
        succeeds(project, f"uv sync && {check}")

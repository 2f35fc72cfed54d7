"""In Codex's sandbox the home is read-only, and the recorder cannot be reached."""

import shlex
import subprocess

import pytest

from tests.hosts.installs import unavailable
from tests.project import TM, picture

READ_ONLY = 'mount --bind "$TM_HOME" "$TM_HOME" && mount -o remount,bind,ro "$TM_HOME" && exec "$@"'


def sandboxed(project, *arguments):
    command = ["unshare", "--mount", "sh", "-c", READ_ONLY, "sh", *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True)


@pytest.mark.parametrize("writer", ["still open", "gone"])
def test_bisect_names_the_culprit_and_an_undo_that_works_outside(project, writer):
    project.snapshot({"rate": "good\n", "notes": "old\n"})
    fault = project.edit({"rate": "bad\n", "notes": "new\n"})
    project.edit({"later": "work\n"})
    if writer == "gone":
        project.ctx.close()
    if (tried := sandboxed(project, "true")).returncode:
        unavailable(f"Mounting needs root: {tried.stderr}")
    home = picture(project.home.path)

    done = sandboxed(project, *TM, "bisect", "--", "grep", "-q", "good", "rate")

    assert done.returncode == 0, done.stderr
    assert f"{fault} broke it" in done.stdout and "\n-bad\n+good\n" in done.stdout
    assert "No plan was staged" in done.stderr
    assert fault in sandboxed(project, *TM, "search", "bad").stdout
    assert picture(project.home.path) == home
    undo = shlex.split(done.stdout.rpartition("To take it back:")[2])
    assert undo == ["tm", "undo", fault, "--", "rate"]
    project.tm("undo", "--yes", *undo[2:])
    assert project.files() == {"rate": "good\n", "notes": "new\n", "later": "work\n"}

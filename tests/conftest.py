import os
import signal

import pytest

from agent_time_machine.server.agents import agents
from tests.project import Project

# A shell's `&` ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    """No test sees the real home, and none starts a recorder unless it asks for one."""
    scratch = tmp_path_factory.mktemp("user")
    # Agents' variables would point `tm setup` at their real settings.
    theirs = [n for one in agents().values() for n in one.settings_variables + one.hook_variables]
    leading = ("GIT_", "XDG_", "TM_", *(name.partition("_")[0] + "_" for name in theirs))
    for name in [n for n in os.environ if n.startswith(leading)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("TM_HOME", str(scratch / "tm"))
    monkeypatch.setenv("TM_RECORDER", "false")
    return scratch


@pytest.fixture
def project(tmp_path, scratch_environment):
    """An empty folder, recorded in this process by scanning."""
    with Project(tmp_path / "project") as made:
        yield made


@pytest.fixture(params=["scanning", "watching"])
def any_project(request, tmp_path, scratch_environment):
    """The same on both paths. The watcher runs in this process, and records only when asked."""
    with Project(tmp_path / "project", watching=request.param == "watching") as made:
        yield made


@pytest.fixture
def live_project(tmp_path, scratch_environment, monkeypatch):
    """An empty folder, recorded by a real recorder process."""
    monkeypatch.delenv("TM_RECORDER")
    with Project(tmp_path / "project", recorder=True) as made:
        yield made

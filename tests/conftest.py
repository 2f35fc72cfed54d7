import gc
import os
import shutil
import signal
import sys

import pytest

from agent_time_machine.server.agents import agents
from agent_time_machine.server.runtime import collector
from tests import needs, shortcuts
from tests.project import Project

# A shell's `&` ignores Ctrl-C, and the programs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
collector.collect_rarely()
collect_ignore = ["hosts"] if sys.platform == "win32" else ["windows"]


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*capabilities): see tests/needs.py")
    needs.scratch = config.option.basetemp and os.path.dirname(config.option.basetemp)


def pytest_runtest_setup(item):
    needs.require(*(one for mark in item.iter_markers("needs") for one in mark.args))


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests stay to the end, so no collection need visit them.


@pytest.fixture(scope="session")
def scanner_rules(request, tmp_path_factory):
    """A folder for the secret scanner's compiled rules, which is kept between runs."""
    cache = getattr(request.config, "cache", None)
    folder = cache.mkdir("scanner") if cache else tmp_path_factory.mktemp("scanner")
    folder.chmod(0o700)
    return folder


@pytest.fixture(autouse=True)
def _scratch_folder(request, tmp_path_factory):
    """Like `tmp_path`, it is kept only if the test fails. It outlasts the test's patches."""
    folder, failures = tmp_path_factory.mktemp("user"), request.session.testsfailed
    yield folder
    if request.session.testsfailed == failures:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def quick_shortcuts(request, monkeypatch, scanner_rules):
    if not any(map(request.node.get_closest_marker, ("slow", "host"))):
        shortcuts.skip_syncs(monkeypatch)
        shortcuts.share_scanner_rules(monkeypatch, scanner_rules)
        monkeypatch.setattr(Project, "in_process", True)


@pytest.fixture(autouse=True)
def scratch_environment(_scratch_folder, monkeypatch):
    """No test sees the real home, and none starts a recorder unless it asks for one."""
    scratch = _scratch_folder
    # Agents' variables would point `tm setup` at their real settings.
    theirs = [n for one in agents().values() for n in one.settings_variables + one.hook_variables]
    leading = ("GIT_", "XDG_", "TM_", *(name.partition("_")[0] + "_" for name in theirs))
    for name in [n for n in os.environ if n.startswith(leading)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(scratch))
    monkeypatch.setenv("TM_HOME", str(scratch / "tm"))
    monkeypatch.setenv("TM_RECORDER", "false")
    return scratch


if sys.platform == "win32":

    @pytest.fixture(autouse=True)
    def _adapted_to_windows(monkeypatch):
        needs.adapt_to_windows(monkeypatch)


@pytest.fixture
def project(tmp_path, scratch_environment):
    """An empty folder, recorded in this process by scanning."""
    with Project(tmp_path / "project") as made:
        yield made


@pytest.fixture(params=["scanning"] if sys.platform == "win32" else ["scanning", "watching"])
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

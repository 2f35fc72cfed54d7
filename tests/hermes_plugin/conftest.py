import pytest

from agent_time_machine.server.actions import setup
from agent_time_machine.store.platform.data_folders import DATA_FOLDER_PREFIX
from tests.hermes_plugin.stand_in import Hermes


@pytest.fixture
def hermes_home(scratch_environment, monkeypatch):
    for name in ("HERMES_HOME", "TERMINAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    (home := scratch_environment / f"{DATA_FOLDER_PREFIX}hermes").mkdir(parents=True)
    return home


@pytest.fixture
def start(hermes_home, monkeypatch):
    """Installs the plugin for a project's home, and loads it."""
    started = []

    def start(project, kind=Hermes):
        setup.carry_out(setup.plan_setup(project.ctx, ["hermes"], project=False, removing=False))
        started.append(kind(hermes_home, project.root, monkeypatch))
        return started[-1]

    yield start
    for hermes in started:
        hermes.close()


@pytest.fixture
def hermes(live_project, start):
    live_project.snapshot({"cart.py": "adds up\n", "sub/tax.py": "rate = 1\n"})
    return start(live_project)

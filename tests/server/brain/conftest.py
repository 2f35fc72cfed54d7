from pathlib import Path

import pytest

from agent_time_machine.store.platform.data_folders import DATA_FOLDER_PREFIX
from tests import needs
from tests.project import Project
from tests.server.brain.homes import HERMES, Backups
from tests.server.cli.conftest import terminal, tm, tm_on_path  # noqa: F401


@pytest.fixture(autouse=True)
def no_agent_variables(monkeypatch):
    for name in ("HERMES_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def hermes(scratch_environment):
    """A Hermes home in its usual place, with what is to be saved and what never is."""
    with Project(scratch_environment / f"{DATA_FOLDER_PREFIX}hermes") as home:
        home.write(HERMES)
        if needs.has("modes"):
            (home.root / "scripts/report.sh").chmod(0o755)
        yield home


@pytest.fixture
def backups(hermes, tm, tmp_path):  # noqa: F811
    """That home, set up to go to a bare repository."""
    made = Backups(tm, tmp_path / "remote.git", Path(tmp_path / "key"))
    made.run("init", "--remote", str(made.remote), "--identity", str(made.key), "--yes")
    return made

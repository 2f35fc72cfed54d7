import pytest

from tests.server.cli.conftest import tm  # noqa: F401
from tests.server.events.dialects import Claude
from tests.server.privacy.ways_out import WaysOut


@pytest.fixture
def claude(project):
    return Claude(project)


@pytest.fixture
def ways_out(project, capfdbinary, monkeypatch, tmp_path):
    monkeypatch.chdir(project.root)
    return WaysOut(project, capfdbinary, tmp_path)

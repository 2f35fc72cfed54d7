import pytest

from tests.server.events.dialects import Claude


@pytest.fixture
def claude(any_project):
    """A Claude Code session in the project, on both ways of finding changes."""
    return Claude(any_project)

import pytest

from tests.store.stock_git import git


@pytest.fixture
def repository(project):
    """A project that is a git repository, with no commit yet."""
    git(project.root, "init", "-q", "-b", "main")
    git(project.root, "config", "user.name", "The Person")
    git(project.root, "config", "user.email", "person@example.invalid")
    return project

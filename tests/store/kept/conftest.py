import pytest

from tests.store.kept.repositories import Repo


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture(params=["sha1", pytest.param("sha256", marks=pytest.mark.slow)])
def any_repo(tmp_path, request):
    return Repo(tmp_path / "repo", request.param)

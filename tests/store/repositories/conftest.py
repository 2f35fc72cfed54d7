import pytest

from tests.store.repositories.shop import Shop


@pytest.fixture
def shop(project, monkeypatch):
    return Shop(project, monkeypatch)

import pytest

from tests.store.large import limits


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    limits.lower(monkeypatch)

import pytest

from tests.project import Project
from tests.store.large import limits


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    limits.lower(monkeypatch)
    monkeypatch.setattr(Project, "in_process", True)  # So that commands see the limits too.

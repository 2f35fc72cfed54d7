from pathlib import Path

import pytest

# Imported here, so that it sees the real environment even if a test imports it late.
from tests.hosts import installs  # noqa: F401

# A test's time includes its installs, and waiting for another process that is making them.
_SECONDS = 900


def pytest_itemcollected(item):
    if item.path.is_relative_to(Path(__file__).parent):
        item.add_marker(pytest.mark.host)
        if item.get_closest_marker("timeout") is None:
            item.add_marker(pytest.mark.timeout(_SECONDS))

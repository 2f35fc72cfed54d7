from datetime import datetime, timedelta

import pytest

from agent_time_machine.resources.wording import ago, size
from tests.resources.results import NOON


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (-5, "just now"),
        (59, "just now"),
        (60, "1 min ago"),
        (3600, "1 hour ago"),
        (3 * 86400, "3 days ago"),
        (30 * 86400, "2026-03-01"),
        (-86400, "2026-03-01"),
    ],
)
def test_times_are_relative_while_that_helps(seconds, words):
    assert ago(NOON, datetime.fromisoformat(NOON) + timedelta(seconds=seconds)) == words


def test_sizes_keep_two_or_three_digits():
    sizes = [size(each) for each in (0, 999, 1536, 200 << 20, 5000 << 30)]

    assert sizes == ["0 B", "999 B", "1.5 KB", "200 MB", "5,000 GB"]

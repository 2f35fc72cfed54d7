"""Keeping a slow or busy machine from deciding a test."""

import re
import time

from hypothesis import HealthCheck, settings

UNHURRIED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def let_wait(installed, seconds):
    """How long this installed hook, or Hermes' installed `hooks.py`, holds its agent back."""
    text, found = re.subn(
        r"(?m)^WAIT_SECONDS = .*$", f"WAIT_SECONDS = {seconds}", installed.read_text("utf-8")
    )
    assert found == 1
    installed.write_text(text, "utf-8")

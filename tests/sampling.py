"""Seeded tests run a sample of their cases in the quick group, and all of them in the slow one."""

import pytest
from hypothesis import given, settings

from tests.waiting import UNHURRIED


def slow(value):
    """A parameter that only the slow group runs."""
    return pytest.param(value, marks=pytest.mark.slow)


def for_all(*strategies, examples):
    """Hypothesis' `given`, with a fifth of the examples in the quick group."""

    def decorate(check):
        @pytest.mark.parametrize("count", [examples // 5, slow(examples)])
        def test(count):
            settings(UNHURRIED, max_examples=count)(given(*strategies)(check))()

        return test

    return decorate

"""Tests with many cases run a sample in the quick group, and all of them in the slow one."""

import pytest
from hypothesis import given, settings

from tests.waiting import UNHURRIED


def slow(*values):
    """A case of a parametrized test that only the slow group runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def for_all(*strategies, examples):
    """Hypothesis' `given`, with a fifth of the examples in the quick group."""

    def decorate(check):
        @pytest.mark.parametrize("count", [examples // 5, slow(examples)])
        def test(count):
            settings(UNHURRIED, max_examples=count)(given(*strategies)(check))()

        return test

    return decorate

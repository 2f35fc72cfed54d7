import time
from datetime import datetime

import pytest

from agent_time_machine.store.history.times import parse_span, parse_time, require_time
from agent_time_machine.store.model.errors import BadInput


@pytest.fixture(autouse=True)
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-03-10T12:00:00+01:00")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("10 min ago", "2026-03-10T11:50"),
        ("10m ago", "2026-03-10T11:50"),
        (" 2  Hours AGO ", "2026-03-10T10:00"),
        ("an hour ago", "2026-03-10T11:00"),
        ("1.5 h ago", "2026-03-10T10:30"),
        ("1h30m ago", "2026-03-10T10:30"),
        ("1 day, 2 hours ago", "2026-03-09T10:00"),
        ("now", "2026-03-10T12:00"),
        ("today", "2026-03-10T00:00"),
        ("yesterday", "2026-03-09T12:00"),
        ("yesterday 9:15", "2026-03-09T09:15"),
        ("9:15:30", "2026-03-10T09:15:30"),
        ("14:30", "2026-03-09T14:30"),
        ("12am", "2026-03-10T00:00"),
        ("yesterday at 3:05 pm", "2026-03-09T15:05"),
        ("2026-03-01", "2026-03-01T00:00"),
        ("2026-03-01 14:30", "2026-03-01T14:30"),
        ("2026-03-01T14:30:00Z", "2026-03-01T15:30"),
        ("2026-03-01 14:30:00 -0500", "2026-03-01T20:30"),
        ("20260301T143000Z", "2026-03-01T15:30"),
    ],
)
def test_times_mean_what_people_mean(typed, meant):
    assert parse_time(typed, NOW) == at(f"{meant}+01:00")


def test_a_clock_time_keeps_its_meaning_across_a_change_to_summer_time():
    assert parse_time("23:00", at("2026-03-29T09:00+02:00")) == at("2026-03-28T23:00+01:00")


@pytest.mark.parametrize("typed", ["", "k7qm", "tests pass", "14", "nowhere", "10 min", "²"])
def test_other_words_are_not_times(typed):
    assert parse_time(typed, NOW) is None


@pytest.mark.parametrize(
    "typed", ["25:00", "9:61", "13pm", "10 mni ago", "2026-02-30", "0000-01-01"]
)
def test_an_impossible_time_is_refused_with_examples(typed):
    with pytest.raises(BadInput, match="is not a time") as refusal:
        parse_time(typed, NOW)
    assert "10 min ago" in refusal.value.hint


def test_where_only_a_time_will_do_a_span_needs_no_ago():
    assert require_time("2h", NOW) == NOW - 7200
    assert parse_span("2 fortnights") is None
    with pytest.raises(BadInput):
        require_time("soon", NOW)

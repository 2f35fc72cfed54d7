"""The sessions that the backup page prints."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from agent_time_machine.server.agents import brain_profiles
from tests.project import Project
from tests.server.brain.homes import database

PAGE = (Path(__file__).parents[3] / "docs" / "backup.md").read_text(encoding="utf-8")
SESSIONS = re.findall(r"(?s)```console\n(.*?)```", PAGE)


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.partition("\n")[0])
@pytest.mark.needs("sh")
def test_a_session_runs_as_printed(session, hermes, tm, scratch_environment, monkeypatch):
    database(hermes.root / "state.db", ["hello"]).close()
    with Project(scratch_environment / "shop") as shop:
        shop.snapshot({"cart.py": "total = sum(prices)\n"})
    monkeypatch.chdir(shop.root)

    for step in re.split(r"(?m)^\$ ", session)[1:]:
        line, _, printed = step.partition("\n")
        if line.startswith("tm "):
            said = tm(*map(os.path.expanduser, shlex.split(line)[1:])).out
        else:
            said = subprocess.run(
                line, shell=True, check=True, capture_output=True, text=True
            ).stdout
        pattern = ".*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n|\.\.\.", printed)))
        assert re.fullmatch(pattern, said, re.DOTALL), f"$ {line}\n{said}"


@pytest.mark.parametrize("agent", brain_profiles())
def test_the_page_lists_all_that_is_saved(agent):
    profile = brain_profiles()[agent]
    plain, settings = re.search(rf"(?m)^\| `{agent}` \|(.*?)\|(.*?)\|", PAGE).groups()

    assert re.findall(r"`(.*?)/?`", plain) == [*profile.saved]
    encrypted = [*profile.settings, *profile.sealed, *filter(None, [profile.mixed])]
    assert re.findall(r"`(.*?)/?`", settings) == encrypted

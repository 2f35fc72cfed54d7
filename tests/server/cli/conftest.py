import json
import os
import shlex
from types import SimpleNamespace

import pytest

from agent_time_machine.server.cli.main import run
from tests.project import TM
from tests.server.cli.keyboard import Terminal


@pytest.fixture
def tm(project, monkeypatch, capfdbinary):
    """Runs a command in the project with no terminal, in this process because that is quicker."""
    monkeypatch.chdir(project.root)

    def run_tm(*arguments, status=0):
        capfdbinary.readouterr()
        ended = run(arguments)
        raw, err = capfdbinary.readouterr()
        out, err = raw.decode(errors="replace"), err.decode()
        assert ended == status, out + err
        data = json.loads(raw) if "--json" in arguments else None
        return SimpleNamespace(raw=raw, out=out, err=err, json=data)

    return run_tm


@pytest.fixture
def terminal(project):
    """Starts the real command in the project, in a pseudo-terminal."""
    return lambda *arguments, **options: Terminal([*TM, *arguments], cwd=project.root, **options)


@pytest.fixture
def tm_on_path(tmp_path, monkeypatch):
    program = tmp_path / "bin" / "tm"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.join(TM)} "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)

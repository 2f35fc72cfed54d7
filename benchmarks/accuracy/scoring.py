"""Recording a case as an agent's session, and asking recover, bisect and the baselines about it."""

import json
import re
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.store.home.home import Home
from benchmarks.accuracy.edits import applied
from benchmarks.harness.history import Agent
from benchmarks.harness.product import TM


class Guesses(NamedTuple):
    # No frame is in the project's sources, as with a plain assertion.
    assertion: bool
    first: bool
    top_three: bool
    confidence: str
    last_edit: bool
    newest_in_traceback: bool


class Proof(NamedTuple):
    right: bool
    wrong: bool
    runs: int
    verdict: str


@contextmanager
def recorded(project, case):
    """Gives the project's root, a home with its history, and each edit's snapshot."""
    with project.copy() as root:
        home, ids = root.parent / "home", []
        with Agent(root, home) as agent:
            for made, edit in enumerate(case.edits, 1):
                data = applied(project.original, edit.path, case.edits[:made])
                ids.append(agent.write(edit.path, data))
        yield root, home, ids


def recovered(root, home, output):
    opened = Home(home, user_home=home.parent / "user")
    with Context(opened, root, root, RecorderClient(opened, use_recorder=False)) as ctx:
        return recover(ctx, output)


def guess(project, case, root, home, ids):
    """Recover is given the output alone: no passing run is on record to narrow the search."""
    result = recovered(root, home, case.output)
    ranked = [suspect["id"] for suspect in result["suspects"]]
    named = [
        path
        for path in project.source_files()
        if re.search(rf"(?:^|[\s/\"]){re.escape(path)}(?::|\", line )\d", case.output)
    ]
    last = len(case.edits) - 1
    newest = max((n for n, edit in enumerate(case.edits) if edit.path in named), default=last)
    return Guesses(
        assertion=not named,
        first=ranked[:1] == [ids[case.fault]],
        top_three=ids[case.fault] in ranked[:3],
        confidence=result["confidence"],
        last_edit=case.fault == last,
        newest_in_traceback=case.fault == newest,
    )


def prove(project, case, root, home, ids):
    """The real command, on the project's whole suite."""
    environment = {"HOME": str(home.parent / "user"), "TM_HOME": str(home), "TM_RECORDER": "false"}
    done = subprocess.run(
        [TM, "-C", root, "bisect", "--json", "--timeout", "60", "--", *project.command("-x")],
        env=project.environment() | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    result = json.loads(done.stdout)
    right = result["culprit"] == ids[case.fault]
    return Proof(right, bool(result["culprit"]) and not right, result["runs"], result["verdict"])

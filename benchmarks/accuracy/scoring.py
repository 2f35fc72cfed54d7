"""Recording a case as an agent's session, and asking recover, bisect and the baselines about it."""

import fcntl
import hashlib
import json
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.finding.recovering import recover
from agent_time_machine.server.recorder.client import RecorderClient
from agent_time_machine.store.home.home import Home
from benchmarks.accuracy.edits import applied
from benchmarks.accuracy.projects import FOLDER
from benchmarks.harness.history import Agent
from benchmarks.harness.product import TM


class Guesses(NamedTuple):
    # No frame is in the project's sources, as with a plain assertion.
    assertion: bool
    harmless: int
    first: bool
    top_three: bool
    confidence: str
    last_edit: bool
    newest_in_traceback: bool
    # The error, the fault and the suspects, for whoever studies a miss.
    account: str


class Proof(NamedTuple):
    right: bool
    wrong: bool
    # The whole suite passes once its plan is applied.
    mends: bool
    runs: int
    verdict: str


def record(project, case, root):
    """Makes the edits in `root`, with the home beside it. Returns each edit's snapshot."""
    with Agent(root, root.parent / "home") as agent:
        return [
            agent.write(edit.path, applied(project.original, edit.path, case.edits[:made]))
            for made, edit in enumerate(case.edits, 1)
        ]


@contextmanager
def recorded(project, case):
    """Gives the project's root, which must not be changed, a scratch home, and the snapshots."""
    key = hashlib.sha256(json.dumps(case.edits).encode()).hexdigest()[:12]
    kept = FOLDER.resolve() / "recorded" / f"{project.name}-{key}"
    root, ids = kept / project.name, kept / "ids.json"
    kept.parent.mkdir(exist_ok=True)
    with open(f"{kept}.lock", "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ids.exists():
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(project.original, root)
            ids.write_text(json.dumps(record(project, case, root)))
    with tempfile.TemporaryDirectory(prefix="tm-accuracy-") as scratch:
        home = shutil.copytree(kept / "home", Path(scratch, "home"))
        yield root, home, json.loads(ids.read_text())


@contextmanager
def _with_report(project, case, report):
    with project.copy() as root:
        ids = record(project, case, root)
        (root / ".coverage").write_bytes(report)
        yield root, root.parent / "home", ids


def guess(project, case, report=None):
    """Recover is given the output alone: no passing run is on record to narrow the search."""
    made = _with_report(project, case, report) if report else recorded(project, case)
    with made as (root, home, ids):
        opened = Home(home, user_home=home.parent / "user")
        with Context(opened, root, root, RecorderClient(opened, use_recorder=False)) as ctx:
            result = recover(ctx, case.output)
    ranked = [suspect["id"] for suspect in result["suspects"]]
    named = _in_traceback(project, case.output)
    last = len(case.edits) - 1
    newest = max((n for n, edit in enumerate(case.edits) if edit.path in named), default=last)
    fault = case.edits[case.fault]
    account = [f"{result['error']}", f"the fault is at {fault.path}:{fault.start + 1}"]
    account += [
        f"{'*' if each['id'] == ids[case.fault] else '-'} {each['path']}:{each['line']} "
        + "; ".join(each["reasons"])
        for each in result["suspects"]
    ]
    return Guesses(
        assertion=not named,
        harmless=last,
        first=ranked[:1] == [ids[case.fault]],
        top_three=ids[case.fault] in ranked[:3],
        confidence=result["confidence"],
        last_edit=case.fault == last,
        newest_in_traceback=case.fault == newest,
        account="\n    ".join(account),
    )


def _in_traceback(project, output):
    """The sources that have a frame. `test/index.js` is not `index.js`."""
    before = rf"(?:^|[\s\"(]|/{re.escape(project.name)}/|\./)"
    return [
        path
        for path in project.source_files()
        if re.search(rf"{before}{re.escape(path)}(?::|\", line )\d", output)
    ]


def prove(project, case):
    """The real command, on the project's whole suite, and then its plan."""
    with project.copy() as root:
        ids = record(project, case, root)
        places = {"HOME": str(root.parent / "user"), "TM_HOME": str(root.parent / "home")}

        def tm(*words):
            return subprocess.run(
                [TM, "-C", root, *words],
                env=project.environment() | places | {"TM_RECORDER": "false"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )

        done = tm("bisect", "--json", "--timeout", "120", "--", *project.command("-x"))
        result = json.loads(done.stdout)
        mends = (
            result["verdict"] == "found"
            and tm("approve", "--yes").returncode == 0
            and project.test(root, "-x", seconds=60)[0] == 0
        )
    culprits = [each["id"] for each in result["culprits"]]
    right = culprits == [ids[case.fault]]
    wrong = bool(culprits) and not right
    return Proof(right, wrong, mends, result["runs"], result["verdict"])

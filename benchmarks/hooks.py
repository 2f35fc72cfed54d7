"""The installed hook command around a one-file change, beside a bare interpreter."""

import itertools
import json
import shlex
import statistics
import subprocess
from pathlib import Path

from benchmarks.harness.bench import WARM_UP_ROUNDS
from benchmarks.harness.measure import Row, check, timed
from benchmarks.harness.product import Product

BARE = "a bare interpreter, started the same way"


def run(bench):
    with Product(bench) as tm:
        yield from one_file(bench, tm, "an edit", "")
        yield from one_file(bench, tm, "a command", "")
        check(tm.recorder()["mode"] == "watching", "The recorder is not watching.")
    with Product(bench, "watch = false\n") as tm:
        yield from one_file(bench, tm, "an edit", ", no watcher")
        check(tm.recorder()["mode"] == "scanning", "The recorder is not scanning.")


def one_file(bench, tm, work, remark):
    tm.run("setup", "claude-code", "--yes")
    settings = json.loads(Path(tm.environment["HOME"], ".claude/settings.json").read_text())
    hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    bare = f"{shlex.quote(shlex.split(hook)[0])} -I -S -c pass 2>/dev/null || echo '{{}}'"
    paths = bench.tree.sample(8)
    turns, numbers = itertools.cycle(paths), itertools.count()
    rounds, written = [], []

    def start(command, **event):
        event |= {"session_id": work, "cwd": str(tm.root)}
        options = {"input": json.dumps(event).encode(), "cwd": tm.root, "env": tm.environment}
        return timed(lambda: subprocess.run(command, shell=True, capture_output=True, **options))[0]

    def one_round():
        path = next(turns)
        call = {"tool_name": "Edit", "tool_input": {"file_path": str(tm.root / path)}}
        if work == "a command":
            call = {"tool_name": "Bash", "tool_input": {"command": "python scripts/rewrite.py"}}
        call["tool_use_id"] = str(next(numbers))
        before = start(hook, hook_event_name="PreToolUse", **call)
        edit(path)
        after = start(hook, hook_event_name="PostToolUse", **call)
        rounds.append((before, after, start(bare, **call)))
        written.append((path, bench.tree.read(path)))
        return after

    with bench.tree.editing(paths) as edit:
        bench.median(one_round)
        calls = tm.json("list", "--session", work, "--limit", len(rounds))["snapshots"][::-1]
        check(len(calls) == len(rounds), "A call was not recorded.")
        for call, (path, data) in zip(calls[-8:], written[-8:], strict=True):
            whole = not call["partly_protected"] and tm.read(call["id"], path) == data
            check(whole, f"{call['id']} missed the edit to {path}.")
    before, after, interpreter = map(statistics.median, zip(*rounds[WARM_UP_ROUNDS:], strict=True))
    yield Row(f"hook before {work}{remark}", before, {BARE: interpreter})
    yield Row(f"hook after {work}{remark}", after, {BARE: interpreter})

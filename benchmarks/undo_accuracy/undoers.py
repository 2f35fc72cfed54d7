"""Each takes the states of a project, and gives the last without the first change, or None."""

import itertools
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness.history import Agent


def ours(states):
    """In a new workspace, an agent's call makes the first change, and the person the others."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project").resolve()
        _write(root, {}, states[0])
        with Agent(root, Path(folder, "home")) as agent:
            [(path, text)] = states[1].items()
            call = agent.write(path, text.encode())
            for before, after in itertools.pairwise(states[1:]):
                _write(root, before, after)
                agent.snapshot()
            if not agent.undo(call):
                return None
        files = (path for path in root.rglob("*") if path.is_file())
        return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in files}


def _write(root, before, after):
    for path in before.keys() - after.keys():
        (root / path).unlink()
    for path, text in after.items() - before.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())


def git(states):
    return _three_way(states, "git", "merge-file", "-p")


def wiggle(states):
    return _three_way(states, "wiggle", "--merge", "--quiet")


def _three_way(states, *command):
    """These tools know nothing of paths, so they are told the new name of a renamed file."""
    [(path, before)], today = states[0].items(), states[-1]
    now = path if path in today else next(iter(today))
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("today", today[now]), ("after", states[1][path]), ("before", before)):
            Path(folder, name).write_bytes(text.encode())
        done = subprocess.run(
            [*command, "today", "after", "before"], cwd=folder, capture_output=True
        )
    return None if done.returncode else today | {now: done.stdout.decode(errors="replace")}

"""Each takes the states of a project, and gives the last without the first change, or None."""

import hashlib
import itertools
import subprocess
import tempfile
from pathlib import Path

from agent_time_machine.store.changes import Blobs, Step, carry, resolve, total


def ours(states):
    contents, trees = {}, []
    for state in states:
        oids = {path.encode(): hashlib.sha1(text.encode()).digest() for path, text in state.items()}
        contents |= {oids[path.encode()]: text.encode() for path, text in state.items()}
        trees.append(oids)
    steps = [
        Step(str(n), {p: (a.get(p), b.get(p)) for p in {*a, *b} if a.get(p) != b.get(p)})
        for n, (a, b) in enumerate(itertools.pairwise(trees))
    ]
    blobs = Blobs(contents.__getitem__)
    did, since = total(steps, {"0"}, blobs)
    resolved = resolve(carry(did.inverse(), since), blobs)
    if resolved.conflicts:
        return None
    files = trees[-1] | resolved.files
    return {path.decode(): blobs.data(oid).decode() for path, oid in files.items() if oid}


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

"""Fuzzes what reads an ID: a prefix, a label, a time or a plan's id. And the spelling of paths.

pip install atheris && python fuzz/ids.py -max_total_time=60
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["agent_time_machine"]):
    from agent_time_machine.store.history.points import resolve
    from agent_time_machine.store.home.home import Home
    from agent_time_machine.store.model import paths
    from agent_time_machine.store.model.errors import BadInput
    from agent_time_machine.store.model.timeline import Label
    from agent_time_machine.store.plans.lookup import find_plan
    from agent_time_machine.store.recording.taking import take
    from agent_time_machine.store.recording.tracker import Tracker
    from agent_time_machine.store.workspace import Workspace, register

WORDS = (
    *("last", "good", "^", " ", " ago", "min", "h", "days", "weeks", "yesterday", "now", "pm"),
    *(":", "-", "T", "Z", "+", ".", "0", "1", "14", "30", "99", "0001", "2026", "9" * 400, "٣"),
)


def check(workspace, data):
    assert paths.path_bytes(paths.path_text(data)) == data or data == b"."
    spelt = "".join(WORDS[byte % len(WORDS)] for byte in data[:12])
    for text in (data.decode("utf-8", "surrogateescape"), spelt):
        for read in (resolve, find_plan):
            with contextlib.suppress(BadInput):
                read(workspace, text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (root := Path(scratch, "project").resolve()).mkdir()
        home = Home(Path(scratch, "home"), user_home=Path(scratch, "user"))
        workspace = Workspace(home, register(home, root))
        with Tracker(workspace).locked(0) as tracker:
            for label in ("good", "14:30"):
                (root / "file").write_text(label)
                take(tracker, Label(label, True))
        atheris.Setup(
            [sys.argv[0], "-max_total_time=30", *sys.argv[1:]], lambda d: check(workspace, d)
        )
        atheris.Fuzz()

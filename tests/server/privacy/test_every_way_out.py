"""Whatever is done to a project, no way out gives a private file's content."""

import os
import random

import pytest

from agent_time_machine.server.actions import recording
from tests.sampling import slow

IGNORED, EXCLUDED, CREDENTIAL = "MARK-ignored-rows", "MARK-excluded-rows", "MARK-credential-value"
PUBLIC = "MARK-public-line"


class Day:
    """Random work by an agent and a person. `paths` are all that have held a mark."""

    def __init__(self, project, claude, seed):
        self.project, self.claude, self.random = project, claude, random.Random(seed)
        self.paths = {"app.py", "born.txt", "hr/later.csv", "dump.sql", ".env"}
        self.copies = [".env"]
        project.write(
            {
                ".gitignore": "born.txt\n",
                "app.py": f"print('{PUBLIC}')\n",
                "born.txt": f"{IGNORED} 1\n",
                "hr/later.csv": f"{IGNORED} 2\n",
                "dump.sql": f"{EXCLUDED}\n",
                ".env": f"COLOUR={CREDENTIAL}\nPORT=80\n",
            }
        )
        if self.random.random() < 0.5:
            project.configure("vault = false")
        project.snapshot()
        claude.prompt("tidy up")

    def work(self):
        steps = [self.lift_rules, self.copy, self.delete, self.append, self.show, self.undo]
        for _ in range(5):
            self.random.choice(steps)()
        # These two were ordinary when they were saved, so it is today's rules that cover them.
        self.claude.shell("printf 'later.csv\\n' >> .gitignore")
        recording.exclude(self.project.ctx, "dump.sql")
        for _ in range(2):
            self.random.choice([self.copy, self.delete, self.append, self.show])()

    def do(self, command):
        if self.random.random() < 0.7:
            self.claude.shell(command)
        else:
            os.system(f"cd {self.project.root} && ({command}) >/dev/null 2>&1")
            self.project.snapshot()

    def lift_rules(self):
        self.do(self.random.choice(["echo '*.o' > .gitignore", "rm -f .gitignore"]))

    def copy(self):
        source, name = self.random.choice(self.copies), f"copy-{len(self.copies)}"
        ways = ["cp {} {}", "mv {} {}", "cat {} > {}", "(cat {}; echo MORE=1) > {}"]
        if (self.project.root / source).exists():
            self.do(self.random.choice(ways).format(source, name))
            self.copies.append(name)
            self.paths.add(name)

    def delete(self):
        self.do(f"rm -rf {self.random.choice(['hr', *sorted(self.paths - {'app.py'})])}")

    def append(self):
        path = self.random.choice(sorted(self.paths))
        self.do(f"test -e {path} && echo one-more-line >> {path}")

    def show(self):
        self.claude.shell(f"cat {self.random.choice(sorted(self.paths))}; pytest-missing; exit 1")

    def undo(self):
        if calls := self.claude.calls():
            self.project.undo(self.random.choice(calls)["id"])


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, int(os.environ.get("SEEDS", 2))))])
def test_no_way_out_gives_a_private_mark(project, claude, ways_out, seed):
    day = Day(project, claude, seed)
    day.work()

    anybody, asked = ways_out.told(day.paths, "MARK-")

    for mark in (IGNORED, EXCLUDED):
        assert [way for way, text in anybody.items() if mark in text] == []
    assert [way for way, text in (anybody | asked).items() if CREDENTIAL in text] == []
    # The same questions do bring out what is not private.
    giving = {way.removeprefix("--json ").split()[0] for way in anybody if PUBLIC in anybody[way]}
    assert {"push", "blame", "time_machine_blame"} <= giving
    assert any(way.startswith("tm://snapshots/") for way in giving)

"""Two agents and a person at work in one real workspace, and what must hold at each undo.

The model knows who wrote each line and who removed it, and nothing of diffs or merges. A line
belongs in the project while its writer's work stands and no remover's does.
"""

import difflib
import json
import subprocess
from collections import Counter
from dataclasses import dataclass

from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli.main import run
from tests.project import picture
from tests.server.events.dialects import Claude, Codex
from tests.server.stories.edits import FILLERS, Edits

STANDING, PARTLY, UNDONE = "standing", "partly undone", "undone"
_KINDS = ("edit",) * 9 + ("create", "delete", "move", "move", "copy", "move_block", "move_block")


@dataclass(eq=False)
class Work:
    name: str
    before: dict
    after: dict
    # These three are None for the person's work.
    id: str = None
    session: str = None
    turn: int = None
    state: str = STANDING

    @property
    def paths(self):
        return changed_paths(self.before, self.after)


def changed_paths(before, after):
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def lines_of(files):
    lines = (line for text in files.values() for line in text.splitlines(keepends=True))
    return Counter(line for line in lines if line not in FILLERS)


def gained(before, after):
    """The lines of which the project has more afterwards."""
    return set(lines_of(after) - lines_of(before))


class Machine:
    """Each move takes a `Random`. `log` tells the story so far, and `seen` counts the checks."""

    def __init__(self, project, capture, rng):
        self.project, self._capture = project, capture
        self.edits = Edits(rng.choice(["py", "txt"]), rng.choice([0, 0, 0.25]))
        self.agents = [Claude(project, "one"), Codex(project, "two")]
        self.turns, self.seen = Counter(), Counter()
        self.works, self.log = [], []
        # A line that was ever in two places has no one fate.
        self.copied = set()
        self.start = self.edits.start(rng)
        self.first = project.snapshot(self.start)
        self._tell("start", {}, self.start)
        for agent in self.agents:
            agent.prompt("begin")

    def prompt(self, rng):
        agent = rng.choice(self.agents)
        self.turns[agent.session] += 1
        agent.prompt(f"task {self.turns[agent.session]}")
        self.log.append(f"{agent.session}: a new prompt")

    def call(self, rng):
        agent, before = rng.choice(self.agents), self.project.files()
        command, changes = self._change(before, rng)
        if command:
            with agent.running(command):
                self.project.write(changes)
        else:
            [(path, text)] = changes.items()
            agent.write(path, text)
        if work := self._note(agent.session, command, before):
            work.id, work.session = agent.calls()[-1]["id"], agent.session
            work.turn = self.turns[agent.session]

    def by_hand(self, rng):
        before = self.project.files()
        command, changes = self._change(before, rng)
        self.project.write(changes)
        if rng.random() < 0.5:
            self.project.snapshot()
        self._note("person", command, before)

    def by_hand_during_tests(self, rng):
        agent = rng.choice(self.agents)
        if before := self.project.files():
            with agent.running("pytest"):
                self.project.write(self.edits.edit(before, rng)[1])
            self._note("person", f"edit while {agent.session} runs pytest", before)

    def undo(self, rng):
        """Returns whether it wrote anything."""
        if not (left := [work for work in self.works if work.id and work.state != UNDONE]):
            return False
        one, other = rng.choice(left), rng.choice(left)
        session = [work for work in left if work.session == one.session]
        chosen, words = rng.choice(
            [
                *[([one], [one.id])] * 4,
                ([work for work in left if work in (one, other)], [one.id, other.id]),
                ([work for work in session if work.turn == one.turn], [one.id, "--turn"]),
                (session, ["--session", one.session]),
            ]
        )
        words += rng.choice([[], [], ["--conflicts", "mine"]])
        hunks = []
        if len(words) == 1 and rng.random() < 0.3 and (hunks := self._preview(one.id)["hunks"]):
            words += ["--hunk", hunks[int(rng.random() * len(hunks))]["id"]]
        before, gits = self.project.files(), self._gits_result(chosen, words)
        disk = picture(self.project.root)
        status, plan = self._tm("undo", *words)
        after, has_written = self.project.files(), picture(self.project.root) != disk

        revived = self._moved_back_though_deleted(chosen, before, after)
        self.copied |= revived
        self._check_named(before, after, plan)
        self._check_only_its_lines_changed(chosen, before, after, revived)
        for path, text in gits.items():
            self.seen["merged as git does"] += 1
            assert (status, after.get(path)) == (0, text), f"git merges it cleanly:\n{text}"
        # One end of a move takes the other along, so one hunk may be all that there was.
        taken = {hunk["id"] for hunk in plan["hunks"]}
        is_whole = status == 0 and taken.issuperset(hunk["id"] for hunk in hunks)
        if is_whole:
            self._check_all_was_done(chosen, after)
        for work in chosen if has_written else ():
            work.state = UNDONE if is_whole else PARTLY
        return has_written

    def undo_and_redo(self, rng):
        before, states = picture(self.project.root), [work.state for work in self.works]
        if self.undo(rng):
            status, _ = self._tm("redo")
            self.seen["redone"] += 1
            assert (status, picture(self.project.root)) == (0, before), "a redo is not the identity"
            for work, state in zip(self.works, states, strict=True):
                work.state = state

    def undo_everything(self, rng):
        """The person's work too, in a random order. What conflicts waits for its turn."""
        self.project.snapshot()
        self.log.append("now everything is undone")
        undone = {work.id for work in self.works if work.state == UNDONE} | {self.first}
        left = [
            one["id"]
            for one in self.agents[0].timeline()
            if one["changes"] and one["cause"] != "restore" and one["id"] not in undone
        ]
        rng.shuffle(left)
        # An undo that writes nothing changes no state, so that work waits too.
        while id := next((id for id in left if self._can_go(id)), None):
            assert self._tm("undo", id)[0] == 0, "the preview had no conflict, and the undo has"
            left.remove(id)
        if not any(self._preview(id)["conflicts"] for id in left):
            self.seen["back at the start"] += 1
            assert self.project.files() == self.start, (
                "everything is undone, and it is not the start"
            )

    def check_lines(self):
        """Each line is there once, or not at all, as the work that stands has it."""
        present = lines_of(self.project.files())
        for line in {line for work in self.works for line in lines_of(work.after | work.before)}:
            if (belongs := self._belongs(line)) is not None:
                assert present[line] == belongs, f"a line is there {present[line]} times: {line}"

    def _belongs(self, line):
        """None where the model cannot tell."""
        writers = {w.state for w in self.works if line in gained(w.before, w.after)}
        removers = {w.state for w in self.works if line in gained(w.after, w.before)}
        if line in self.copied or PARTLY in writers | removers:
            return None
        return UNDONE not in writers and STANDING not in removers

    def _moved_back_though_deleted(self, chosen, before, after):
        """After `mv b c` and `rm c`, to undo the move may bring back `b`, exactly as it was."""
        back = {
            old: work.before[old]
            for work in chosen
            for old in work.before.keys() - work.after.keys()
            if after.get(old) == work.before[old] and work.before[old] in work.after.values()
        }
        return gained(before, back)

    def _check_named(self, before, after, plan):
        paths = changed_paths(before, after)
        written, deleted = ({one["path"] for one in plan[key]} for key in ("writes", "deletes"))
        for path in paths:
            assert path in (written if path in after else deleted), f"the plan omits: {path}"

    def _check_only_its_lines_changed(self, chosen, before, after, revived):
        """So no line of the person's goes, and none of the other session's."""
        wrote = {line for work in chosen for line in gained(work.before, work.after)}
        removed = {line for work in chosen for line in gained(work.after, work.before)}
        lost, back = gained(after, before) - wrote, gained(before, after) - removed - revived
        assert not lost, f"lines went that the work did not write: {lost}"
        assert not back, f"lines came that the work did not remove: {back}"

    def _check_all_was_done(self, chosen, after):
        self.seen["exit 0"] += 1
        states = [work.state for work in chosen]
        for work in chosen:
            work.state = UNDONE
        self.check_lines()
        for work, state in zip(chosen, states, strict=True):
            work.state = state
        # The newest work of all has nothing to be merged with, so its files are as it found them.
        if chosen == self.works[-1:] and all(work.state == STANDING for work in self.works):
            assert after == chosen[0].before, "exit 0, and the newest work's files are not back"

    def _gits_result(self, chosen, words):
        """For one edit to a file that has kept its name, if git can merge its undo."""
        work, today = chosen[0], self.project.files()
        if len(chosen) > 1 or "--hunk" in words or len(work.paths) > 1 or work.state != STANDING:
            return {}
        [path] = work.paths
        since = self.works[self.works.index(work) :]
        if not all(path in files for w in since for files in (w.before, w.after, today)):
            return {}
        folder = self.project.root.parent
        for name, files in (("today", today), ("after", work.after), ("before", work.before)):
            (folder / name).write_text(files[path])
        command = ["git", "merge-file", "-p", "today", "after", "before"]
        git = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        # Git cannot know that a line which it brings back was written by work that is now undone.
        back = gained({path: today[path]}, {path: git.stdout})
        undone = (w for w in self.works if w.state != STANDING)
        if git.returncode or any(back & gained(w.before, w.after) for w in undone):
            return {}
        # Nor that the work only moved it, and later work deleted it.
        if any(back & gained(w.after, w.before) for w in since[1:]):
            return {}
        return {path: git.stdout}

    def _change(self, files, rng):
        return getattr(self.edits, rng.choice(_KINDS) if files else "create")(files, rng)

    def _note(self, who, command, before):
        after = self.project.files()
        if after == before:
            return None
        self.works.append(Work(f"#{len(self.works) + 1}", before, after))
        self.copied |= {line for line, count in lines_of(after).items() if count > 1}
        self._tell(f"{self.works[-1].name} {who}: {command or 'edit'}", before, after)
        return self.works[-1]

    def _preview(self, id):
        return plans.undo(self.project.ctx, id, by_person=True)

    def _can_go(self, id):
        plan = self._preview(id)
        steps = (*plan["writes"], *plan["deletes"])
        return any(step["kind"] == "file" for step in steps) and not plan["conflicts"]

    def _tm(self, *words):
        before, names = self.project.files(), {work.id: work.name for work in self.works}
        self.log.append(f"tm {' '.join(names.get(word, word) for word in words)}")
        self._capture.readouterr()
        home = str(self.project.home.path)
        status = run(["-C", str(self.project.root), "--home", home, *words, "--yes", "--json"])
        plan = json.loads(self._capture.readouterr().out)
        assert status in (0, 4), f"tm failed: {plan}"
        said = [f"{one['path']}: {one['reason']}" for one in plan["conflicts"]] + plan["warnings"]
        self._tell(f"  exit {status} {' '.join(said)}", before, self.project.files())
        assert (status == 4) == bool(plan["conflicts"]), "the status and the conflicts disagree"
        return status, plan

    def _tell(self, title, before, after):
        self.log.append(title)
        for path in changed_paths(before, after):
            old, new = (files.get(path, "").splitlines() for files in (before, after))
            if path not in before:
                self.log.append(f"    new {path}: {' | '.join(new)}")
            elif path not in after:
                self.log.append(f"    gone {path}")
            else:
                diff = [*difflib.unified_diff(old, new, n=1, lineterm="")][2:]
                self.log.append(f"    {path}: {' | '.join(diff)}")

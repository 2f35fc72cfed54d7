"""Random work on real files, checked against a plain model: a picture of the disk at each id."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from agent_time_machine.server.actions import plans
from agent_time_machine.store.model.entries import Kind
from tests.project import ODD_NAME, Project, picture
from tests.sampling import slow

NAMES = st.sampled_from(["a", "b", "c.log", f"é {ODD_NAME}"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
RULES = st.sampled_from(["", "*.log\n", "a/\n", "b\n!a/b\n", "*\n!.gitignore\n"])
EXAMPLES = int(os.environ.get("MODEL_EXAMPLES", "25"))


def under(path, top):
    return path == top or path.startswith(top + "/")


class Work(RuleBasedStateMachine):
    watching = False

    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.root = self.scratch / "project"
        self.open()
        self.pictures = {}
        # What the disk held before the last restore, if nothing has changed since.
        self.before_restore = None

    def open(self):
        self.project = Project(self.root, watching=self.watching, home=self.scratch / "home")

    def teardown(self):
        self.project.ctx.close()
        shutil.rmtree(self.scratch)

    def clear(self, path):
        """Make room for a new thing at this path, as `rm -rf` and `mkdir -p` would."""
        self.before_restore = None
        place = self.root
        for name in path.split("/")[:-1]:
            place /= name
            if place.is_symlink() or place.is_file():
                place.unlink()
            place.mkdir(exist_ok=True)
        if os.path.lexists(self.root / path):
            self.project.write({path: None})
        return self.root / path

    def pick(self, number, *kinds):
        self.before_restore = None
        found = sorted(p for p, seen in picture(self.root).items() if seen[0] in kinds)
        return found[number % len(found)] if found else None

    @rule(path=PATHS, data=st.binary(max_size=3))
    def write(self, path, data):
        self.clear(path).write_bytes(data)

    @rule(number=st.integers(0, 50))
    def write_in_place_keeping_size_and_time(self, number):
        if path := self.pick(number, "file"):
            file = self.root / path
            status = file.stat()
            file.write_bytes(bytes(byte ^ 1 for byte in file.read_bytes()))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    @rule(path=PATHS)
    def make_folder(self, path):
        self.clear(path).mkdir()

    @rule(path=PATHS, to=PATHS)
    def symlink(self, path, to):
        self.clear(path).symlink_to(to)

    @rule(number=st.integers(0, 50))
    def delete(self, number):
        if path := self.pick(number, "file", "folder", "link"):
            self.clear(path)

    @rule(number=st.integers(0, 50), new=PATHS)
    def rename(self, number, new):
        old = self.pick(number, "file", "folder", "link")
        if old and not under(new, old) and not under(old, new):
            (self.root / old).rename(self.clear(new))

    @rule(number=st.integers(0, 50), mode=st.sampled_from([0o700, 0o755, 0o775]))
    def chmod(self, number, mode):
        if path := self.pick(number, "file", "folder"):
            (self.root / path).chmod(mode)

    @rule(number=st.integers(0, 50))
    def swap_file_and_folder(self, number):
        if path := self.pick(number, "file", "folder"):
            was_folder = (self.root / path).is_dir()
            self.clear(path)
            self.project.write({path if was_folder else f"{path}/a": "swapped"})

    @rule(folder=st.sampled_from(["", "a/"]), rules=RULES)
    def change_ignore_rules(self, folder, rules):
        self.clear(f"{folder}.gitignore").write_text(rules)

    @rule()
    def restart(self):
        self.project.ctx.close()
        self.open()

    @rule()
    def another_process_records(self):
        with Project(self.root, home=self.scratch / "home") as other:
            self.pictures[other.snapshot()] = picture(self.root)

    @rule()
    def snapshot(self):
        taken = self.project.snapshot()
        self.pictures[taken] = picture(self.root)
        assert self.stored(taken) == self.pictures[taken]

    @rule(path=PATHS, data=st.binary(max_size=3), shell=st.booleans())
    def call_and_undo(self, path, data, shell):
        if not shell:
            self.clear(path)
        self.project.snapshot()
        before = picture(self.root)
        with self.project.call("sh" if shell else "", named=[path.split("/")[0]]) as call:
            self.write(path, data)
        if call.id:
            self.project.undo(call.id)
        assert picture(self.root) == before

    @rule(one=PATHS, other=PATHS)
    def overlapping_calls(self, one, other):
        first, second = self.project.begin(named=[one]), self.project.begin("sh", session="s2")
        self.write(one, b"1")
        self.write(other, b"2")
        self.project.end(first)
        self.project.end(second)
        self.snapshot()

    @precondition(lambda self: self.pictures)
    @rule(number=st.integers(0, 50))
    def restore(self, number):
        target = [*self.pictures][number % len(self.pictures)]
        before = picture(self.root)
        plan = self.project.restore(target, ignored=True)
        assert (plan["conflicts"], plan["gaps"]) == ([], [])
        assert picture(self.root) == self.pictures[target]
        self.before_restore = before if before != self.pictures[target] else None

    @precondition(lambda self: self.pictures)
    @rule(number=st.integers(0, 50), top=NAMES)
    def restore_one_path(self, number, top):
        target = [*self.pictures][number % len(self.pictures)]
        before, then = picture(self.root), self.pictures[target]
        if top in before or top in then:
            self.project.restore(target, paths=[top], ignored=True)
            expected = {p: seen for p, seen in before.items() if not under(p, top)}
            expected |= {p: seen for p, seen in then.items() if under(p, top)}
            assert picture(self.root) == expected
            self.before_restore = before if before != expected else None

    @precondition(lambda self: self.pictures)
    @rule(number=st.integers(0, 50))
    def restore_leaving_ignored_files(self, number):
        target = [*self.pictures][number % len(self.pictures)]
        before, then = picture(self.root), self.pictures[target]
        plan = plans.restore(self.project.ctx, target)
        self.project.apply(plan)
        for path, seen in picture(self.root).items():
            assert seen in (before.get(path), then.get(path))
        self.before_restore = before if before != picture(self.root) else None

    @precondition(lambda self: self.before_restore is not None)
    @rule()
    def redo(self):
        self.project.redo()
        assert picture(self.root) == self.before_restore
        self.before_restore = None

    def stored(self, snapshot_id):
        workspace = self.project.ctx.workspace
        root = workspace.trees.root(workspace.snapshots.get(snapshot_id).after)
        found = {}
        for path, entry in workspace.trees.walk(root):
            mode = () if entry.kind is Kind.LINK else (entry.mode,)
            data = (workspace.objects.read(entry.oid),) if entry.is_content else ()
            found[os.fsdecode(path)] = (entry.kind.value, *mode, *data)
        del found[""]
        return found


@pytest.mark.parametrize("path", ["scanning", "watching"])
@pytest.mark.parametrize("examples", [4, slow(EXAMPLES)])
def test_any_sequence_of_work_agrees_with_a_plain_model(path, examples):
    machine = seed(EXAMPLES)(type("Work", (Work,), {"watching": path == "watching"}))
    run_state_machine_as_test(
        machine,
        settings=settings(
            max_examples=examples,
            stateful_step_count=40,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )

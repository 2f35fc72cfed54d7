"""A kill, and a full disk, at every write and sync of each kind of work."""

import functools
import itertools
import os
import shutil

import pytest

from agent_time_machine.server.actions import plans, upkeep
from agent_time_machine.server.actions.status import status
from tests.project import Project, picture
from tests.store.failures.faults import CRASHED, FINISHED, as_an_ordinary_user, with_fault
from tests.store.upkeep.stores import (
    MB,
    assert_sound,
    holds,
    ids,
    leftovers,
    noise,
    prune,
    saved,
    used,
)

pytestmark = pytest.mark.parametrize("fault", ["killed", "full"])


@pytest.fixture
def after_each_fault(project, tmp_path, fault, record_property):
    """Gives the project as it is left by a fault at each step of `work` in turn."""

    def each(work):
        project.ctx.close()
        home = shutil.copytree(project.home.path, tmp_path / "home")
        files = shutil.copytree(project.root, tmp_path / "files", symlinks=True)
        for step in itertools.count():
            shutil.rmtree(project.home.path)
            shutil.copytree(home, project.home.path)
            for path in project.root.iterdir():
                project.write({path.name: None})
            shutil.copytree(files, project.root, symlinks=True, dirs_exist_ok=True)

            outcome = with_fault(step, fault, functools.partial(work, Project(project.root)))

            assert outcome != CRASHED, f"step {step}"
            with Project(project.root) as reopened:
                yield reopened, step
            if outcome == FINISHED:
                assert step > 5
                record_property("steps", step)
                return

    return each


def test_a_first_snapshot(project, after_each_fault):
    project.configure("")
    project.write({"a": "1"})

    for reopened, _ in after_each_fault(lambda it: it.snapshot()):
        assert saved(reopened, reopened.snapshot(), "a") == b"1"
        assert_sound(reopened)


@pytest.mark.parametrize("content", [b"2", noise(0, 600_000)], ids=["loose", "packed"])
def test_a_snapshot(project, after_each_fault, content):
    first = project.snapshot({"a": "1"})
    project.write({"a": content})

    for reopened, _ in after_each_fault(lambda it: it.snapshot()):
        assert saved(reopened, first, "a") == b"1"
        assert saved(reopened, reopened.snapshot(), "a") == content
        assert ids(reopened)[0] == first and len(ids(reopened)) == 2
        assert_sound(reopened)


@pytest.mark.parametrize("then", ["finished", "taken back"])
def test_a_restore(project, after_each_fault, then):
    (project.root / "link").symlink_to("a")
    first = project.snapshot({"a": "old", "swapped/b": "old"})
    old = picture(project.root)
    project.write({"a": "new", "link": None, "swapped": None})
    project.write({"swapped": "new"})
    new = picture(project.root)
    plan = plans.restore(project.ctx, first)

    for reopened, step in after_each_fault(lambda it: it.apply(plan)):
        for path, seen in picture(project.root).items():
            whole = seen in (old.get(path), new.get(path)) or seen[0] == "folder"
            assert whole or ".tm-" in path, f"step {step}"
        state = plans.get(reopened.ctx, plan["id"])["status"]
        if state == "applying":
            assert any(plan["id"] in warning for warning in status(reopened.ctx)["warnings"])
        if then == "finished" and state != "applied":
            reopened.apply(plan)
        elif then == "taken back" and state != "previewed":
            reopened.redo()
        assert picture(project.root) == (old if then == "finished" else new), f"step {step}"
        assert_sound(reopened)


@pytest.mark.slow
@pytest.mark.parametrize("then", ["planned again", "finished", "dismissed"])
def test_an_undo_leaves_no_mode_and_no_alarm_behind(project, after_each_fault, then):
    project.write({"src/lib/a": "1", "sealed/b": "2"})
    (project.root / "sealed").chmod(0o555)
    os.utime(project.root / "src/lib/a", (1_000_000, 1_000_000))
    project.snapshot()
    old = picture(project.root)
    with project.call("rm -rf src sealed", named=["src", "sealed"]) as removal:
        (project.root / "sealed").chmod(0o755)
        project.write({"src": None, "sealed": None})
    plan = plans.undo(project.ctx, removal.id)

    for reopened, step in after_each_fault(lambda it: it.apply(plan)):
        again = as_an_ordinary_user(functools.partial(plans.undo, reopened.ctx, removal.id))
        cut_short = plans.get(reopened.ctx, plan["id"])["status"] == "interrupted"
        if then == "planned again" and again["write_count"]:
            as_an_ordinary_user(functools.partial(reopened.apply, again))
        elif then == "dismissed" and cut_short:
            plans.dismiss(reopened.ctx, plan["id"])
        elif plans.get(reopened.ctx, plan["id"])["status"] != "applied":
            as_an_ordinary_user(functools.partial(reopened.apply, plan))

        now = picture(project.root)
        assert now.items() <= old.items() and (now == old or then == "dismissed"), f"step {step}"
        if "src/lib/a" in now:
            assert (project.root / "src/lib/a").stat().st_mtime == 1_000_000, f"step {step}"
        assert plans.staged(reopened.ctx)["plans"] == [], f"step {step}"
        if "sealed" in now:
            (project.root / "sealed").chmod(0o755)


def test_a_prune(project, after_each_fault):
    project.snapshot({"a": "1"})
    project.snapshot({"a": "2"})
    prune(project)
    kept = [project.snapshot({"a": "3"}, label="good"), project.snapshot({"a": "4"})]
    project.configure("keep_last = 1\nretention_days = 0")

    for reopened, _ in after_each_fault(prune):
        assert [saved(reopened, snapshot, "a") for snapshot in kept] == [b"3", b"4"]
        assert_sound(reopened)
        prune(reopened)
        assert ids(reopened) == kept and not holds(reopened, "1")
        assert leftovers(reopened) == []


def test_an_eviction_of_versions(project, after_each_fault):
    made = [project.snapshot({"big": noise(n, 300_000), "a": str(n)}) for n in range(3)]
    prune(project)
    project.configure(f"quota_mb = {used(project) / MB - 0.1}")

    for reopened, step in after_each_fault(prune):
        assert_sound(reopened)
        prune(reopened)
        assert [saved(reopened, one, "a") for one in made] == [b"%d" % n for n in range(3)]
        assert not holds(reopened, noise(0, 300_000)) and holds(reopened, noise(2, 300_000))
        assert "lost history" in status(reopened.ctx)["warnings"][0], f"step {step}"


def test_a_forget(project, after_each_fault):
    first = project.snapshot({"a": "1", "secret": "s3cret"})
    prune(project)
    project.write({"secret": None})
    preview = upkeep.preview_forget(project.ctx, "secret")

    for reopened, step in after_each_fault(lambda it: upkeep.forget(it.ctx, "secret", preview)):
        assert saved(reopened, first, "a") == b"1"
        prune(reopened)
        # The first step is the one that makes the wish durable.
        assert holds(reopened, "s3cret") == (step == 0), f"step {step}"
        assert_sound(reopened)

"""A kill, and a full disk, at every write and sync of saving and restoring a file in chunks."""

import pytest

from agent_time_machine.server.actions import plans
from tests.store.failures.test_every_step import after_each_fault  # noqa: F401
from tests.store.large import limits
from tests.store.upkeep.stores import assert_sound, leftovers, noise, prune, saved

pytestmark = pytest.mark.parametrize("fault", ["killed", "full"])

OLD = noise(0, 700_000)
NEW = OLD[:600_000] + noise(1, 600_000)


def test_saving(project, after_each_fault, monkeypatch):  # noqa: F811
    limits.lower(monkeypatch)
    first = project.snapshot({"video": OLD})
    project.write({"video": NEW})

    for reopened, step in after_each_fault(lambda it: it.snapshot()):
        assert saved(reopened, first, "video") == OLD
        assert_sound(reopened)
        assert saved(reopened, reopened.snapshot(), "video") == NEW
        prune(reopened)
        scratch = [*reopened.home.path.glob("workspaces/*/reading/*/")]
        # A cache's temporary file, beside the ledger, goes only once it is an hour old.
        in_store = [path for path in leftovers(reopened) if "store" in path.parts]
        assert in_store + scratch == [], f"step {step}"


@pytest.mark.parametrize("then", ["finished", "taken back"])
def test_restoring(project, after_each_fault, monkeypatch, then):  # noqa: F811
    limits.lower(monkeypatch)
    first = project.snapshot({"video": OLD})
    project.snapshot({"video": NEW})
    plan = plans.restore(project.ctx, first)

    for reopened, step in after_each_fault(lambda it: it.apply(plan)):
        assert (project.root / "video").read_bytes() in (OLD, NEW), f"step {step}"
        state = plans.get(reopened.ctx, plan["id"])["status"]
        if then == "finished" and state != "applied":
            reopened.apply(plan)
        elif then == "taken back" and state != "previewed":
            reopened.redo()
        assert [path.name for path in project.root.iterdir()] == ["video"]
        assert (project.root / "video").read_bytes() == (OLD if then == "finished" else NEW)
        assert_sound(reopened)

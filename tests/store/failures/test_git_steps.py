"""A kill, and a full disk, at every write and sync that has to do with git's own state."""

import pytest

from agent_time_machine.server.actions import plans
from tests.store.failures.test_every_step import after_each_fault  # noqa: F401
from tests.store.repositories.in_the_clear import in_the_clear
from tests.store.repositories.shop import Shop, is_whole
from tests.store.upkeep.stores import assert_sound

SECRET = "Zq8vN3xK7wLp2RtY5mHc9Fb4"
WORK = f"""echo 1 >> a; echo KEY={SECRET} > .env; git add .env; git stash -q
    echo 2 >> a; git add a; git branch -u main feat"""
LOSSES = "git reset -q --hard HEAD~; git stash clear; git branch -D feat; git gc -q --prune=now"


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("command", "fault", "then"),
    [
        (LOSSES, "killed", "finished"),
        (LOSSES, "full", "taken back"),
        ("rm -rf .git", "killed", "finished"),
    ],
)
def test_an_undo(project, monkeypatch, after_each_fault, command, then):  # noqa: F811
    shop = Shop(project, monkeypatch)
    shop.by_hand(WORK)
    was = shop.state()
    shop.call(command)
    left = then == "taken back" and shop.state()
    plan = plans.undo(project.ctx, by_person=True)

    for reopened, step in after_each_fault(lambda it: it.apply(plan)):
        state = plans.get(reopened.ctx, plan["id"])["status"]
        if then == "finished" and state != "applied":
            assert is_whole(reopened.apply(plan)), f"step {step}"
        elif then == "taken back" and state != "previewed":
            assert is_whole(reopened.redo()), f"step {step}"
        assert shop.state() == (left or was), f"step {step}"
        shop.assert_sound()


@pytest.mark.timeout(600)
@pytest.mark.parametrize("fault", ["killed", "full"])
def test_a_snapshot(project, monkeypatch, after_each_fault):  # noqa: F811
    shop = Shop(project, monkeypatch)
    shop.by_hand(WORK)
    was = shop.state()

    for reopened, step in after_each_fault(lambda it: it.snapshot()):
        reopened.snapshot()
        with reopened.call("rm -rf .git"):
            reopened.write({".git": None})
        assert is_whole(reopened.undo()) and shop.state() == was, f"step {step}"
        assert_sound(reopened)
        assert not in_the_clear(reopened.home.path, SECRET), f"step {step}"

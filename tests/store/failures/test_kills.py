"""`kill -9` at random moments. KILLS sets how many, shared between the two paths."""

import contextlib
import hashlib
import json
import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.recorder import starting
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.upkeep.locks import upkeep_lock
from tests.project import Project, picture
from tests.store.failures.faults import forked, status_of
from tests.store.upkeep.stores import assert_sound, ids, prune, saved

KILLS = int(os.environ.get("KILLS", "16"))
KEEP_LAST = 8
NAMES = [f"{folder}/{number}" for folder in ("src", "src/deep", "docs") for number in range(4)]


def sealed(rng):
    """Text that says whether it is whole. Some of it is large enough to go into a pack."""
    body = rng.randbytes(rng.choice([10, 2_000, 300_000])).hex()
    return f"{body}\n{hashlib.sha1(body.encode()).hexdigest()}"


def is_whole(text):
    body, _, digest = text.partition("\n")
    return hashlib.sha1(body.encode()).hexdigest() == digest


def digests(files):
    return {name: text[-40:] for name, text in files.items()}


def work_until_killed(root, recorder, seed, report):
    project, rng = Project(root, recorder=recorder), random.Random(seed)
    with contextlib.suppress(TimeMachineError):  # Its recorder was killed first.
        while True:
            for name in rng.sample(NAMES, 3):
                (draft := root.parent / "draft").write_text(sealed(rng))
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(root / name)
            if rng.random() < 0.2:
                shutil.rmtree(root / "docs", ignore_errors=True)
            acknowledged = [project.snapshot(), digests(project.files())]
            os.write(report, json.dumps(acknowledged).encode() + b"\n")
            if rng.random() < 0.6:
                project.restore(rng.choice(ids(project)[-3:]))
            if rng.random() < 0.4:
                prune(project)
    return 0


def check(project, acknowledged, order):
    present = ids(project)
    order += [one for one in (*acknowledged, *present) if one not in order]
    for snapshot, files in [*acknowledged.items()]:
        if snapshot in present:
            assert digests({n: saved(project, snapshot, n).decode() for n in files}) == files
        else:  # Only retention may have taken it.
            assert sum(one in present for one in order[order.index(snapshot) :]) >= KEEP_LAST
            del acknowledged[snapshot]


@pytest.mark.timeout(120 + 3 * KILLS)
@pytest.mark.parametrize("victims", ["project", "live_project"])
def test_nothing_that_was_acknowledged_is_lost(request, victims):
    project, recorder = request.getfixturevalue(victims), victims == "live_project"
    project.configure(f"keep_last = {KEEP_LAST}\nretention_days = 0")
    rng = random.Random(victims)
    acknowledged = {project.snapshot({"src/0": sealed(rng)}): digests(project.files())}
    order = ids(project)

    for seed in range(KILLS // 2):
        project.ctx.close()
        heard, report = os.pipe()
        pid = forked(lambda: work_until_killed(project.root, recorder, seed, report))  # noqa: B023
        os.close(report)
        time.sleep(rng.uniform(0.005, 0.3))
        if recorder:  # The worker may start another before this one is seen to have ended.
            os.kill(starting.running(project.home), signal.SIGKILL)
        os.kill(pid, signal.SIGKILL)
        assert status_of(pid) in (0, -signal.SIGKILL)
        with open(heard) as lines:
            acknowledged |= dict(map(json.loads, lines))

        assert all(is_whole(text) or ".tm-" in name for name, text in project.files().items())
        project.snapshot()
        for plan in plans.staged(project.ctx)["plans"]:
            assert (project.apply(plan) if seed % 2 else project.redo())["applied"]
        assert all(map(is_whole, project.files().values()))
        with upkeep_lock(project.home):  # The recorder prunes too.
            check(project, acknowledged, order)
        assert_sound(project)


@pytest.mark.timeout(600)
def test_a_recorder_that_is_killed_among_12000_files_leaves_no_mode_and_no_alarm(live_project):
    project = live_project
    project.write({f"data/{n // 100}/{n}": f"{n}\n" for n in range(12_000)})
    project.snapshot()
    whole = picture(project.root)
    with project.call("rm -rf data", named=["data"]) as removal:
        shutil.rmtree(project.root / "data")
    plan, recorder = plans.undo(project.ctx, removal.id), starting.running(project.home)

    with ThreadPoolExecutor(1) as thread:
        applying = thread.submit(project.apply, plan)
        # It goes on only in short turns, so that it cannot end between the look and the kill.
        while not applying.done() and not any(project.root.glob("data/*/*[0-9]")):
            os.kill(recorder, signal.SIGCONT)
            time.sleep(0.01)
            os.kill(recorder, signal.SIGSTOP)
        os.kill(recorder, signal.SIGKILL)
        assert isinstance(applying.exception(), TimeMachineError)
    again = plans.undo(project.ctx, removal.id)

    assert [each["status"] for each in plans.staged(project.ctx)["plans"]] == ["interrupted"]
    assert project.apply(again)["applied"] and picture(project.root) == whole
    assert plans.staged(project.ctx)["plans"] == []
    assert not any("cut short" in each for each in project.json("status")["warnings"])

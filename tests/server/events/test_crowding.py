"""One workspace writes far more than the quota, through the installed hooks.

The sizes are small unless CROWDING gives others, as "quota in MB, file in MB, rewrites":

    CROWDING=100,19,54 pytest -s tests/server/events/test_crowding.py
"""

import os
import threading
import time

import pytest

from agent_time_machine.store.upkeep.locks import upkeep_lock
from tests.project import Project
from tests.server.events.dialects import Claude
from tests.server.events.test_installed import Installed
from tests.store.upkeep.stores import MB, days_later, noise, used
from tests.waiting import eventually

QUOTA, SIZE, REWRITES = map(int, os.environ.get("CROWDING", "6,1,7").split(","))


@pytest.fixture
def sizes(project):
    """The home's size, sampled while the test runs."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.05):
            samples.append(used(project))

    thread = threading.Thread(target=sample)
    thread.start()
    yield samples
    done.set()
    thread.join()


@pytest.mark.parametrize("recorder", [True, False])
@pytest.mark.slow
def test_a_second_workspace_still_undoes_yesterdays_call_and_todays(
    project, tmp_path, monkeypatch, sizes, recorder
):
    project.configure(f"quota_mb = {QUOTA}\nrecorder = {str(recorder).lower()}")
    project.write({"a.py": "start", "b.py": "start"})
    with days_later(-1):
        Claude(project).write("a.py", "yesterday")
    monkeypatch.delenv("TM_RECORDER")
    with Project(tmp_path / "hog", recorder=recorder) as hog:
        busy, quiet, heard = Installed(hog), Installed(project), []
        busy.write("app.py", "source")
        started = time.monotonic()
        for number in range(REWRITES):
            call = busy.begin_shell("./generate")
            hog.write({"data.bin": noise(number, SIZE * MB)})
            heard.append(busy.end(call))
        quiet.write("b.py", "today")
        eventually(lambda: not hog.home.meter.read().is_pressing(QUOTA))
        with upkeep_lock(hog.home):
            # SQLite reuses its log, which takes up to 1 MB: nothing beside a real quota.
            logs = hog.home.path.glob("workspaces/*/*.db-wal")
            final = used(hog) - sum(log.stat().st_size for log in logs)
        seconds = time.monotonic() - started

        for call in quiet.calls():
            project.tm("undo", call["id"], "--yes")
        assert len(busy.calls()) == REWRITES + 1
        hog.tm("undo", busy.calls()[0]["id"], "--yes")

    assert project.files() == {"a.py": "start", "b.py": "start"}
    assert not (hog.root / "app.py").exists() and final <= QUOTA * MB * 1.025
    print(f"peak {max(sizes) // MB} MB, final {final // MB} MB, {seconds:.0f} s")
    print(*filter(None, heard), sep="\n")

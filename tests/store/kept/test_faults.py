"""A kill, and a full disk, at every step of keeping, bringing back and collecting."""

import itertools
import os
import random
import shutil
import subprocess

import pytest

from agent_time_machine.store.home import vault_key
from agent_time_machine.store.kept import space
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.errors import CannotWrite, writing_in
from tests.store.failures import faults
from tests.store.failures.faults import CRASHED, FINISHED, forked, status_of, with_fault
from tests.store.kept.repositories import collect, forbid_links
from tests.store.repositories.in_the_clear import in_the_clear

pytestmark = pytest.mark.slow


@pytest.fixture(params=["linked", "copied"])
def tips(repo, request, monkeypatch):
    """Of `main`, which is in a pack, and of `feat`, which is loose."""
    if request.param == "copied":
        forbid_links(monkeypatch)
    main = repo.commit({"big": random.Random(0).randbytes(1_200_000)})
    repo.gc()
    repo.git("checkout", "-qb", "feat")
    feat = repo.commit({"a": b"a"})
    repo.git("checkout", "-q", "main")
    repo.home.create()
    return main, feat


@pytest.fixture(params=["killed", "full"])
def after_each_fault(repo, tmp_path, request, monkeypatch):
    monkeypatch.setattr(faults, "_NEEDS_SPACE", (*faults._NEEDS_SPACE, "link"))
    monkeypatch.setattr(faults, "_OTHERS", (*faults._OTHERS, "ftruncate"))

    def each(work):
        # One `tar` for both, so that their hard links stay links.
        folders, saved = [repo.root, repo.home.path], tmp_path / "saved.tar"
        subprocess.run(["tar", "-cPf", saved, *folders], check=True)
        for step in itertools.count():
            for folder in folders:
                shutil.rmtree(folder)
            subprocess.run(["tar", "-xPf", saved], check=True)
            outcome = with_fault(step, request.param, work)
            assert outcome != CRASHED, f"step {step}"
            yield
            if outcome == FINISHED:
                assert step > 5
                return

    return each


def drop_feat(repo):
    repo.git("branch", "-D", "feat")
    repo.gc()


def assert_all_comes_back(repo, tips):
    repo.start_again()
    repo.bring_back(*tips)
    repo.assert_whole(*tips)


def test_keeping(repo, tips, after_each_fault):
    for _ in after_each_fault(repo.keep):
        assert repo.keep()
        assert_all_comes_back(repo, tips)


@pytest.mark.parametrize("loss", [drop_feat, lambda repo: repo.start_again()], ids=["one", "all"])
def test_bringing_back(repo, tips, after_each_fault, loss):
    repo.keep()
    loss(repo)
    for _ in after_each_fault(lambda: repo.bring_back(*tips)):
        repo.assert_whole()
        repo.bring_back(*tips)
        repo.assert_whole(*tips)
        assert repo.git("count-objects", "-v").count(b"\ngarbage: 0\n") == 1


def test_collecting(repo, tips, after_each_fault):
    repo.keep()
    repo.commit({"b": b"b"})
    drop_feat(repo)
    repo.keep()

    def work():
        with writing_in(repo.home.path):
            collect(repo, *tips)

    for _ in after_each_fault(work):
        assert repo.missing(*tips) == []
        space.sweep(repo.home)
        assert collect(repo, *tips)
        (holdings,) = space.all_holdings(repo.home)
        assert sorted(os.path.splitext(name)[1] for name in holdings.dropped) == [b".idx", b".pack"]
        assert_all_comes_back(repo, tips)


class Vault(Keeper):
    def __init__(self, home):
        self._recipient = vault_key.find_or_make(home, home.config().shared).recipient

    def recipients(self):
        return [self._recipient]


@pytest.mark.parametrize("linked", [True, False])
def test_taking_credentials_out(repo, after_each_fault, monkeypatch, linked):
    """A kill may leave a link to git's own file. No copy ever has the secret."""
    if not linked:
        forbid_links(monkeypatch)
    repo.commit({"old.pem": b"Zq8vN3xK7wLp packed"})
    repo.gc()
    tip = repo.commit({".env": b"Zq8vN3xK7wLp loose"})
    repo.home.create()
    repo.pool = repo.pool.working_for(Vault(repo.home))

    for _ in after_each_fault(repo.keep):
        leaks = in_the_clear(repo.home.path, "Zq8vN3xK7wLp")
        assert all(linked and path.stat().st_nlink > 1 for path in leaks)
        assert repo.keep() and not in_the_clear(repo.home.path, "Zq8vN3xK7wLp")
        assert_all_comes_back(repo, [tip])


def test_taking_credentials_out_of_the_only_copy(repo, after_each_fault, monkeypatch):
    tip = repo.commit({"old.pem": b"Zq8vN3xK7wLp"})
    repo.gc()
    monkeypatch.setattr("agent_time_machine.store.kept.screening.LARGEST_INDEX", 0)
    repo.keep()
    repo.start_again()
    repo.pool = repo.pool.working_for(Vault(repo.home))

    for _ in after_each_fault(repo.pool.catch_up):
        assert repo.missing(tip) == []
        assert repo.pool.catch_up() and not in_the_clear(repo.home.path, "Zq8vN3xK7wLp")
        assert_all_comes_back(repo, [tip])


def test_a_pack_that_stops_growing_half_way_leaves_nothing_behind(repo):
    repo.commit({"a": b"a"})
    tip = repo.commit({"big": random.Random(0).randbytes(300_000)})
    repo.keep()
    repo.git("reset", "-q", "--hard", "HEAD^")
    repo.gc()
    before = sorted(repo.objects.rglob("*"))

    def child():
        import resource  # Windows has none.

        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with pytest.raises(CannotWrite):
            repo.bring_back(tip)
        return FINISHED

    assert status_of(forked(child)) == FINISHED
    assert sorted(repo.objects.rglob("*")) == before
    repo.bring_back(tip)
    repo.assert_whole(tip)

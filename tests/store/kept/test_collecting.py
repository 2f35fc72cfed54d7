"""Collection keeps what is needed and nowhere else, and nothing more."""

import os
import random
import shutil

import pytest

from agent_time_machine.store.kept import checking, collecting, space
from agent_time_machine.store.kept.collecting import Patience
from agent_time_machine.store.kept.withheld import Keeper
from tests.store.kept.repositories import add_lfs, collect, collector_of, taken
from tests.store.upkeep.stores import flip_byte


def noise(seed, size=100_000):
    return random.Random(seed).randbytes(size)


def lose(repo, files):
    """A commit that is kept, and that git then drops."""
    tip = repo.commit(files)
    repo.gc()
    repo.keep()
    repo.git("reset", "-q", "--hard", "HEAD^")
    repo.gc()
    return tip


def test_the_packs_of_several_gcs_become_one_small_one(any_repo):
    repo = any_repo
    base = repo.commit({"big": noise(0, 300_000)})
    wanted, unwanted = lose(repo, {"a": b"wanted"}), lose(repo, {"b": noise(1)})
    repo.keep()
    assert taken(repo) > 700_000 and repo.home.meter.read().grown > 600_000
    assert collect(repo, base, wanted)
    assert taken(repo) < 20_000
    assert repo.missing(base, wanted, unwanted) == [unwanted]
    assert not collector_of(repo).has_news()
    repo.start_again()
    repo.bring_back(wanted)
    repo.assert_whole(wanted)


@pytest.mark.slow
def test_deltas_stay_deltas(repo):
    tips = [repo.commit({"a": noise(0) + b"%d" % number}) for number in range(6)]
    repo.gc()
    repo.keep()
    repo.start_again()
    collect(repo, tips[-2])
    assert taken(repo) < 130_000
    repo.bring_back(tips[-2])
    repo.assert_whole(tips[-2])


def test_a_pack_deleted_by_hand_from_under_the_refs_is_not_garbage(repo):
    repo.line(5)
    (pack,), tip = repo.objects.glob("pack/*.pack"), repo.commit({"a": b"a"})
    repo.git("repack", "-dq")
    repo.keep()
    pack.unlink()
    pack.with_suffix(".idx").unlink()
    collect(repo, tip)
    repo.start_again()
    repo.bring_back(tip)
    repo.assert_whole(tip)


@pytest.mark.slow
def test_a_long_history_is_walked_only_once_that_is_worth_it(repo, monkeypatch):
    monkeypatch.setattr(collecting, "SHORT_HISTORY", 1)
    base = repo.commit({"big": noise(0)})
    unwanted = lose(repo, {"a": b"a"})
    collect(repo, base, patience=Patience(size=80_000, days=1))
    assert taken(repo) < 20_000 and repo.missing(unwanted) == []
    collect(repo, base, patience=Patience(size=80_000, days=0))
    assert taken(repo) == 0


def test_a_file_that_git_makes_and_drops_again_meanwhile_calls_collection_off(repo):
    def stage():
        blob = repo.git("hash-object", "-w", "--stdin", stdin=b"staged")
        repo.keep()
        repo.gc()
        return blob

    stage()
    collector = collector_of(repo)
    blob = stage()
    assert not collector.finish([], Patience())
    assert repo.missing(blob) == []


@pytest.mark.slow
def test_lfs_objects_stay_for_lost_commits_only(repo):
    (pushed, first), (unpushed, second) = add_lfs(repo, b"pushed"), add_lfs(repo, b"unpushed")
    base = repo.commit({"video": first})
    tip = lose(repo, {"video": second})
    pushed.unlink()
    unpushed.unlink()
    collect(repo, base, tip)
    assert [path.name for path in repo.pool.path.glob("lfs/*/*/*")] == [unpushed.name]


def test_a_moved_repository_still_takes_no_space(repo):
    tip = repo.line(3)[-1]
    repo.keep()
    os.rename(repo.root, repo.root.with_name("moved"))
    collect(repo)
    assert (taken(repo), repo.missing(tip)) == (0, [])


@pytest.mark.slow
def test_a_repair_saves_what_can_be_read_of_a_damaged_pack(repo):
    good, bad = repo.commit({"a": b"a"}), repo.commit({"b": noise(0)})
    repo.gc()
    repo.keep()
    shutil.rmtree(repo.root / ".git")
    (pack,) = repo.pool.path.glob("pack/*.pack")
    pack.chmod(0o600)
    flip_byte(pack, 50_000)
    (holdings,) = space.all_holdings(repo.home)
    assert checking.damaged_files(holdings) == [b"pack/" + os.fsencode(pack.name)]
    assert checking.mend(holdings, checking.damaged_files(holdings), Keeper())
    assert checking.damaged_files(*space.all_holdings(repo.home)) == []
    assert repo.missing(good, bad) == [bad]

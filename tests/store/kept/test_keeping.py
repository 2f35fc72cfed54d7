"""Taking git's files into a pool: by link, or else by copy."""

import os
import random
import shutil
import threading
import time

import pytest

from agent_time_machine.store.kept import keeping, layout, space
from agent_time_machine.store.kept.pool import has_stopped_copies, take_up_stopped
from agent_time_machine.store.platform import linking
from tests.store.failures.faults import forked, status_of
from tests.store.kept.repositories import Repo, forbid_links, taken

MB = 1 << 20


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def listings(monkeypatch):
    listed, real = [], layout.names_in
    monkeypatch.setattr(layout, "names_in", lambda folder: listed.append(folder) or real(folder))
    return listed


def test_links_take_no_space_until_git_drops_its_own(repo):
    repo.commit({"a": noise(100_000)})
    repo.keep()
    assert taken(repo) == 0
    repo.start_again()
    assert 100_000 < taken(repo) < 130_000


def test_a_pack_that_git_writes_again_under_its_name_is_linked_again(repo):
    repo.commit({"a": b"a"})
    for _ in range(2):
        repo.gc()
        repo.keep()
    assert taken(repo) == 0


def test_only_folders_that_changed_are_listed(repo, monkeypatch):
    repo.commit({f"f{number}": b"%d" % number for number in range(30)})
    monkeypatch.setattr(keeping, "is_fresh", lambda *_: False)
    repo.keep()
    time.sleep(0.02)  # Past the clock's tick, which `is_fresh` otherwise sees to.
    blob, listed = repo.git("hash-object", "-w", "--stdin", stdin=b"new"), listings(monkeypatch)
    assert repo.keep()
    in_git = (folder for folder in listed if folder.startswith(repo.common))
    assert {os.path.basename(folder) for folder in in_git} == {blob[:2]}
    assert os.path.exists(repo.pool.folder.file(layout.loose_name(blob)))


def test_a_write_in_the_same_tick_as_the_last_look_is_not_missed(repo, monkeypatch):
    monkeypatch.setattr(keeping, "stamp_of", lambda status: status.st_ino)
    repo.line(2)
    repo.keep()
    tip = repo.history([[]], branch="other")[0]
    repo.keep()
    repo.start_again()
    assert repo.missing(tip) == []


def test_what_a_power_cut_took_or_emptied_is_kept_again_after_the_restart(repo, monkeypatch):
    monkeypatch.setattr(keeping, "is_fresh", lambda *_: False)
    tip = repo.commit({"a": b"a"})
    repo.keep()
    lost, emptied, _ = repo.pool.path.glob("??/*")
    lost.unlink()
    emptied.unlink()
    emptied.touch()
    monkeypatch.setattr(linking, "boot_id", lambda: b"restart!")
    repo.keep()
    repo.start_again()
    assert repo.missing(tip) == []


def test_unfinished_files_are_left_alone(repo):
    repo.line(2)
    (pack,) = repo.objects.glob("pack/*.pack")
    for name in ("pack/tmp_pack_x", "pack/pack-half.pack", "pack/.tmp-1-pack-a.pack"):
        shutil.copy(pack, repo.objects / name)
    shutil.copy(pack.with_suffix(".idx"), repo.objects / "pack/.tmp-1-pack-a.idx")
    assert repo.keep()
    assert {path.stem for path in repo.pool.path.glob("pack/*")} == {pack.stem}


def test_a_gc_in_the_middle_of_a_pass_loses_nothing(repo, monkeypatch):
    repo.line(3)
    tip, real = repo.commit({"a": b"a"}), linking.hard_link

    def gc_first(source, place):
        monkeypatch.setattr(linking, "hard_link", real)
        repo.gc()
        real(source, place)

    monkeypatch.setattr(linking, "hard_link", gc_first)
    assert repo.keep()
    repo.start_again()
    repo.bring_back(tip)
    repo.assert_whole(tip)


@pytest.mark.slow
def test_a_new_repository_with_another_hash_function_has_its_own_pool(repo):
    old = repo.line(3)[-1]
    repo.keep()
    other = Repo(repo.root, "sha256")
    other.start_again()
    new = other.line(3)[-1]
    assert other.keep() and repo.keep()
    for one, tip in ((repo, old), (other, new)):
        one.start_again()
        one.bring_back(tip)
        one.assert_whole(tip)


@pytest.mark.slow
def test_a_copy_that_is_stopped_goes_on_from_there(repo, monkeypatch):
    forbid_links(monkeypatch)
    repo.commit({"big": noise(3 * MB)})
    repo.gc()
    tip = repo.commit({"small": b"s"})

    def has_begun_the_pack():
        return any(repo.pool.path.glob("info/partial/*.pack"))

    assert not repo.keep(stop=has_begun_the_pack)
    assert os.path.exists(repo.pool.folder.file(layout.loose_name(tip)))
    assert has_stopped_copies(repo.home) and repo.pool.has_pending()
    assert [pool.catch_up() for pool in take_up_stopped(repo.home)] == [True]
    assert not has_stopped_copies(repo.home) and not repo.pool.has_pending()
    assert 3 * MB < repo.home.meter.read().grown < 3.1 * MB
    repo.start_again()
    repo.bring_back(tip)
    repo.assert_whole(tip)


@pytest.mark.slow
def test_a_pack_that_does_not_fit_the_quota_is_not_begun(repo, monkeypatch):
    forbid_links(monkeypatch)
    repo.home.create()
    repo.home.config_file.write_text("quota_mb = 1")
    repo.commit({"big": noise(MB)})
    repo.gc()
    tips = [repo.commit({"small": b"%d" % number}) for number in range(3)]
    assert not repo.keep()
    assert 0 < taken(repo) < 100_000 and not has_stopped_copies(repo.home)

    repo.start_again()
    assert repo.keep()
    monkeypatch.setattr("agent_time_machine.store.kept.bringing_back.CHECKED_COMMITS", 1)
    assert repo.missing(tips[-1]) == tips[-1:]


@pytest.mark.slow
def test_reflinks_need_no_quota(repo, monkeypatch):
    forbid_links(monkeypatch)
    monkeypatch.setattr(linking, "reflink", lambda old, new: os.write(new, os.read(old, 2 * MB)))
    repo.home.create()
    repo.home.config_file.write_text("quota_mb = 1")
    repo.commit({"big": noise(MB)})
    assert repo.keep()
    assert (taken(repo), repo.home.meter.read().grown) == (0, 0)


def test_an_erased_pool_is_filled_again(repo):
    tip = repo.commit({"a": b"a"})
    repo.keep()
    space.doom(repo.pool.folder, [layout.EVERYTHING])
    space.erase(repo.pool)
    assert not repo.pool.path.exists()
    repo.keep()
    repo.start_again()
    assert repo.missing(tip) == []


@pytest.mark.slow
@pytest.mark.parametrize("linked", [True, False])
def test_several_processes_keep_while_git_commits_and_packs(repo, linked, monkeypatch):
    if not linked:
        forbid_links(monkeypatch)
    tips, done = [repo.commit({"a": b"a"})], repo.root.parent / "done"

    def keep_on():
        while not done.exists():
            repo.keep()
        return 0

    children = [forked(keep_on) for _ in range(2)]
    try:
        for number in range(12):
            tips.append(repo.commit({"a": noise(20_000, number)}))
            gc = threading.Thread(target=repo.gc)
            gc.start()
            while not repo.keep():
                assert not linked
            gc.join()
            repo.git("reset", "-q", "--hard", "HEAD^")
    finally:
        done.touch()
    assert list(map(status_of, children)) == [0, 0]
    repo.start_again()
    repo.bring_back(*tips)
    repo.assert_whole(*tips)

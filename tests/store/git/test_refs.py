import itertools
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_time_machine.store.git import locks
from agent_time_machine.store.git.errors import GitDamaged, GitLocked, RefMoved
from agent_time_machine.store.git.refs import RefUpdate, create_ref_storage
from agent_time_machine.store.git.repository import Repository
from agent_time_machine.store.model.errors import BadInput, writing_in
from agent_time_machine.store.model.timeline import Position
from agent_time_machine.store.platform.stamps import stamp_of
from tests.store.failures.faults import FINISHED, KILLED, REFUSED, with_fault
from tests.store.git.checkouts import Checkout

MAIN, STASH = b"refs/heads/main", b"refs/stash"


def shown(log):
    return [entry._replace(old=None) for entry in log]


def stamps(paths):
    return [os.path.exists(path) and stamp_of(os.stat(path)) for path in paths]


def stash(shop, *messages):
    for message in messages:
        shop.write("a", text=message)
        shop.git("stash", "push", "-qm", message, GIT_COMMITTER_DATE="1700000000 -0330")


class AnyBackend:
    """What holds for every backend. A subclass gives the fixture `shop`."""

    def test_refs_and_logs_are_read_as_git_reads_them_and_nothing_is_written(self, shop):
        shop.git("tag", "-am", "one", "v1")
        shop.git("branch", "feat/é", shop.first)
        shop.git("branch", "gone")
        shop.git("pack-refs", "--all")
        shop.git("branch", "-D", "gone")
        shop.git("symbolic-ref", "refs/remotes/origin/HEAD", MAIN)
        shop.git("reset", "-q", "--hard", shop.first)
        stash(shop, "one", "two")
        files, refs = shop.git_files(), shop.repository.refs

        assert refs.read() == shop.refs()
        assert b"ORIG_HEAD" in refs.read()
        for name in (b"HEAD", MAIN, STASH):
            assert shown(refs.log(name)) == shop.log(name)
        assert refs.log(MAIN)[-1].old == shop.second
        assert refs.log(b"refs/heads/gone") == refs.log(b"../config") == []
        assert shop.git_files() == files

    def test_an_update_makes_moves_and_deletes_and_logs_where_git_would(self, shop):
        shop.git("tag", "-am", "one", "v1")
        shop.git("tag", "-am", "two", "v2")
        shop.git("branch", "old/er")
        shop.git("pack-refs", "--all")
        shop.git("branch", "-f", "old/er", shop.first)
        refs = shop.repository.refs
        before = refs.read()
        changes = {MAIN: shop.first, b"refs/heads/old/er": None, b"refs/tags/v1": None}
        changes |= {b"refs/heads/x/y": shop.first, b"refs/tags/v3": before[b"refs/tags/v1"]}

        refs.update([RefUpdate(n, before.get(n), v) for n, v in changes.items()], message=b"a\nb")

        assert refs.read() == shop.refs() == {n: v for n, v in (before | changes).items() if v}
        for name in (b"HEAD", MAIN, b"refs/heads/x/y"):
            assert shown(refs.log(name)) == shop.log(name)
            assert (shop.log(name)[-1].new, shop.log(name)[-1].message) == (shop.first, b"a b")
        assert refs.log(b"HEAD")[-1].old == shop.second
        assert refs.log(b"refs/tags/v3") == refs.log(b"refs/heads/old/er") == []
        assert shop.git("show-ref", "-d").count(b"^{}") == 2
        shop.git("branch", "old")
        shop.git("gc", "-q")
        shop.assert_sound()

    def test_head_is_switched_and_detached_without_moving_a_branch(self, shop):
        refs, new = shop.repository.refs, b"refs/heads/new"
        switch = RefUpdate(b"HEAD", b"ref: " + MAIN, b"ref: " + new)
        refs.update([switch, RefUpdate(new, None, shop.first)])
        assert shop.git("branch", "--show-current") == b"new"
        assert refs.log(b"HEAD")[-1][:2] == (shop.second, shop.first)

        refs.update([RefUpdate(b"HEAD", switch.new, shop.second)])
        assert shop.refs() == {b"HEAD": shop.second, MAIN: shop.second, new: shop.first}

    def test_nothing_is_written_unless_every_ref_is_as_expected(self, shop):
        refs, files = shop.repository.refs, shop.git_files()
        for wrong in (
            RefUpdate(MAIN, shop.first, None),
            RefUpdate(MAIN, None, shop.first),
            RefUpdate(b"HEAD", shop.second, shop.second),
            RefUpdate(MAIN + b"/below", None, shop.first),
            RefUpdate(b"refs/heads", None, shop.first),
        ):
            with pytest.raises(RefMoved) as raised:
                refs.update([RefUpdate(b"refs/tags/a/b", None, shop.first), wrong])
            assert raised.value.name == wrong.name
        assert shop.git_files() == files

    @pytest.mark.parametrize("packing", ["--all", "--no-all"])
    def test_a_ref_takes_the_place_of_a_folder_of_refs_and_back(self, shop, packing):
        names = [b"refs/heads/a", b"refs/heads/a/b/c", b"refs/heads/a"]
        shop.git("branch", "a")
        for old, new in itertools.pairwise(names):
            shop.git("pack-refs", packing)
            swap = [RefUpdate(new, None, shop.second), RefUpdate(old, shop.second, None)]
            shop.repository.refs.update(swap)
            assert shop.refs().keys() == {b"HEAD", MAIN, new}
            assert len(shop.log(new)) == 1
        shop.assert_sound()

    def test_the_stash_list_comes_back_whole(self, shop):
        stash(shop, "one", "two", "three")
        refs = shop.repository.refs
        log, listed = refs.log(STASH), shop.log(STASH)

        shop.git("stash", "drop", "-q", "stash@{1}")
        refs.update([], logs={STASH: log})
        assert shop.log(STASH) == listed

        shop.git("stash", "clear")
        refs.update([RefUpdate(STASH, None, log[-1].new)], logs={STASH: log})
        assert (refs.log(STASH), shop.log(STASH)) == (log, listed)
        shop.git("gc", "-q")
        shop.git("stash", "pop", "-q", "stash@{1}")
        assert (shop.folder / "a").read_text() == "two"
        assert [entry.message for entry in refs.log(STASH)] == [b"On main: one", b"On main: three"]

    def test_a_worktree_has_its_own_head_and_bisect_refs_and_shares_the_rest(self, shop):
        linked = shop.worktree("linked")
        shop.git("update-ref", "refs/bisect/bad", shop.first)
        linked.git("update-ref", "refs/worktree/mine", shop.first)
        refs = Repository.of_git_dir(linked.repository.git_dir).refs
        assert refs.read() == linked.refs()

        moved = RefUpdate(b"refs/heads/linked", shop.second, shop.first)
        refs.update([moved, RefUpdate(b"refs/bisect/bad", None, shop.second)])

        assert refs.read() == linked.refs()
        assert shop.repository.refs.read() == shop.refs()
        assert shop.refs()[b"refs/bisect/bad"] == shop.refs()[moved.name] == shop.first
        assert (linked.log("HEAD")[-1].new, shop.log("HEAD")[-1].new) == (shop.first, shop.second)

    def test_a_change_to_any_ref_or_to_the_stash_changes_a_source(self, shop):
        linked = shop.worktree("linked")
        stash(shop, "one", "two")
        refs = linked.repository.refs
        for command in (
            "branch deep/er/x",
            "branch -f deep/er/x HEAD^",
            "pack-refs --all",
            "branch -D deep/er/x",
            "stash drop stash@{1}",
            "update-ref refs/bisect/bad HEAD",
            "update-ref ORIG_HEAD HEAD^",
            "checkout --detach",
        ):
            refs.read()
            before = stamps(refs.sources())
            time.sleep(0.011)  # one tick of the kernel's clock
            linked.git(*command.split())
            assert stamps(refs.sources()) != before, command
        assert refs.read() == linked.refs()

    def test_the_position_and_what_moved_it(self, shop):
        repository = shop.repository
        old = repository.position()
        assert old[:2] == ("main", shop.second.decode())
        shop.git("branch", "side", shop.first)
        shop.git("pack-refs", "--all")
        assert repository.position() == old

        shop.git("checkout", "-q", "side")
        side = repository.position()
        assert repository.moved_since(old, side) == "main → side"
        shop.git("merge", "-q", "main")
        merged = repository.position()
        assert repository.moved_since(side, merged) == "merge on side"
        shop.commit("c")
        assert repository.moved_since(merged, repository.position()) == ""

    def test_git_works_in_a_repository_and_a_worktree_whose_refs_we_made(self, shop):
        linked = shop.worktree("linked")
        saved = [(one, one.repository, one.refs()) for one in (shop, linked)]
        for _, repository, _ in saved:
            for name in (b"/refs", b"/logs", b"/reftable"):
                shutil.rmtree(repository.git_dir + name, ignore_errors=True)
            os.unlink(repository.git_dir + b"/HEAD")

        for one, repository, refs in saved:
            layout = repository.git_dir, repository.ref_format, repository.hash_size
            create_ref_storage(*layout, is_common=one is shop)
            missing = refs.keys() - repository.refs.read().keys()
            repository.refs.update([RefUpdate(name, None, refs[name]) for name in missing])
            assert one.refs() == refs
        linked.commit("c")
        shop.assert_sound()

    def test_a_lock_that_git_holds_is_respected(self, shop, monkeypatch):
        monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.01)
        repository = shop.repository
        for name in self.LOCKS:
            lock = shop.folder / ".git" / name
            lock.touch()
            files = shop.git_files()
            with pytest.raises(GitLocked) as raised:
                repository.refs.update([RefUpdate(MAIN, shop.second, None)])
            locks.remove_own_locks(repository.git_dir, repository.common_dir)
            assert (raised.value.path, shop.git_files()) == (bytes(lock), files)
            lock.unlink()

    @pytest.mark.slow
    @pytest.mark.parametrize("fault", ["killed", "full"])
    def test_a_fault_at_any_step_leaves_each_ref_whole_and_the_rest_can_be_done(self, shop, fault):
        shop.git("branch", "a", shop.first)
        shop.git("pack-refs", "--all")
        shop.git("branch", "-f", "a")
        stash(shop, "one", "two")
        log = shop.repository.refs.log(STASH)
        shop.git("stash", "clear")
        old = shop.refs()
        new = {MAIN: shop.first, b"refs/heads/a": None, b"refs/heads/a/b": shop.first}
        new[STASH] = log[-1].new

        def finish(copy):
            refs = copy.repository.refs
            now = refs.read()
            with writing_in(copy.folder):
                refs.update([RefUpdate(n, now.get(n), new[n]) for n in new], logs={STASH: log})

        for step in itertools.count():
            copy = Checkout(shop.folder.parent / f"copy{step}", shop.program)
            shutil.copytree(shop.folder, copy.folder)
            status = with_fault(step, fault, lambda copy=copy: finish(copy))
            now = copy.refs()
            assert all(now.get(name) in (old.get(name), new[name]) for name in new)
            if fault == "killed":
                locks.remove_own_locks(copy.repository.git_dir, copy.repository.common_dir)
            copy.assert_sound()
            finish(copy)
            assert copy.refs() == {name: value for name, value in (old | new).items() if value}
            assert copy.log(STASH) == shown(log)
            if status == FINISHED:
                break
            assert status == KILLED if fault == "killed" else status >= REFUSED
        assert step > 8

    @pytest.mark.slow
    def test_no_ref_is_missed_while_git_packs_them(self, shop):
        names = [b"refs/heads/in/%d/x" % number for number in range(30)]

        def churn():
            for oid in [shop.first, shop.second] * 15:
                lines = b"".join(b"update %s %s\n" % (name, oid) for name in names)
                shop.git("update-ref", "--stdin", stdin=lines)
                shop.git("pack-refs", "--all")

        refs = shop.repository.refs
        refs.update([RefUpdate(name, None, shop.second) for name in names])
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(churn)
            while not running.done():
                assert refs.read().keys() == {b"HEAD", MAIN, *names}
            running.result()

    def test_garbage_in_any_file_is_damage_and_no_other_error(self, shop):
        shop.git("tag", "-am", "one", "v1")
        shop.git("pack-refs", "--all")
        stash(shop, "one")
        rng, damaged = random.Random(0), 0
        for path in sorted(shop.git_files()):
            if b"/objects/" in path or b"/hooks/" in path:
                continue
            file = shop.folder / os.fsdecode(path)
            sound = file.read_bytes()
            for _ in range(self.GARBLINGS):
                cut = rng.randrange(len(sound))
                rest = rng.choice([b"", sound[cut + 1 :], sound[cut + 1 :]])
                file.write_bytes(sound[:cut] + rng.randbytes(1) + rest)
                repository = shop.repository
                repository.moved_since(Position("a", "b"), repository.position())
                try:
                    repository.refs.read(), repository.refs.log(STASH)
                except GitDamaged:
                    damaged += 1
            file.write_bytes(sound)
        assert damaged > self.GARBLINGS


class TestFiles(AnyBackend):
    LOCKS = ("refs/heads/main.lock", "HEAD.lock", "packed-refs.lock")
    GARBLINGS = 10

    @pytest.fixture(params=["sha1", pytest.param("sha256", marks=pytest.mark.slow)])
    def shop(self, request, tmp_path):
        return Checkout.create(tmp_path / "shop", f"--object-format={request.param}")

    def test_what_git_passes_over_is_no_ref_and_no_obstacle(self, shop):
        shop.write(".git/refs/heads/.DS_Store", ".git/refs/heads/main 2", ".git/refs/tags/x.lock")
        shop.write(".git/logs/refs/heads/a/stale")
        (shop.folder / ".git/refs/heads/a/empty/folder").mkdir(parents=True)
        (shop.folder / ".git/refs/heads/main").write_bytes(shop.first.upper() + b"\r\n")
        shop.git("-c", "core.preferSymlinkRefs=true", "symbolic-ref", "HEAD", MAIN)

        shop.repository.refs.update([RefUpdate(b"refs/heads/a", None, shop.first)])

        assert shop.repository.refs.read() == shop.refs()
        assert len(shop.refs()) == 3

    def test_an_empty_ref_or_a_cut_pack_is_damage(self, shop):
        shop.git("pack-refs", "--all")
        for name, text in (("packed-refs", shop.first.decode() + " refs/he"), ("refs/tags/x", "")):
            shop.write(f".git/{name}", text=text)
            with pytest.raises(GitDamaged) as raised:
                shop.repository.refs.read()
            assert raised.value.path == bytes(shop.folder / ".git" / name)

    def test_bad_names_and_values_are_refused(self, shop):
        names = b"config|refs/../x|refs/a.lock|refs/a b|refs//a|refs/a/|refs/.a|refs/a.|refs/@{"
        bad = [RefUpdate(name, None, shop.first) for name in names.split(b"|")]
        bad += [RefUpdate(MAIN, shop.second, value) for value in (b"", b"ab", b"ref: config")]
        for update in bad:
            with pytest.raises(BadInput):
                shop.repository.refs.update([update])

    def test_a_shared_repository_stays_shared_and_logs_stay_off(self, tmp_path):
        shop = Checkout.create(tmp_path / "shop", "--shared=group")
        shop.git("config", "core.logAllRefUpdates", "false")
        shop.git("branch", "theirs/x")
        shop.repository.refs.update([RefUpdate(b"refs/heads/ours/x", None, shop.first)])

        heads = shop.folder / ".git/refs/heads"
        for end in ("", "/x"):
            assert (heads / f"ours{end}").stat().st_mode == (heads / f"theirs{end}").stat().st_mode
        assert shop.log("ours/x") == []

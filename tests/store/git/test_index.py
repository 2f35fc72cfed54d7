import os
import random

import pytest

from agent_time_machine.store.git import index_format, locks
from agent_time_machine.store.git.errors import GitDamaged, GitLocked, RefMoved
from agent_time_machine.store.git.index import Staged, read_staged, update_index
from agent_time_machine.store.git.index_format import ASSUME_VALID, INTENT_TO_ADD, SKIP_WORKTREE
from agent_time_machine.store.model.errors import BadInput
from tests.store.git.checkouts import Checkout


@pytest.fixture
def shop(tmp_path):
    return Checkout.create(tmp_path / "shop")


def staged(shop):
    return read_staged(shop.repository.git_dir, shop.repository.hash_size)


def change(shop, changes):
    update_index(shop.repository.git_dir, shop.repository.hash_size, changes)


def go_back(shop, wanted):
    changes = {}
    for side, records in enumerate((staged(shop) or [], wanted)):
        for record in records:
            changes.setdefault(Staged.parse(record).path, ([], []))[side].append(record)
    change(shop, {path: (old, new) for path, (old, new) in changes.items() if old != new})


def listed(records):
    entries = map(Staged.parse, records)
    return b"".join(b"%06o %s %d\t%s\0" % (e.mode, e.oid, e.stage, e.path) for e in entries)


def seen_by_git(shop):
    return shop.git("ls-files", "-svz"), shop.git("status", "--porcelain=2")


class AnyGit:
    """A subclass gives the fixture `shop`, in one of the index's formats."""

    def test_what_was_staged_is_read_and_comes_back(self, shop):
        many = [f"many/{number}" for number in range(150)]
        shop.commit("l" * 200, "new\nline", "z/é", "valid", "skipped", "both", *many)
        shop.git("checkout", "-qb", "side")
        shop.commit("both", text="theirs")
        shop.git("checkout", "-q", "main")
        shop.commit("both", text="ours")
        shop.run("merge", "side")
        shop.write("a", "later", "many/7", text="changed")
        shop.git("add", "a", "many/7")
        shop.git("rm", "-q", "many/1*")
        shop.git("add", "--intent-to-add", "later")
        shop.git("update-index", "--assume-unchanged", "valid")
        shop.git("update-index", "--skip-worktree", "skipped")
        records, seen = staged(shop), seen_by_git(shop)

        assert listed(records) == shop.git("ls-files", "-sz")
        flags = {entry.path: entry.flags for entry in map(Staged.parse, records) if entry.flags}
        assert flags == {b"later": INTENT_TO_ADD, b"valid": ASSUME_VALID, b"skipped": SKIP_WORKTREE}
        assert [Staged.parse(record).record() for record in records] == records
        os.utime(shop.folder / "b", (1, 1))
        shop.git("update-index", "-q", "--unmerged", "--refresh")
        assert staged(shop) == records

        shop.git("read-tree", shop.first)
        shop.git("add", "b", "many/2", "z")
        go_back(shop, records)
        assert (staged(shop), seen_by_git(shop)) == (records, seen)
        shop.assert_sound()


class TestFormats(AnyGit):
    @pytest.fixture(
        params=[
            "sha1 2 whole",
            "sha256 4 split",
            pytest.param("sha1 4 whole", marks=pytest.mark.slow),
            pytest.param("sha256 2 split", marks=pytest.mark.slow),
        ]
    )
    def shop(self, request, tmp_path):
        hashing, version, split = request.param.split()
        made = Checkout.create(tmp_path / "shop", f"--object-format={hashing}")
        made.git("update-index", "--index-version", version)
        made.git("config", "core.splitIndex", str(split == "split"))
        made.git("config", "splitIndex.maxPercentChange", "50")
        return made


def test_other_entries_keep_their_stat_data_and_the_cached_tree_is_dropped(shop):
    os.utime(shop.folder / "a", (1, 1))
    shop.git("status")
    before = shop.git("ls-files", "--debug", "a")

    change(shop, {b"b": (staged(shop)[1:], [])})

    assert shop.git("ls-files", "--debug") == before
    assert shop.git("write-tree") == shop.git("rev-parse", shop.first + b"^{tree}")


def test_an_edit_in_the_second_of_the_old_index_is_still_seen(shop):
    shop.git("config", "core.trustCtime", "false")
    os.utime(shop.folder / "a", (1000, 1000))
    shop.git("status")
    shop.write("a", text="TEXT")
    for name in ("a", ".git/index"):
        os.utime(shop.folder / name, (1000, 1000))

    change(shop, {b"b": (staged(shop)[1:], [])})

    assert b" M a" in shop.git("status", "--porcelain")


def test_a_deleted_index_is_made_again(shop):
    records = staged(shop)
    (shop.folder / ".git/index").unlink()
    assert staged(shop) is None

    go_back(shop, records)
    assert shop.git("status", "--porcelain") == b""


def test_a_sparse_index_stays_sparse_and_takes_no_path_inside_a_folder_entry(shop):
    shop.commit("in/a", "out/deep/b")
    shop.git("sparse-checkout", "set", "--cone", "--sparse-index", "in")
    records = staged(shop)
    assert listed(records) == shop.git("ls-files", "-sz", "--sparse")
    shop.git("rm", "-q", "--cached", "in/a")

    go_back(shop, records)
    assert b"sdir" in (shop.folder / ".git/index").read_bytes()
    assert (staged(shop), shop.git("status", "--porcelain")) == (records, b"")
    with pytest.raises(RefMoved):
        change(shop, {b"out/x": ([], [Staged.parse(records[0])._replace(path=b"out/x").record()])})


def test_a_refusal_writes_nothing(shop, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE_SECONDS", 0.01)
    shop.commit("c/d")
    (a, b, _), files = staged(shop), shop.git_files()
    with pytest.raises(RefMoved):
        change(shop, {b"a": ([a], []), b"b": ([], [b])})
    for path, error in {b"a/x": RefMoved, b"c": RefMoved, b"../x": BadInput}.items():
        with pytest.raises(error):
            change(shop, {path: ([], [Staged.parse(a)._replace(path=path).record()])})
    assert shop.git_files() == files

    shop.write(".git/index.lock")
    with pytest.raises(GitLocked):
        change(shop, {b"a": ([a], [])})


def test_one_parse_serves_both_readers(shop, monkeypatch):
    calls, decode = [], index_format.decode
    monkeypatch.setattr(index_format, "decode", lambda *given: calls.append(1) or decode(*given))

    assert len(staged(shop)) == 2 and shop.repository.tracked() == {b"": b"/a/b/"}
    assert len(calls) == 1


@pytest.mark.parametrize("version", ["2", "4"])
def test_a_cut_or_garbled_index_is_damage(shop, version):
    shop.git("update-index", "--index-version", version, "--split-index")
    file, rng = shop.folder / ".git/index", random.Random(0)
    sound = file.read_bytes()
    for cut in range(0, len(sound), 3):
        garbled = sound[:cut] + bytes([sound[cut] ^ rng.randrange(1, 256)]) + sound[cut + 1 :]
        for data in (sound[:cut], garbled):
            file.write_bytes(data)
            with pytest.raises(GitDamaged):
                staged(shop)
        file.write_bytes(garbled[:-20] + bytes(20))  # with no checksum, it may pass for sound
        assert isinstance(shop.repository.tracked(), dict)

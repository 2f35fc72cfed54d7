"""Reftables, and what else only a newer git writes."""

import random

import pytest

from agent_time_machine.store.git.errors import GitDamaged
from agent_time_machine.store.git.refs import LogEntry, RefUpdate
from tests.hosts.gits import FIRST_WITH_REFTABLES, NEWEST, pinned_git
from tests.store.git.checkouts import Checkout
from tests.store.git.test_index import AnyGit
from tests.store.git.test_refs import MAIN, STASH, AnyBackend, shown


class TestReftable(AnyBackend):
    LOCKS = ("reftable/tables.list.lock",)
    GARBLINGS = 300

    @pytest.fixture(params=[f"{NEWEST} sha1", f"{NEWEST} sha256", f"{FIRST_WITH_REFTABLES} sha256"])
    def shop(self, request, tmp_path):
        version, hashing = request.param.split()
        options = "--ref-format=reftable", f"--object-format={hashing}"
        return Checkout.create(tmp_path / "shop", *options, program=pinned_git(version))

    @pytest.mark.parametrize("block_size", ["4096", "300"])
    def test_tables_of_many_blocks_are_read_and_written(self, shop, block_size):
        shop.git("config", "reftable.blockSize", block_size)
        names = [b"refs/heads/%d/%d" % (number % 7, number) for number in range(3000)]
        lines = b"".join(b"create %s %s\n" % (name, shop.first) for name in names)
        shop.git("update-ref", "--stdin", stdin=lines)
        shop.git("pack-refs", "--all")
        shop.git("branch", "-D", "0/7")
        for name in (names[0], names[1500], names[-1]):
            shop.git("symbolic-ref", "HEAD", name)
            assert shop.repository.position().head == shop.first.decode()
            assert shown(shop.repository.refs.log(name)) == shop.log(name) != []
        refs = shop.repository.refs
        before = refs.read()
        assert before == shop.refs()

        changes = {name: None if number % 3 else shop.second for number, name in enumerate(names)}
        changes |= {STASH: shop.first, names[-1]: shop.second}
        log = [
            LogEntry(shop.second, shop.first, "É <e@x>".encode(), number, b"+0545", b"%d" % number)
            for number in range(1, 500)
        ]
        refs.update([RefUpdate(n, before.get(n), v) for n, v in changes.items()], logs={STASH: log})

        for _ in ("as we wrote it", "compacted"):
            assert refs.read() == shop.refs() == {n: v for n, v in (before | changes).items() if v}
            assert shop.git("rev-parse", names[1500]) == shop.second
            assert (refs.log(STASH), shop.log(STASH)) == (log, shown(log))
            assert shown(refs.log(names[1500])) == shop.log(names[1500])
            assert refs.log(names[1]) == []
            shop.assert_sound()
            shop.git("pack-refs", "--all")

    def test_we_and_git_take_turns_at_random(self, shop):
        rng, refs = random.Random(0), shop.repository.refs
        for _ in range(60):
            name = b"refs/heads/%d" % rng.randrange(5)
            new = rng.choice([shop.first, shop.second, None])
            if rng.random() < 0.5:
                refs.update([RefUpdate(name, refs.read().get(name), new)], message=b"long" * 2000)
            elif rng.random() < 0.2:
                shop.git("reflog", "expire", "--expire=all", "--all")
            else:
                shop.git("update-ref", *([name, new] if new else ["-d", name]))
            assert refs.read() == shop.refs()
            if name in refs.read():
                assert shown(refs.log(name)) == shop.log(name)
        shop.git("gc", "-q")
        shop.assert_sound()

    def test_a_missing_table_is_damage(self, shop):
        refs = shop.repository.refs
        assert refs.read()[MAIN] == shop.second
        table = next((shop.folder / ".git/reftable").glob("*.ref"))
        table.unlink()

        with pytest.raises(GitDamaged) as raised:
            refs.read()
        assert raised.value.path == bytes(table)


def test_a_repository_is_followed_from_one_backend_to_the_other(tmp_path):
    shop = Checkout.create(tmp_path / "shop", program=pinned_git())
    repository, before = shop.repository, shop.refs()
    for backend in ("reftable", "files"):
        shop.git("refs", "migrate", f"--ref-format={backend}")
        assert (repository.ref_format, repository.refs.read()) == (backend, before)


class TestManyFiles(AnyGit):
    @pytest.fixture
    def shop(self, tmp_path):
        """An index of version 4, with no checksum and with every cache."""
        made = Checkout.create(tmp_path / "shop", program=pinned_git())
        for name in (
            "feature.manyFiles",
            "index.recordOffsetTable",
            "index.recordEndOfIndexEntries",
        ):
            made.git("config", name, "true")
        made.git("config", "index.threads", "4")
        made.git("update-index", "--index-version", "4")
        assert (made.folder / ".git/index").read_bytes().endswith(bytes(20))
        return made

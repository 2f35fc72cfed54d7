"""Commits and trees read as git reads them, from the repository or from its pool."""

import random
import shutil

import pytest

from agent_time_machine.store.kept import graph
from agent_time_machine.store.kept.parsing import Commit


def test_commits_and_changes_are_read_after_the_repository_is_gone(any_repo):
    repo = any_repo
    old = repo.commit({"same/a": b"a", "d/e/f": b"1", "turns": b"file"})
    repo.gc()
    (repo.root / "turns").unlink()
    new = repo.commit({"d/e/f": b"2", "turns/in": b"x"}, "two\nlines\n\nbody")
    repo.git("tag", "-am", "release", "v1")
    tag, tree = repo.git("rev-parse", "v1", "HEAD^{tree}").split()
    time, changes = int(repo.git("log", "-1", "--format=%ct")), []
    for line in repo.git("diff-tree", "-r", old, new).splitlines():
        was_mode, mode, was, now, _, path = line[1:].split()
        sides = (int(was_mode, 8), was), (int(mode, 8), now)
        changes.append((path, *(side if side[0] else None for side in sides)))
    repo.keep()
    shutil.rmtree(repo.root)
    with repo.reader() as objects:
        assert objects.commit(tag) == (new, tree, (old,), "two lines", time)
        assert list(objects.tree_changes(old, tag)) == changes
        assert [path for path, _, _ in objects.tree_changes(None, old)][-1] == b"turns"
        assert objects.blob(objects.entry(old, b"d/e/f")[1]) == b"1"
        assert objects.entry(old, b"turns/in") is objects.commit(tree) is objects.blob(new) is None
        assert (objects.is_ancestor(old, tag), objects.is_ancestor(new, old)) == (True, False)
        assert objects.only_in([tag], []) == [new, old]
        assert objects.only_in([new], [tag]) == []


def test_damage_reads_as_absent(repo):
    packed, loose = repo.line(3)[-1], repo.commit({"a": b"a"})
    path = repo.objects / loose[:2].decode() / loose[2:].decode()
    for file in (path, *repo.objects.glob("pack/*.pack")):
        data = file.read_bytes()
        file.unlink()
        file.write_bytes(data[:12] + bytes(len(data) - 32) + data[-20:])
    with repo.reader() as objects:
        assert objects.commit(packed) is objects.commit(loose) is objects.commit(b"../x") is None
        assert objects.only_in([loose], [packed]) == []


def test_a_reader_follows_objects_that_gc_moves(repo):
    old, new = repo.commit({"a": b"1"}), repo.commit({"a": b"2"})
    with repo.reader() as objects:
        assert objects.commit(old)
        repo.gc()
        assert objects.commit(new).parents == (old,)


def reach(commits, starts):
    found, stack = set(), list(starts)
    while stack:
        if (oid := stack.pop()) not in found:
            found.add(oid)
            stack += commits[oid].parents
    return found


@pytest.mark.parametrize("clock", ["right", "stopped", "random"])
def test_reachability_does_not_depend_on_dates(clock):
    for seed in range(100):
        chance, commits = random.Random(seed), {}
        for number in range(40):
            recent = list(commits)[-6:]
            parents = chance.sample(recent, min(len(recent), chance.choice((0, 1, 1, 1, 1, 2, 2))))
            time = {"right": number, "stopped": 5, "random": chance.randrange(20)}[clock]
            commits[b"%d" % number] = Commit(b"", tuple(parents), time)
        tips, others = (chance.sample(list(commits), chance.randint(1, 3)) for _ in "ab")
        wanted = reach(commits, tips) - reach(commits, others)
        found = graph.only_in(commits.get, tips, others, 1000, 1000)
        assert sorted(found) == sorted(wanted), seed
        assert all(set(found[:at]).isdisjoint(commits[c].parents) for at, c in enumerate(found))
        few = graph.only_in(commits.get, tips, others, 3, 1000)
        assert set(few) <= wanted and len(few) == min(3, len(wanted)), seed
        assert wanted <= set(graph.only_in(commits.get, tips, others, 1000, 0)), seed
        is_ancestor = graph.is_ancestor(commits.get, tips[0], others[0])
        assert is_ancestor == (tips[0] in reach(commits, others[:1])), seed


@pytest.mark.parametrize("step", [0, 1])
def test_recent_work_is_found_without_reading_a_long_history(step):
    commits = {b"%d" % n: Commit(b"", (b"%d" % (n - 1),) * (n > 0), n * step) for n in range(9000)}
    commits[b"feat"] = Commit(b"", (b"8990",), 9000 * step)
    seen = set()

    def read(oid):
        seen.add(oid)
        return commits[oid]

    assert graph.only_in(read, [b"feat"], [b"8999"], 1000, 2000) == [b"feat"]
    assert graph.only_in(read, [b"8999"], [b"8998"], 1000, 2000) == [b"8999"]
    assert not graph.is_ancestor(read, b"8999", b"feat")
    assert graph.is_ancestor(read, b"8980", b"8999")
    assert len(seen) < 100

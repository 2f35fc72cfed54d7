"""What Windows' own rules for files do to recording and undoing."""

import _winapi
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from dulwich import porcelain
from dulwich.repo import Repo

from agent_time_machine.server.cli.failures import PARTLY_DONE
from agent_time_machine.store.model.errors import Busy
from agent_time_machine.store.platform import durable, fs, holders, system
from agent_time_machine.store.platform.folders import OpenFolder
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.platform.windows import handles
from tests.project import picture
from tests.server.brain import homes

EVERY_BYTE = b"one\r\ntwo\n\x1a" + bytes(range(256))


def literal(path):
    return Path(handles.absolute(path))


@contextmanager
def held(path, sharing=0x1 | 0x2):
    """As most programs hold a file: others may read and write it, but not replace it."""
    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, sharing, 0, 3, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def test_undo_redo_and_restore_give_back_every_byte(project):
    good = project.snapshot({"src/données/a.bin": EVERY_BYTE, "b.txt": "1\r\n2\r\n"})
    before = picture(project.root)
    with project.call("del things"):
        project.write({"src": None, "b.txt": "1\r\nthree\r\n", "new/c.txt": "c\n"})
    after = picture(project.root)

    project.tm("undo", "--yes")
    assert picture(project.root) == before
    project.tm("redo", "--yes")
    assert picture(project.root) == after
    project.tm("restore", good, "--yes")
    assert picture(project.root) == before


def test_a_path_may_be_typed_with_either_slash_and_a_small_drive_letter(project):
    good = project.snapshot({f"src/{name}": "good" for name in "abc"})
    project.snapshot({f"src/{name}": "bad" for name in "abc"})
    whole = str(project.root / "src/b")

    project.tm("restore", good, r"src\a", whole[0].lower() + whole[1:], "--yes")

    assert project.files() == {"src/a": "good", "src/b": "good", "src/c": "bad"}
    assert "outside" in project.tm("restore", good, r"Q:\src\a", "--yes", status=1).stderr


def test_a_path_of_over_260_characters_comes_back(project):
    deep = literal(project.root.joinpath(*["folder" * 10] * 6, "file.txt"))
    deep.parent.mkdir(parents=True)
    deep.write_bytes(b"deep")
    project.snapshot()
    with project.call("rmdir"):
        durable.remove_tree(project.root / ("folder" * 10))

    project.tm("undo", "--yes")

    assert deep.read_bytes() == b"deep"


def test_a_read_only_file_is_replaced_and_is_read_only_again(project):
    file = project.root / "a.txt"
    project.write({"a.txt": "old"})
    file.chmod(0o444)
    project.snapshot()
    with project.call("edit"):
        file.chmod(0o644)
        project.write({"a.txt": "new", "b.txt": "added"})
        for name in ("a.txt", "b.txt"):
            (project.root / name).chmod(0o444)

    project.tm("undo", "--yes")

    assert picture(project.root) == {"a.txt": ("file", 0o444, b"old")}


def test_a_program_has_the_mode_of_any_other_file(project):
    project.snapshot({"run.bat": "echo", "a.txt": "a"})
    with project.call("del"):
        project.write({"run.bat": None})

    project.tm("undo", "--yes")

    assert "mode" not in project.tm("diff", "last").stdout.replace("new file mode 100644", "")


def test_a_write_that_puts_the_date_back_changes_the_stamp(tmp_path):
    file = tmp_path / "a"
    file.write_bytes(b"old")
    os.utime(file, (1e9, 1e9))

    assert fs.lstat(file).st_mtime == 1e9 < fs.lstat(file).st_ctime


def test_a_file_that_stays_open_is_left_and_named_and_the_rest_is_done(project):
    good = project.snapshot({"held.txt": "good", "free.txt": "good"})
    project.snapshot({"held.txt": "bad", "free.txt": "bad", "added.txt": "bad"})

    with held(project.root / "held.txt"), held(project.root / "added.txt"):
        done = project.tm("restore", good, "--yes", status=PARTLY_DONE)

    assert project.files() == {"held.txt": "bad", "free.txt": "good", "added.txt": "bad"}
    said = (done.stdout + done.stderr).splitlines()
    for name in ("held.txt", "added.txt"):
        assert any(name in line and "another program has it open" in line for line in said)
    project.tm("restore", good, "--yes")
    assert project.files() == {"held.txt": "good", "free.txt": "good"}


def test_a_file_that_nobody_else_may_read_is_not_taken_for_deleted(project):
    good = project.snapshot({"a.txt": "good"})
    project.write({"a.txt": "bad"})

    with held(project.root / "a.txt", sharing=0):
        done = project.tm("restore", good, "--yes", status=None)

    assert done.returncode != 0
    assert "a.txt" in done.stdout + done.stderr
    assert project.files() == {"a.txt": "bad"}


def test_a_file_that_is_open_for_a_moment_is_waited_for(project, monkeypatch):
    good = project.snapshot({"a.txt": "good"})
    project.snapshot({"a.txt": "bad"})
    holder, sleep = open(project.root / "a.txt"), handles.time.sleep  # noqa: SIM115
    monkeypatch.setattr(handles, "PATIENCE_SECONDS", 60)
    monkeypatch.setattr(handles, "_BRIEF_SECONDS", 60)
    monkeypatch.setattr(handles.time, "sleep", lambda seconds: (holder.close(), sleep(seconds)))

    project.tm("restore", good, "--yes")

    assert holder.closed
    assert project.files() == {"a.txt": "good"}


@pytest.mark.parametrize("name", [b"nul", b"a.", b"a:b", rb"..\a", b"\xff"])
def test_a_name_that_windows_would_take_for_another_is_never_created(tmp_path, name):
    (tmp_path / "in").mkdir()
    folder = OpenFolder(bytes(tmp_path / "in"))
    os.close(folder.create(b"source"))

    for act in (folder.create, folder.make_folder, lambda new: folder.rename(b"source", new)):
        with pytest.raises(OSError, match="cannot hold"):
            act(name)
    folder.close()

    assert [*picture(tmp_path)] == ["in", "in/source"]


def test_a_junction_is_never_followed(project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "a.txt").write_bytes(b"not ours")
    good = project.snapshot({"lib/a.txt": "ours"})
    project.write({"lib": None})
    try:
        _winapi.CreateJunction(str(outside), str(project.root / "lib"))
    except OSError:
        pytest.skip("Wine has no junctions.")
    linked = project.snapshot()

    project.tm("restore", good, "--yes")
    assert project.files() == {"lib/a.txt": "ours"}
    project.tm("restore", linked, "--yes")

    assert os.path.samefile(project.root / "lib", outside)
    assert (outside / "a.txt").read_bytes() == b"not ours"


def test_a_lock_excludes_another_process_and_dies_with_it(tmp_path):
    lock = tmp_path / "lock"
    script = (
        "import os, sys\n"
        "from agent_time_machine.store.platform.locking import file_lock\n"
        "with file_lock(sys.argv[1], 0, shared=True) as fd:\n"
        "    os.write(fd, b'mine'); print(flush=True); sys.stdin.read(); os._exit(0)"
    )
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script, lock], **pipes) as holder:
        holder.stdout.readline()
        with file_lock(lock, 0, shared=True):
            assert lock.read_bytes() == b"mine"
        with pytest.raises(Busy), file_lock(lock, 0):
            pass

    with file_lock(lock, None):
        assert holders.is_locked(bytes(lock))
    assert not holders.is_locked(bytes(lock))


def test_the_home_and_the_vault_are_the_owners_alone_and_a_credential_comes_back(project):
    good = project.snapshot({".env": "KEY=hunter2hunter2\r\n", ".ssh/deploy": "private"})
    project.snapshot({".env": None, ".ssh": None})

    assert "hunter2" not in project.tm("diff", "last", "--ignored").stdout
    project.tm("restore", good, "--yes")

    assert project.files() == {".env": "KEY=hunter2hunter2\r\n", ".ssh/deploy": "private"}
    [key] = project.home.user_home.rglob("vault.key")
    assert system.is_private(key)
    assert system.is_private(project.home.path)


def test_a_brain_is_backed_up_by_its_daily_script_and_restored(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "hermes"))
    memory = tmp_path / "hermes/memories/MEMORY.md"
    memory.parent.mkdir(parents=True)
    memory.write_bytes(b"likes tea\r\n")
    homes.database(tmp_path / "hermes/state.db", ["hello"]).close()
    project.tm("brain", "init", "--remote", str(tmp_path / "remote.git"), "--yes")
    scheduled = project.json("brain", "schedule")

    done = subprocess.run([sys.executable, "-I", scheduled["script"]], capture_output=True)
    memory.unlink()
    project.tm("brain", "restore", str(tmp_path / "remote.git"), "--yes")

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert scheduled["cron_line"].startswith("schtasks /Create")
    assert memory.read_bytes() == b"likes tea\r\n"


def test_a_deleted_repository_comes_back_with_its_read_only_objects(project):
    project.write({"a.txt": "a"})
    with porcelain.init(project.root) as repository:
        porcelain.add(repository, [project.root / "a.txt"])
        commit = porcelain.commit(repository, "one", author=b"t <t@t>", committer=b"t <t@t>")
    project.snapshot()
    with project.call("rm -rf .git"):
        project.write({".git": None})

    project.tm("undo", "--yes")

    with Repo(project.root) as repository:
        assert repository[repository.head()].id == commit
        assert [*repository.open_index()] == [b"a.txt"]
    project.ctx.close()  # Windows erases no timeline that is open.
    project.tm("forget", ".", "--yes")
    assert project.home.registry.all() == []
    assert [*project.home.path.glob("repositories/*/pack")] == []

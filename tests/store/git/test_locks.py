import errno
import os

import pytest

from agent_time_machine.store.git.locks import locked, remove_own_locks
from tests.store.failures.faults import KILLED, forked, status_of
from tests.store.git.checkouts import Checkout


@pytest.fixture(params=["hard links", "no hard links"])
def shop(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "as on FAT")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)
    return Checkout.create(tmp_path / "shop")


def test_our_lock_stops_git_for_as_long_as_we_live(shop):
    git_dir = shop.repository.git_dir

    def die():
        with locked(git_dir + b"/config"):
            os._exit(KILLED)

    with locked(git_dir + b"/config"):
        remove_own_locks(git_dir, git_dir)
        assert shop.run("config", "a.b", "c").returncode
    assert status_of(forked(die)) == KILLED
    assert shop.run("config", "a.b", "c").returncode

    remove_own_locks(git_dir, git_dir)
    shop.git("config", "a.b", "c")
    shop.assert_sound()


def test_a_commit_keeps_the_files_mode_and_a_link_to_it(shop, tmp_path):
    config, real = shop.folder / ".git/config", tmp_path / "config"
    config.rename(real)
    config.symlink_to(real)
    real.chmod(0o600)

    with locked(bytes(config)) as file:
        file.commit(real.read_bytes() + b"[a]\nb = c\n")

    assert shop.git("config", "a.b") == b"c"
    assert config.is_symlink() and real.stat().st_mode & 0o777 == 0o600

"""Git's kept objects under the quota, `tm prune`, `tm forget`, `tm status` and `tm doctor`."""

import json
import os
import shutil

import pytest

from agent_time_machine.server.actions.status import status
from agent_time_machine.store.kept.pool import all_pools
from agent_time_machine.store.upkeep import pruning
from tests.project import Project
from tests.store.kept.repositories import Repo, forbid_links, taken
from tests.store.upkeep.stores import MB, assert_sound, days_later, flip_byte, ids, noise, prune
from tests.waiting import eventually


@pytest.fixture
def repo(project):
    repo = Repo(project.root)
    repo.init()
    repo.commit({"a": b"a"})
    return repo


def bury(repo, content, name="big"):
    """Put content in git's history, where no snapshot has it."""
    repo.commit({name: content})
    (repo.root / name).unlink()
    tip = repo.commit({})
    repo.gc()
    return tip


def lose_a_branch(project, repo, content, name="big"):
    repo.git("checkout", "-qb", "feat")
    tip = bury(repo, content, name)
    repo.git("checkout", "-q", "main")
    project.snapshot()
    with project.call("git branch -D feat; git gc --prune=now") as call:
        repo.git("branch", "-D", "feat")
        repo.gc()
    return tip, call.id


def auto_prune(project):
    pruning.auto_prune(project.ctx.workspace)


def test_old_packs_are_collected_and_a_deleted_branch_still_comes_back(project, repo):
    bury(repo, noise(0))
    project.snapshot()
    tip, call = lose_a_branch(project, repo, b"small")
    assert taken(repo) > MB
    pruned = prune(project)
    assert taken(repo) < 20_000 and pruned["bytes_after"] < MB and not pruned["workspaces"]
    project.undo(call)
    assert repo.git("rev-parse", "feat") == tip
    repo.assert_whole()


@pytest.mark.slow
def test_what_only_expired_snapshots_needed_goes(project, repo):
    project.configure("keep_last = 1")
    lose_a_branch(project, repo, noise(0))
    project.snapshot({"a": "later"})
    prune(project)
    assert taken(repo) > MB
    with days_later(30):
        prune(project)
    assert taken(repo) == 0


@pytest.mark.slow
def test_dropped_objects_go_before_any_snapshot(project, repo):
    tip, _ = lose_a_branch(project, repo, noise(0, 3 * MB))
    before = ids(project)
    project.configure("quota_mb = 3")
    assert project.json("prune", "--dry-run")["workspaces"][0]["evicted_paths"] == [".git"]
    (loss,) = prune(project)["workspaces"]
    assert (loss["evicted_paths"], ids(project), taken(repo)) == ([".git"], before, 0)
    assert repo.missing(tip) == [tip]
    assert any(".git" in warning for warning in status(project.ctx)["warnings"])


@pytest.mark.slow
def test_a_deleted_repository_outlasts_old_versions_of_large_files(project, repo):
    tip = bury(repo, noise(0, 3 * MB))
    for seed in range(1, 6):
        project.snapshot({"data.bin": noise(seed)})
    with project.call("rm -rf .git"):
        shutil.rmtree(repo.root / ".git")
    project.configure("quota_mb = 7")
    assert prune(project)["workspaces"][0]["evicted_paths"] == ["data.bin"]
    assert repo.missing(tip) == []


@pytest.mark.slow
def test_a_deleted_repository_that_is_larger_than_the_quota_gets_a_day(project, repo):
    project.configure("quota_mb = 2")
    tip = bury(repo, noise(0, 3 * MB))
    project.snapshot()
    with project.call("rm -rf .git && git init"):
        repo.start_again()
    auto_prune(project)
    assert repo.missing(tip) == []
    with days_later(1.1):
        auto_prune(project)
    assert taken(repo) == 0


@pytest.mark.slow
def test_a_pool_goes_with_the_last_workspace_that_needs_it(project, repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "second"))
    project.snapshot()
    with Project(tmp_path / "second") as second:
        second.snapshot()
        project.tm("forget", ".", "--yes")
        assert len(all_pools(project.home)) == 1
        second.tm("forget", ".", "--yes")
    assert os.listdir(project.home.path / "repositories") == []


@pytest.mark.slow
def test_a_pool_that_nothing_needs_goes_unless_a_timeline_cannot_be_read(project, repo, tmp_path):
    project.snapshot()
    stray = Repo(tmp_path / "stray")
    stray.keep()
    prune(project)
    assert stray.pool.path.exists()
    ledger = project.ctx.workspace.folder / "ledger.db"
    project.ctx.close()
    sound = ledger.read_bytes()
    with days_later(1):
        ledger.write_bytes(b"damage" * 1000)
        pruning.prune(project.home)
        assert stray.pool.path.exists() and repo.pool.path.exists()
        ledger.write_bytes(sound)
        pruning.prune(project.home)
    assert not stray.pool.path.exists() and repo.pool.path.exists()


@pytest.mark.slow
def test_forgetting_a_path_erases_it_from_what_git_has_dropped(project, repo):
    secret = repo.git("hash-object", "--stdin", stdin=b"hunter2")
    other, _ = lose_a_branch(project, repo, b"harmless", "other")
    lost, _ = lose_a_branch(project, repo, b"hunter2", "secret.txt")
    assert "no longer be brought back" in project.tm("forget", "secret.txt", "--yes").stdout
    assert repo.missing(secret, lost, other) == [secret, lost]
    assert_sound(project)


@pytest.mark.slow
def test_forgetting_a_path_says_that_git_still_has_it(project, repo):
    tip = repo.git("rev-parse", "HEAD")
    project.snapshot()
    assert "Git still has it" in project.tm("forget", "a", "--yes").stdout
    repo.start_again()
    assert repo.missing(tip) == []


@pytest.mark.slow
def test_status_says_when_the_copy_does_not_fit(project, repo, monkeypatch):
    def warned():
        return sum("has to be copied" in warning for warning in status(project.ctx)["warnings"])

    forbid_links(monkeypatch)
    project.configure("quota_mb = 2")
    bury(repo, noise(0, 2 * MB))
    project.snapshot()
    assert warned() == 1
    prune(project)
    assert warned() == 1 and project.home.notices.untold()
    project.configure("quota_mb = 20")
    prune(project)
    assert not warned() and not project.home.notices.untold()


@pytest.mark.slow
def test_doctor_finds_and_clears_a_damaged_kept_pack(project, repo):
    lose_a_branch(project, repo, noise(0))
    prune(project)
    pack = max(repo.pool.path.glob("pack/*.pack"), key=os.path.getsize)
    pack.chmod(0o600)
    flip_byte(pack, MB // 2)
    assert [one["kind"] for one in project.json("doctor", status=1)["problems"]] == ["kept-objects"]
    assert [one["kind"] for one in project.json("doctor", "--repair", status=None)["gone"]] == [
        "kept-objects"
    ]
    assert_sound(project)


@pytest.mark.slow
@pytest.mark.parametrize("recorder", [True, False])
def test_a_copy_that_a_hook_had_no_time_for_is_finished_after_it(tmp_path, recorder, monkeypatch):
    elsewhere = Repo(tmp_path / "elsewhere")
    tip = elsewhere.line(3)[-1]
    with monkeypatch.context() as patch:
        forbid_links(patch)
        assert not elsewhere.keep(stop=lambda: True)
    with Project(tmp_path / "work", recorder=recorder) as project:
        project.configure(f"recorder = {json.dumps(recorder)}")
        monkeypatch.setenv("TM_RECORDER", json.dumps(recorder))
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(project.root)}
        event |= {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "1"}
        project.tm("hook", "claude-code", input=json.dumps(event))
        eventually(lambda: not elsewhere.pool.has_pending())
    elsewhere.start_again()
    assert elsewhere.missing(tip) == []

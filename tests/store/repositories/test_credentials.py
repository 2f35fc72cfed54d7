"""A credential that went into git is in the home only sealed, and comes back with the rest."""

import hashlib
import json
import os
import re
import shutil

import pytest

from agent_time_machine.store.kept import screening
from agent_time_machine.store.kept.pool import all_pools, has_stopped_copies
from agent_time_machine.store.model.errors import WrongKey
from agent_time_machine.store.upkeep.pools import finish_copying
from tests.store.kept.repositories import forbid_links
from tests.store.repositories.in_the_clear import in_the_clear
from tests.store.repositories.shop import Shop, is_whole
from tests.store.upkeep.stores import MB, assert_sound, days_later, noise, prune

pytestmark = pytest.mark.slow

SECRET = "Zq8vN3xK7wLp2RtY5mHc9Fb4"
ENV = f"printf 'PORT=80\\nAPI_TOKEN={SECRET}\\n'"
COMMIT = "git add -Af; git commit -qm secret"
# No snapshot sees the file, so only its name in an old tree gives it away.
BURIED = f"{ENV} > .env; {COMMIT}; git rm -q .env; git commit -qm gone; git gc -q"
PURGE = "git reflog expire --expire=now --all; git gc -q --prune=now"


@pytest.fixture(params=["linked", "copied"])
def any_disk(request, monkeypatch):
    if request.param == "copied":
        forbid_links(monkeypatch)


@pytest.fixture
def no_vault(project):
    project.configure("vault = false")


def leaks(shop):
    return in_the_clear(shop.project.home.path, SECRET)


def sealed(shop):
    return list(shop.project.home.path.glob("repositories/*/sealed/*"))


def as_if_large(monkeypatch):
    monkeypatch.setattr(screening, "LARGEST_INDEX", 0)


WAYS_IN = {
    "staged": f"{ENV} > .env; git add -f .env",
    "committed": f"{ENV} > .env; {COMMIT}",
    "stashed": f"{ENV} > .env; git add -f .env; git stash -q",
    "stashed untracked": f"mkdir k; {ENV} > k/site.pem; git stash -qu",
    "buried": BURIED,
    "in its place": f"mkdir .aws; {ENV} > .aws/credentials; {COMMIT}; git rm -qr .aws; git gc -q",
    "unstaged": f"{ENV} > .env; git add -f .env; git reset -q",
    "a copy": f"{ENV} > .env; (cat .env; echo A=1) > notes; git add notes; git stash -q; git gc -q",
    "a message": f"{ENV} > .env; echo 1 >> a; git stash -qm 'try {SECRET} next'",
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_it_is_kept_sealed_and_a_deleted_repository_comes_back(any_disk, shop, way):
    shop.by_hand(WAYS_IN[way])
    shop.project.snapshot()
    was = shop.state()
    assert not leaks(shop) and sealed(shop)
    shop.call("rm -rf .git")
    prune(shop.project)
    assert not leaks(shop)

    assert is_whole(shop.project.undo()) and shop.state() == was
    shop.assert_sound()
    shop.by_hand("git gc -q")
    shop.project.snapshot()
    assert not leaks(shop)
    assert_sound(shop.project)


@pytest.mark.parametrize("way", WAYS_IN)
def test_with_no_vault_it_is_not_kept_at_all(any_disk, no_vault, shop, way):
    shop.by_hand(WAYS_IN[way])
    shop.project.snapshot()
    assert not leaks(shop) and not sealed(shop)
    shop.call("git gc -q")
    prune(shop.project)
    assert not leaks(shop) and not sealed(shop)


@pytest.mark.parametrize("options", ["", "--object-format=sha256"])
def test_a_cleared_stash_comes_back_after_gc(project, monkeypatch, options):
    shop = Shop(project, monkeypatch, options)
    shop.by_hand(f"{ENV} > .env")
    shop.call("git add -f .env")
    shop.call("git stash -qm 'with the token'")
    was = shop.state()
    shop.call(f"git stash clear; {PURGE}")
    prune(project)
    assert is_whole(project.undo()) and shop.state() == was and not leaks(shop)
    shop.assert_sound()
    assert SECRET in shop.text("show", "stash:.env")


def test_a_stash_that_stays_keeps_its_whole_message(no_vault, shop):
    shop.by_hand(WAYS_IN["a message"] + "; echo 2 >> a; git stash -q")
    was = shop.state()
    shop.call("git stash drop -q")
    assert is_whole(shop.project.undo()) and shop.state() == was and not leaks(shop)


def test_a_file_that_git_stored_as_a_delta_against_it_does_not_give_it_away(shop):
    lines = "".join(f"NAME_{number}=value number {number}\n" for number in range(100))
    shop.project.write({"prod.env": f"{lines}KEY={SECRET}\n", "prod.env.example": lines})
    shop.by_hand(f"{COMMIT}; git rm -q prod.env*; git commit -qm gone; git gc -q --aggressive")
    base, delta = (shop.text("rev-parse", f"HEAD~:prod.env{end}") for end in ("", ".example"))
    assert shop.git("cat-file", "--batch-check=%(deltabase)", stdin=delta.encode()) == base.encode()
    shop.call("rm -rf .git")
    assert not leaks(shop) and is_whole(shop.project.undo())
    shop.assert_sound()


def test_with_no_vault_the_same_bytes_on_disk_serve(no_vault, shop):
    shop.by_hand(f"{ENV} > .env; {COMMIT}; git rm -q --cached .env; git commit -qm oops; git gc -q")
    was = shop.state()
    shop.call("rm -rf .git")
    assert is_whole(shop.project.undo()) and shop.state() == was and not leaks(shop)
    shop.assert_sound()


def test_with_no_vault_a_plan_names_the_gap_and_only_force_gives_the_rest(
    no_vault, shop, monkeypatch
):
    monkeypatch.setattr("agent_time_machine.store.kept.bringing_back.CHECKED_COMMITS", 1)
    shop.by_hand(BURIED)
    was, oid = shop.state(), shop.text("rev-parse", "HEAD~:.env").strip()
    call = shop.call("rm -rf .git")
    told = shop.project.tm("undo", "--yes", status=None)
    assert told.returncode and f".git/objects/{oid[:2]}/{oid[2:]}" in told.stdout
    assert "--force" in told.stdout and not (shop.folder / ".git").exists()

    told = shop.project.tm("undo", call, "--yes", "--force", status=4)
    assert "git fsck" in told.stdout and shop.state() == was
    missing = re.findall("missing .*", shop.run("fsck").stdout.decode())
    assert missing == [f"missing blob {oid}"]


def test_with_no_vault_what_does_not_need_it_comes_back(no_vault, shop):
    shop.by_hand(BURIED)
    was = shop.state()
    shop.call(f"git branch -D feat; {PURGE}")
    assert is_whole(shop.project.undo()) and shop.state() == was
    shop.assert_sound()


def test_with_no_vault_a_repository_that_has_one_is_not_removed(no_vault, shop):
    identity = "git -c user.name=t -c user.email=t@example.invalid"
    shop.call(
        f"git init -q sub; cd sub; {ENV} > .env; git add .env; {identity} commit -qm 1; rm .env"
    )
    plan = shop.project.undo(git=True)
    assert [gap["path"] for gap in plan["gaps"]] == ["sub/.git"]
    assert SECRET in shop.text("-C", "sub", "show", "HEAD:.env")


def test_a_vault_that_is_turned_on_later_gets_it(no_vault, shop):
    shop.by_hand(BURIED)
    shop.project.snapshot()
    shop.project.configure("vault = true")
    prune(shop.project)
    shop.call("rm -rf .git")
    assert is_whole(shop.project.undo())
    shop.assert_sound()


def test_without_the_key_nothing_is_written(shop, tmp_path):
    shop.by_hand(BURIED)
    shop.call("rm -rf .git")
    (key,) = shop.project.home.config_home.rglob("vault.key")
    key.rename(tmp_path / "key")
    with pytest.raises(WrongKey):
        shop.project.undo()
    assert not (shop.folder / ".git").exists()
    (tmp_path / "key").replace(key)
    assert is_whole(shop.project.undo())
    shop.assert_sound()


@pytest.mark.parametrize("deleted_first", [False, True])
def test_a_large_pack_is_linked_at_once_and_read_in_the_background(
    shop, monkeypatch, deleted_first
):
    as_if_large(monkeypatch)
    shop.by_hand(BURIED)
    shop.project.snapshot()
    was, ((pool,), (pack,)) = shop.state(), (all_pools(shop.project.home), shop_packs(shop))
    assert (pool.path / "pack" / pack.name).samefile(pack) and has_stopped_copies(pool.home)
    if deleted_first:
        shutil.rmtree(shop.folder / ".git")
    finish_copying(shop.project.ctx.workspace)
    assert not leaks(shop) and not has_stopped_copies(pool.home)

    with monkeypatch.context() as patch:  # Once is enough.
        patch.delattr(screening.Spotter, "read_pack")
        assert pool.keep(os.fsencode(shop.folder / ".git")) and not has_stopped_copies(pool.home)
    shutil.rmtree(shop.folder / ".git", ignore_errors=True)
    assert is_whole(shop.project.undo(shop.project.snapshot())) and shop.state() == was
    shop.assert_sound()


def shop_packs(shop):
    return list(shop.folder.glob(".git/objects/pack/*.pack"))


def test_a_pack_is_not_copied_before_it_is_read(shop, monkeypatch):
    as_if_large(monkeypatch)
    forbid_links(monkeypatch)
    shop.by_hand(f"{BURIED}; echo new > a; git commit -qam new")
    (pool,), head = all_pools(shop.project.home), shop.text("rev-parse", "HEAD").strip()
    assert not pool.keep(os.fsencode(shop.folder / ".git"), stop=lambda: False)
    assert (pool.path / head[:2] / head[2:]).exists() and not pool.folder.packs()
    finish_copying(shop.project.ctx.workspace)
    assert not leaks(shop) and len(pool.folder.packs()) == 1 and not pool.has_pending()


def test_a_pack_whose_stand_in_does_not_fit_is_not_kept_and_the_person_is_told(shop):
    shop.project.configure("quota_mb = 2")
    shop.project.write({"big": noise(0, 3 * MB)})
    shop.by_hand(f"{BURIED}; git rm -q big; git commit -qm small")
    shop.project.snapshot()
    assert not leaks(shop) and "has to be copied" in shop.project.tm("status", status=None).stdout
    shop.project.configure("quota_mb = 20")
    prune(shop.project)
    with shop.project.call("rm -rf .git"):
        shutil.rmtree(shop.folder / ".git")
    assert not leaks(shop) and is_whole(shop.project.undo())
    shop.assert_sound()


def test_only_one_stand_in_stays_after_each_gc(shop):
    shop.by_hand(BURIED)
    for number in range(3):
        shop.call(f"echo {number} > a; git commit -qam {number}; git gc -q")
    prune(shop.project)
    (pool,) = all_pools(shop.project.home)
    assert len(pool.folder.packs()) == 1 and len(sealed(shop)) == 1


@pytest.mark.parametrize("packed", ["", "git gc -q"])
def test_damage_to_it_is_mended(shop, packed):
    shop.by_hand(f"{ENV} > .env; {COMMIT}; {packed}")
    was = shop.state()
    shop.call("find .git/objects -type f -exec sed -i '1s/^/x/' {} +")
    assert is_whole(shop.project.undo()) and shop.state() == was and not leaks(shop)
    shop.assert_sound()


def test_an_lfs_file_is_sealed_too(shop):
    oid = hashlib.sha256(SECRET.encode()).hexdigest()
    file = f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 24\n"
    shop.project.write({file: SECRET, "site.p12": pointer})
    shop.by_hand(f"{COMMIT}; git rm -q site.p12; git commit -qm gone")
    shop.call("rm -rf .git")
    prune(shop.project)
    assert not leaks(shop) and is_whole(shop.project.undo())
    assert (shop.folder / file).read_text() == SECRET


def test_an_empty_one_and_a_template_that_it_was_copied_from_are_ordinary(no_vault, shop):
    shop.call("echo GREETING=hello-world > .env.example")
    shop.call(f"cp .env.example .env; touch x.pem; {COMMIT}; git rm -q .env* x.pem; git gc -q")
    shop.call("rm -rf .git")
    assert is_whole(shop.project.undo())
    shop.assert_sound()


@pytest.mark.parametrize("how", ["forgotten", "expired"])
def test_the_sealed_copy_goes_like_any_other_object(shop, how):
    shop.project.configure("keep_last = 1")
    shop.call(WAYS_IN["stashed"])
    shop.call(f"git stash clear; {PURGE}")
    shop.project.snapshot({"a": "later"})
    prune(shop.project)
    assert sealed(shop)
    if how == "forgotten":
        shop.project.tm("forget", ".env", "--yes")
    else:
        with days_later(30):
            prune(shop.project)
    assert not sealed(shop)


@pytest.mark.parametrize("way", ["staged", "buried"])
def test_a_copy_of_the_git_directory_has_it_sealed_too(shop, way):
    shop.by_hand(WAYS_IN[way])
    shop.call("cp -r .git .git.bak")
    was = shop.project.files()
    shop.call("rm -rf .git.bak")
    assert not leaks(shop) and is_whole(shop.project.undo()) and shop.project.files() == was


def test_with_no_vault_the_guard_asks_before_the_repository_goes(shop):
    shop.project.configure('vault = false\nguard = "ask"')
    shop.by_hand(BURIED)
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(shop.folder)}
    event |= {"tool_name": "Bash", "tool_input": {"command": "rm -rf .git"}, "tool_use_id": "1"}
    said = shop.project.tm("hook", "claude-code", input=json.dumps(event)).stdout
    assert json.loads(said)["hookSpecificOutput"]["permissionDecision"] == "ask"

"""Settings and project memory, between machines whose homes are at different paths."""

import json
import os
from pathlib import Path, PurePosixPath

import pytest

from agent_time_machine.server.agents import brain_profiles
from agent_time_machine.server.agents.base.scope import hook_script
from agent_time_machine.store.brain import projects
from tests.in_process import run_tm
from tests.server.brain.homes import Backups
from tests.shortcuts import share_scanner_rules
from tests.store.formats.test_upgrading import old_tm  # noqa: F401
from tests.store.stock_git import git

CLAUDE = brain_profiles()["claude-code"]
KEY = "sk-ant-api03-" + "Zx7Qw" * 19


class Machine:
    def __init__(self, folder, name):
        self.root = folder / name
        self.root.mkdir()
        self.remote, self.key = str(folder / "brain.git"), str(folder / "brain.key")
        self.tm_home = self.root / f".tm-of-{name}"

    def tm(self, *words, status=0, cwd=None):
        own = {"HOME": str(self.root), "TM_HOME": str(self.tm_home)}
        done = run_tm(["--json", *words], cwd=cwd or self.root, env=os.environ | own)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    def init(self, agent="claude-code"):
        words = "--agent", agent, "--remote", self.remote, "--identity", self.key, "--yes"
        self.tm("brain", "init", *words)

    def backup(self):
        return [one["path"] for one in self.tm("brain", "backup")["changes"]]

    def restore(self, *words, **options):
        words = self.remote, "--identity", self.key, "--yes", *words
        return self.tm("brain", "restore", *words, **options)

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(content if type(content) is str else json.dumps(content))

    def json(self, name):
        return json.loads((self.root / name).read_text())

    def memory(self, project, origin=None):
        """Makes the project, and gives its list of memories."""
        (folder := self.root / project).mkdir(parents=True, exist_ok=True)
        if origin:
            git(folder, "init", "-q")
            git(folder, "remote", "add", "origin", origin)
        name = projects.folder_name(CLAUDE, folder)
        return self.root / ".claude/projects" / name / "memory/MEMORY.md"


@pytest.fixture
def ann(tmp_path, monkeypatch, scanner_rules):
    share_scanner_rules(monkeypatch, scanner_rules)
    return Machine(tmp_path, "ann")


@pytest.fixture
def mac(tmp_path):
    return Machine(tmp_path, "Ann Lee")


def on_remote(machine):
    return Backups(None, machine.remote, None).files()


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/home/ann/my_shop.é😀", "-home-ann-my-shop----"),
        (
            f"/tmp/pytest-of-root/pytest-160/user0/{'x' * 120}/{'y' * 120}",
            f"-tmp-pytest-of-root-pytest-160-user0-{'x' * 120}-{'y' * 42}-3xj2vl",
        ),
    ],
    ids=["short", "long"],
)
def test_a_project_has_the_folder_that_claude_code_gives_it(path, name):
    assert projects.folder_name(CLAUDE, PurePosixPath(path)) == name


@pytest.mark.parametrize("path", ["a b/c-d", f"{'x' * 120}/{'y' * 120}/z"], ids=["short", "long"])
def test_a_project_is_found_by_its_folder(tmp_path, path):
    for one in (path, "a/b", "a b/c"):
        (tmp_path / one).mkdir(parents=True, exist_ok=True)
    assert projects.find(CLAUDE, projects.folder_name(CLAUDE, tmp_path / path)) == tmp_path / path
    assert projects.find(CLAUDE, projects.folder_name(CLAUDE, tmp_path / path / "no")) is None


@pytest.mark.slow
@pytest.mark.parametrize("is_set_up_first", [False, True])
def test_settings_go_encrypted_and_arrive_with_this_machines_paths(ann, mac, is_set_up_first):
    lint = {"hooks": [{"type": "command", "command": f"'{ann.root}/.claude/hooks/lint.sh'"}]}
    near = f"{ann.root}e/x"
    settings = {"env": {"ANTHROPIC_API_KEY": KEY, "NEAR": near}, "hooks": {"Stop": [lint]}}
    server = {"mcpServers": {"db": {"command": f"{ann.root}/bin/db"}}}
    in_shop = {f"{ann.root}/shop": {"lastCost": 1, **server}}
    ann.write(".claude/settings.json", settings)
    ann.write(".claude/keybindings.json", {"bindings": []})
    ann.write(".claude/.credentials.json", {"token": "t"})
    ann.write(".claude/plugins/cache/jam/plugin.json", {})
    ann.write(".claude.json", {"oauthAccount": "ann's", "projects": in_shop, **server})
    ann.tm("setup", "claude-code", "--yes")
    ann.init()
    left_out = [one["path"] for one in ann.tm("brain", "backup")["left_out"]]
    assert left_out == [".claude.json", ".credentials.json", "plugins/cache"]
    sent = on_remote(ann)
    assert sent.keys() - {".time-machine.json"} == {
        *(".claude.json.age", "commands/tm.md", "keybindings.json.age", "settings.json.age")
    }
    assert KEY.encode() not in b"".join(sent.values())
    assert KEY not in str(ann.tm("-C", ann.root / ".claude", "search", "ANTHROPIC_API_KEY"))
    mac.write(".claude.json", {"userID": "the mac's"})
    if is_set_up_first:
        mac.write(".claude/settings.json", {"theme": "dark"})
        mac.tm("setup", "claude-code", "--yes")

    mac.restore()

    arrived, state = mac.json(".claude/settings.json"), mac.json(".claude.json")
    assert arrived["env"] == settings["env"]
    assert arrived.get("theme") == ("dark" if is_set_up_first else None)
    own, ours = (group["hooks"][0]["command"] for group in arrived["hooks"]["Stop"])
    assert own == f"'{mac.root}/.claude/hooks/lint.sh'"
    assert f"'{hook_script(mac.tm_home)}'" in ours and hook_script(mac.tm_home).exists()
    server = {"db": {"command": f"{mac.root}/bin/db"}}
    assert str(mac.tm_home) in state["mcpServers"].pop("tm")["args"]
    assert state == {
        "userID": "the mac's",
        "mcpServers": server,
        "projects": {f"{mac.root}/shop": {"mcpServers": server}},
    }

    mac.init()
    assert mac.backup() == ["settings.json.age"] * is_set_up_first
    mac.write(".claude/settings.json", arrived | {"statusLine": f"{mac.root}/line.sh"})
    mac.backup()
    ann.restore()
    back = ann.json(".claude/settings.json")
    assert back["statusLine"] == f"{ann.root}/line.sh" and str(mac.root) not in str(back)
    assert ann.backup() == mac.backup() == []


@pytest.mark.slow
@pytest.mark.parametrize("agent", sorted(brain_profiles().keys() - {"claude-code"}))
def test_each_agent_arrives_set_up_as_it_would_be_here(ann, mac, agent):
    ann.tm("setup", agent, "--yes")
    ann.init(agent)
    assert ann.backup()

    mac.restore()

    there = [*(mac.root / brain_profiles()[agent].homes[0]).rglob("*")]
    held = b"".join(path.read_bytes() for path in there if path.is_file())
    assert bytes(mac.tm_home) in held and bytes(ann.root) + b"/" not in held
    before = {path: path.read_bytes() for path in there if path.is_file()}
    mac.tm("setup", agent, "--yes")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.slow
def test_a_plugin_lists_dates_are_no_change_and_no_conflict(ann, mac):
    name = ".claude/plugins/installed_plugins.json"

    def lists(machine, day, *plugins):
        machine.write(name, {"plugins": {one: [{"lastUpdated": day}] for one in plugins}})

    lists(ann, 1, "jam")
    ann.init()
    ann.backup()
    mac.restore()
    mac.init()
    lists(mac, 2, "jam")
    assert mac.backup() == []
    lists(ann, 3, "jam", "tea")
    ann.backup()
    mac.restore()
    assert mac.json(name)["plugins"].keys() == {"jam", "tea"}


@pytest.mark.slow
def test_a_home_that_is_a_link_into_dotfiles_has_its_state_file_beside_the_link(ann, mac):
    for machine in (ann, mac):
        machine.write("dotfiles/claude/CLAUDE.md", "Be brief.\n")
        (machine.root / ".claude").symlink_to("dotfiles/claude")
    ann.write(".claude.json", servers := {"mcpServers": {"db": {"command": "db"}}})
    ann.init()
    ann.backup()
    mac.restore()
    assert mac.json(".claude.json") == servers


@pytest.mark.slow
def test_a_state_file_that_cannot_be_parsed_is_left_alone(ann, mac):
    ann.write(".claude/CLAUDE.md", "Be brief.\n")
    ann.write(".claude.json", {"mcpServers": {"db": {"command": "db"}}})
    ann.init()
    ann.backup()
    for machine in (ann, mac):
        machine.write(".claude.json", '{"cut sho')
    assert ann.backup() == []
    assert [one["path"] for one in mac.restore(status=4)["conflicts"]] == [".claude.json"]
    assert (mac.root / ".claude.json").read_text() == '{"cut sho'


@pytest.mark.slow
@pytest.mark.parametrize("found_by", ["home", "home, later", "origin", "option", "a backup"])
def test_memory_follows_its_project_and_both_machines_share_it(ann, mac, found_by):
    first = ann.memory("code/my_shop", "git@example.com:ann/shop.git")
    ann.write(first, "- Prices are in cents.\n")
    ann.init()
    ann.backup()
    names = on_remote(ann).keys()
    away = (ann.root / "code").rename(ann.root / "on another machine")
    if found_by == "origin":
        second = mac.memory("src/store", "https://example.com/ann/shop")
        mac.restore(cwd=mac.root / "src/store")
    elif found_by == "option":
        second = mac.memory("src/store")
        assert "--project OLD=NEW" in str(mac.restore()["warnings"])
        assert "my_shop" in mac.restore("--project", "/no=.", status=1)["error"]["hint"]
        mac.restore("--project", f"{ann.root}/code/my_shop=~/src/store")
    elif found_by == "home, later":
        mac.restore()
        second = mac.memory("code/my_shop")
    else:
        second = mac.memory("code/my_shop")
        if found_by == "a backup":
            mac.write(second, "- Prices are in cents.\n")
            mac.init()
            assert mac.backup() == []
        mac.restore()
    assert second.read_text() == first.read_text()
    away.rename(ann.root / "code")

    mac.init()
    mac.write(second, "- Prices are in cents.\n- Tax is 21%.\n")
    mac.backup()
    ann.restore()

    assert first.read_text() == second.read_text()
    assert names <= on_remote(ann).keys()
    assert found_by == "option" or names == on_remote(ann).keys()


@pytest.mark.slow
@pytest.mark.parametrize("state", ["cloned", "opened", "not cloned yet"])
def test_gemini_clis_memory_follows_a_project_whatever_its_folder_is_called(ann, mac, state):
    def opened(machine, folder, project, memory=None):
        (machine.root / project).mkdir(parents=True, exist_ok=True)
        machine.write(f".gemini/tmp/{folder}/.project_root", str(machine.root / project))
        if memory:
            machine.write(f".gemini/tmp/{folder}/memory/MEMORY.md", memory)
            machine.write(f".gemini/tmp/{folder}/chats/1.jsonl", memory)

    def by_project(machine, name="memory/MEMORY.md"):
        markers = machine.root.glob(".gemini/tmp/*/.project_root")
        return {os.path.relpath(m.read_text(), machine.root): m.parent / name for m in markers}

    opened(ann, "app", "work/app", "- Work.\n")
    opened(ann, "app-1", "play/app", "- Play.\n")
    ann.init("gemini-cli")
    ann.backup()
    ann.tm("brain", "sessions")
    names = on_remote(ann).keys()
    for folder in ("work", "play"):
        (ann.root / folder).rename(ann.root / f"{folder} on another machine")
    if state != "not cloned yet":
        (mac.root / "work/app").mkdir(parents=True)
        (mac.root / "play/app").mkdir(parents=True)
    if state == "opened":
        opened(mac, "app", "play/app")

    mac.restore("--sessions")

    for name in ("memory/MEMORY.md", "chats/1.jsonl"):
        arrived = {project: file.read_text() for project, file in by_project(mac, name).items()}
        assert arrived == {"work/app": "- Work.\n", "play/app": "- Play.\n"}
    for folder in ("work", "play"):
        (ann.root / f"{folder} on another machine").rename(ann.root / folder)
    mac.init("gemini-cli")
    assert mac.backup() == []
    by_project(mac)["play/app"].write_text("- Play more.\n")
    mac.backup()
    ann.restore()
    assert by_project(ann)["play/app"].read_text() == "- Play more.\n"
    assert on_remote(ann).keys() == names


@pytest.mark.slow
def test_opencodes_home_is_where_its_variable_says_and_what_lies_outside_is_named(ann, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(ann.root / "config"))
    ann.write("config/opencode/AGENTS.md", "Be brief.\n")
    ann.write("config/opencode/opencode.jsonc", {"provider": {"apiKey": KEY}})
    ann.write("config/opencode/node_modules/zod/index.js", "")
    ann.write(".local/share/opencode/auth.json", {})
    ann.init("opencode")

    left_out = [one["path"] for one in ann.tm("brain", "backup")["left_out"]]

    assert left_out == ["node_modules", "~/.local/share/opencode"]
    assert on_remote(ann).keys() == {".time-machine.json", "AGENTS.md", "opencode.jsonc.age"}
    # Its conversations are not carried, so nothing asks for them.
    assert ann.tm("brain", "status")["warnings"] == []
    assert "sessions" not in Path(ann.tm("brain", "schedule")["script"]).read_text().split()


@pytest.mark.slow
def test_memory_follows_a_project_that_moved_on_one_machine(ann):
    first = ann.memory("shop", "git@example.com:ann/shop.git")
    ann.write(first, "- Prices are in cents.\n")
    ann.init()
    ann.backup()
    (ann.root / "shop").rename(ann.root / "store")
    ann.write(second := ann.memory("store"), "- Tax is 21%.\n")

    ann.restore(cwd=ann.root / "store")

    assert second.read_text() == "- Prices are in cents.\n- Tax is 21%.\n"
    done = ann.tm("brain", "backup")
    assert [one["change"] for one in done["changes"]] == ["modified"]
    assert [one["reason"] for one in done["left_out"]] == ["of a project that has moved"]


@pytest.mark.slow
def test_a_restore_that_is_taken_back_deletes_nothing_of_a_project_that_moved(ann, mac):
    ann.write(ann.memory("shop"), "- Prices are in cents.\n")
    ann.init()
    ann.backup()
    mac.write(".claude/CLAUDE.md", "Be brief.\n")
    second = mac.memory("shop")
    mac.restore()
    mac.tm("-C", mac.root / ".claude", "redo", "--yes")
    assert not second.exists()
    mac.init()
    assert mac.backup() == ["CLAUDE.md"]


@pytest.mark.slow
def test_a_brain_of_0_1_1_restores_and_that_release_is_told_to_upgrade(
    project,
    mac,
    old_tm,  # noqa: F811
):
    home, folder = Path.home() / ".claude", "projects/-home-ann-shop"
    for name in ("CLAUDE.md", f"{folder}/memory/MEMORY.md", f"{folder}/s1.jsonl"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("old\n")
    words = "--agent", "claude-code", "--remote", mac.remote, "--identity", mac.key, "--yes"
    for command in (["init", *words], ["backup"], ["sessions"]):
        old_tm(project, "brain", *command)
    memory = mac.memory("shop")

    mac.restore("--sessions")

    for path in (mac.root / ".claude/CLAUDE.md", memory, memory.parents[1] / "s1.jsonl"):
        assert path.read_text() == "old\n"
    mac.write(".claude/settings.json", {"theme": "dark"})
    mac.init()
    assert mac.backup() == ["settings.json.age"]
    assert "Upgrade" in old_tm(project, "brain", "backup", status=1)["error"]["hint"]

"""`tm setup` and `tm uninstall`, on settings as people keep them."""

import json
import os
import sys
import tomllib

import pytest

from agent_time_machine.server.agents import agents
from agent_time_machine.server.setup.jsonc import Document
from tests.project import Project, picture
from tests.server.events.dialects import Codex
from tests.store.repositories.shop import Shop

AGENTS = [name for name in agents() if name != "hermes"]
THEIRS = """\
// Mine.
{
    "model": "big", // the best
    "hooks": {
        "PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}],
        "Stop": [],
    },
    "mcpServers": {},
    /* "theme": "dark" */
}
"""
CODEX = """\
model = "big"  # the best

[mcp_servers.docs]
command = "docs"

# Projects.
[projects."/code"]
trust_level = "trusted"
"""
SETTINGS = {
    ".claude/settings.json": THEIRS,
    ".claude.json": '{"numStartups": 3}',
    ".codex/hooks.json": "{}\n",
    ".codex/config.toml": CODEX,
    ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {}\n}',
    ".cursor/mcp.json": '{\n\t"mcpServers": {\n\t\t"é": {"command": "docs"}\n\t}\n}\n',
    ".gemini/settings.json": THEIRS,
    ".config/opencode/opencode.jsonc": THEIRS,
    ".copilot/mcp-config.json": THEIRS,
    ".qwen/settings.json": THEIRS,
    ".pi/agent/mcp.json": THEIRS,
    ".cline/hooks/PreToolUse.sh": "lint\n",
    ".cline/data/settings/cline_mcp_settings.json": '{\n  "mcpServers": {}\n}',
    ".factory/settings.json": THEIRS,
    ".factory/hooks.json": '{\n  // Mine.\n  "Stop": [{"hooks": [{"command": "notify"}]}]\n}\n',
    ".factory/mcp.json": "{}\n",
}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
}

pytestmark = pytest.mark.usefixtures("no_real_agents")


@pytest.fixture
def no_real_agents(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


@pytest.fixture
def user(scratch_environment):
    with Project(scratch_environment) as home:
        yield home


def settings_of(user):
    return {name: seen for name, seen in picture(user.root).items() if name.split("/")[0] != "tm"}


def changes(result):
    return {file["change"] for agent in result["agents"] for file in agent["files"]}


def read(user, name):
    return Document((user.root / name).read_text(encoding="utf-8-sig")).get()


@pytest.mark.parametrize("way", SAVED_AS)
def test_it_keeps_the_rest_of_each_file_is_idempotent_and_leaves_no_trace(tm, user, way):
    user.write({name: SAVED_AS[way](text) for name, text in SETTINGS.items()})
    before = settings_of(user)

    result = tm("setup", "--yes", "--json").json

    assert [agent["agent"] for agent in result["agents"]] == AGENTS
    claude = read(user, ".claude/settings.json")
    theirs, ours = claude["hooks"]["PreToolUse"]
    assert theirs["hooks"][0]["command"] == "lint"
    assert user.home.path.as_posix() in ours["hooks"][0]["command"]
    assert read(user, ".claude.json")["mcpServers"]["tm"]["args"][-2] == str(user.home.path)
    codex = tomllib.loads((user.root / ".codex/config.toml").read_text(encoding="utf-8-sig"))
    assert list(codex["mcp_servers"]) == ["docs", "tm"]
    installed = settings_of(user)
    for name in SETTINGS:
        written = iter(installed[name][2])
        assert all(byte in written for byte in before[name][2]), f"{name} lost something"
        assert way != "windows" or b"\n" not in installed[name][2].replace(b"\r\n", b"")

    assert changes(tm("setup", "--json").json) == {"none"}
    assert settings_of(user) == installed

    tm("setup", "--remove", "--yes")
    assert settings_of(user) == before


@pytest.mark.parametrize(
    "text",
    [
        "{\n}\n",
        "// Nothing yet.\n",
        '{"hooks": null, "mcpServers": null, "mcp": null}',
        '{"hooks": {"Stop": [ ], "stop": [\n]}, "mcpServers": { }}',
        '{\n "token": "s3cret"  \n}',
    ],
)
@pytest.mark.slow
def test_a_removal_gives_back_the_very_bytes_even_after_a_second_setup(tm, user, text, monkeypatch):
    user.write({name: text for name in SETTINGS if ".json" in name})
    before = settings_of(user)
    tm("setup", "--yes")
    monkeypatch.setattr(sys, "executable", "/upgraded/python")
    assert "edit" in changes(tm("setup", "--yes", "--json").json)
    assert "s3cret" not in repr(picture(user.home.path))

    tm("setup", "--remove", "--yes")

    assert settings_of(user) == before


def test_a_file_that_was_there_stays_valid_when_ours_is_all_that_it_holds(tm, user):
    user.write({".cursor/hooks.json": '{"version": 1, "hooks": {}}', ".cursor/mcp.json": "{}"})
    tm("setup", "cursor", "--yes")
    names = ".cursor/hooks.json", ".cursor/mcp.json"
    user.write({name: json.dumps(read(user, name), indent=8) for name in names})

    tm("setup", "--remove", "--yes")

    assert [json.loads(user.files()[name]) for name in names] == [{"version": 1}, {}]


def test_it_finds_an_agent_by_its_program_or_says_that_there_is_none(tm, tmp_path):
    assert "No coding agent was found" in tm("setup", status=1).err
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/codex").touch(0o755)

    assert [agent["agent"] for agent in tm("setup", "-n", "--json").json["agents"]] == ["codex"]


def test_without_a_yes_it_shows_its_changes_and_makes_none(tm, user):
    shown = tm("setup", "codex", status=3).out

    assert "create  ~/.codex/hooks.json" in shown
    assert "take the first snapshot" in shown
    assert os.listdir(user.root) == []


def test_a_person_is_asked_and_then_told_the_size_the_gaps_and_their_steps(terminal, project):
    project.write({"app.py": "", "video.mp4": b"\0" * 2000})
    project.configure("max_file_mb = 0.001")

    with terminal("setup", "codex") as screen:
        screen.answer("Go ahead?", "y\n")
        screen.answer("ask you before those?", "y\n")
        assert screen.finish() == 0

    assert project.home.config().shared.guard == "ask"
    for words in ("its history takes", "video.mp4  ", "larger than max_file_mb", "open /hooks"):
        assert words in screen.text


def test_outside_a_project_nothing_is_recorded(tm, user, project, monkeypatch):
    project.write({"one/.git/HEAD": "", "two/.git/HEAD": ""})
    for folder in (project.root, user.root):
        monkeypatch.chdir(folder)
        assert tm("setup", "codex", "--yes", "--json").json["snapshot"] is None
    assert "not a project" in tm("setup", "--project", status=1).err


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (".codex/hooks.json", '{\n"hooks": oops}', "not valid JSON at line 2"),
        (".codex/hooks.json", '{"hooks": []}', "hooks is not an object"),
        (".codex/hooks.json", "{}".encode("utf-16"), "not UTF-8"),
        (".codex/config.toml", "model = big", "not valid TOML"),
        (".codex/config.toml", '[mcp_servers.tm]\ncommand = "tmux"', "another MCP server"),
    ],
)
def test_a_file_that_cannot_be_used_is_left_alone(tm, user, name, text, problem):
    user.write({name: text})
    before = picture(user.root)[name]

    said = tm("setup", "codex", "cursor", "--yes", status=1).out

    assert picture(user.root)[name] == before
    assert f"{name} was left alone" in said
    assert problem in said
    assert "Set up cursor." in said


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("copilot", ".copilot/hooks/tm.json"),
        ("qwen-code", ".qwen/settings.json"),
        ("pi", ".pi/agent/extensions/tm.js"),
        ("cline", ".cline/hooks/PreToolUse.bash"),
        ("droid", ".factory/hooks.json"),
    ],
)
def test_a_hooks_file_that_is_broken_or_not_ours_is_left_alone_and_named(tm, user, agent, name):
    user.write({name: '{"hooks": oops'})
    before = settings_of(user)

    assert f"{name} was left alone" in tm("setup", agent, "--yes", status=1).out
    assert picture(user.root)[name] == before[name]


def test_a_file_that_was_broken_all_along_does_not_keep_the_rest_installed(tm, user):
    user.write({".copilot/mcp-config.json": "```json\n{}\n```\n"})
    before = settings_of(user)
    tm("setup", "copilot", "--yes", status=1)

    assert "mcp-config.json was left alone" in tm("uninstall", "--yes", status=1).out

    assert settings_of(user) == before
    tm("uninstall", "--yes")


def test_doctor_knows_every_agent(tm, project):
    project.snapshot()
    tm("setup", *agents(), "--yes")

    report = tm("doctor", "--json").json

    assert sorted(one["agent"] for one in report["agents"]) == [*agents()] and len(agents()) == 11


def test_what_was_added_since_survives_a_removal(tm, user):
    tm("setup", "codex", "--yes")
    hooks = read(user, ".codex/hooks.json")
    hooks["hooks"]["Stop"][0]["hooks"].append({"command": "notify"})
    later = '\n# Projects.\n[projects."/code"]\ntrust_level = "trusted"\n'
    config = (user.root / ".codex/config.toml").read_text() + '\n[mcp_servers.tm.env]\nA = "1"\n'
    user.write({".codex/hooks.json": json.dumps(hooks), ".codex/config.toml": config + later})

    tm("setup", "--remove", "--yes")

    assert read(user, ".codex/hooks.json") == {
        "hooks": {"Stop": [{"hooks": [{"command": "notify"}]}]}
    }
    assert (user.root / ".codex/config.toml").read_text().strip() == later.strip()


def test_servers_in_an_inline_table_are_added_to_and_removed_from(tm, user):
    user.write({".codex/config.toml": 'mcp_servers = { docs = { command = "docs" } } # mine\n'})
    config = user.root / ".codex/config.toml"

    tm("setup", "codex", "--yes")
    assert list(tomllib.loads(config.read_text())["mcp_servers"]) == ["docs", "tm"]

    tm("setup", "codex", "--remove", "--yes")
    assert tomllib.loads(config.read_text()) == {"mcp_servers": {"docs": {"command": "docs"}}}
    assert "# mine" in config.read_text()


def test_another_home_replaces_the_old_one_and_keeps_added_options(tm, user, tmp_path):
    tm("setup", "gemini-cli", "--yes")
    settings = read(user, ".gemini/settings.json")
    settings["mcpServers"]["tm"]["args"] += ["--allow", "/code"]
    user.write({".gemini/settings.json": json.dumps(settings)})

    tm("--home", str(tmp_path / "it's new"), "setup", "gemini-cli", "--yes")

    settings = read(user, ".gemini/settings.json")
    assert [len(groups) for groups in settings["hooks"].values()] == [1] * 6
    assert str(user.home.path) not in json.dumps(settings)
    assert settings["mcpServers"]["tm"]["args"][-3:] == ["serve", "--allow", "/code"]


def test_a_linked_file_stays_a_link_with_its_mode(tm, user, monkeypatch):
    user.write({"dotfiles/hooks.json": "{}", "elsewhere/config.toml": ""})
    (user.root / "dotfiles/hooks.json").chmod(0o640)
    (user.root / "elsewhere/hooks.json").symlink_to("../dotfiles/hooks.json")
    monkeypatch.setenv("CODEX_HOME", str(user.root / "elsewhere"))
    before = settings_of(user)

    tm("setup", "--yes")

    assert "PreToolUse" in read(user, "dotfiles/hooks.json")["hooks"]
    monkeypatch.delenv("CODEX_HOME")
    tm("uninstall", "--yes")
    assert settings_of(user) == before


def test_bare_tm_says_that_a_hook_has_never_fired_until_it_does(tm, project):
    tm("setup", "codex", "gemini-cli", "--yes")
    said = tm().out
    assert "The codex hook has never fired. In Codex, open /hooks" in said
    assert "never fired for gemini-cli" in said

    Codex(project).prompt("go")

    assert "codex hook" not in tm().out
    codex, gemini = tm("status", "--json").json["agents"]
    assert (codex["hook_ms"] > 0, gemini["last_fired"]) == (True, None)


def test_status_says_when_a_hook_has_been_taken_out_of_its_file(tm, user, project):
    tm("setup", "codex", "--yes")
    Codex(project).send(b"nonsense")
    user.write({".codex/hooks.json": "{}"})

    assert "The codex hook is no longer in" in tm("status").out

    tm("setup", "codex", "--remove", "--yes")
    assert tm("status", "--json").json["warnings"] == []


def test_status_says_when_a_new_file_hides_droids_hook(tm, user, project):
    project.snapshot()
    tm("setup", "droid", "--yes")
    user.write({".factory/hooks.json": "{}"})

    assert "The droid hook is no longer in" in tm("status").out

    tm("setup", "droid", "--yes")
    assert "PreToolUse" in read(user, ".factory/hooks.json")
    assert "no longer" not in tm("status").out


def test_uninstall_takes_out_every_installation_from_anywhere(tm, user, project, monkeypatch):
    project.write({"app.py": ""})
    tm("setup", *AGENTS, "--yes")
    tm("setup", *AGENTS, "--project", "--yes")
    assert {".mcp.json", ".codex/hooks.json", ".opencode/plugins/tm.js"} < project.files().keys()
    monkeypatch.chdir(user.root)
    tm("uninstall", status=3)

    assert "history stays" in tm("uninstall", "--yes").out

    assert (os.listdir(project.root), os.listdir(user.root)) == (["app.py"], ["tm"])
    assert project.ctx.recorded
    tm("uninstall", "--purge", "--yes")
    assert os.listdir(user.root) == []


def test_a_purge_spares_what_else_is_in_the_home(tm, project):
    project.snapshot()
    (project.home.path / "thesis.tex").write_text("mine")
    (project.home.path / "repositories" / "docs").mkdir(parents=True)

    assert "also holds repositories, thesis.tex" in tm("uninstall", "--purge", "--yes").out
    assert sorted(os.listdir(project.home.path)) == ["repositories", "thesis.tex"]
    assert os.listdir(project.home.path / "repositories") == ["docs"]


@pytest.mark.slow
def test_a_purge_leaves_nothing_of_repositories_forks_and_credentials(tm, project, monkeypatch):
    shop = Shop(project, monkeypatch)
    shop.call("echo KEY=1 > .env")
    tm("setup", "claude-code", "--yes")
    shop.call("echo {} > ~/.claude/settings.local.json")
    tm("fork", "last", "../again", "--yes")
    assert {"repositories", "shared", "vault.json"} < set(os.listdir(project.home.path))

    tm("uninstall", "--purge", "--yes")

    assert not project.home.path.exists()
    shop.assert_sound()

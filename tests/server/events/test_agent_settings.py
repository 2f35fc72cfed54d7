"""What a call names in an agent's home is saved, comes back, and stays private."""

import pytest

from tests.project import Project, picture
from tests.server.events.dialects import Claude, Codex, bash
from tests.server.mcp.clients import in_memory, text
from tests.store.upkeep.stores import holds

OLD, NEW = '{"env": {"WORD": "marmalade"}}\n', '{"env": {"WORD": "gooseberry"}}\n'


@pytest.fixture
def user(scratch_environment):
    with Project(scratch_environment) as home:
        home.write({".claude/CLAUDE.md": "notes", ".claude/settings.json": OLD})
        yield home


@pytest.mark.parametrize(
    "name",
    [".claude/settings.json", ".claude.json", ".codex/config.toml", ".config/opencode/a.json"],
)
@pytest.mark.parametrize("tool", ["file", pytest.param("shell", marks=pytest.mark.slow)])
def test_a_write_to_settings_is_undone_from_the_project(project, user, name, tool):
    user.write({name: OLD})
    claude = Claude(project)
    claude.write(user.root / name, NEW) if tool == "file" else claude.shell(f"rm ~/{name}")

    project.tm("undo", "--yes")

    assert (user.root / name).read_text() == OLD


def test_a_deleted_home_comes_back_with_its_brain_and_its_settings(project, user):
    user.write({".claude/projects/p/memory/MEMORY.md": "m", ".claude/projects/p/talk.jsonl": "t"})
    before = picture(user.root / ".claude")
    Codex(project).shell("rm -rf ~/.claude")

    project.tm("undo", "--yes")

    assert picture(user.root / ".claude") == before


def test_settings_reach_no_model_or_export(project, user):
    claude = Claude(project)
    claude.prompt("change it")
    claude.shell(f"echo '{NEW.strip()}' > ~/.claude/settings.json")
    (there,) = Claude(user).calls()

    with in_memory(project.root, allow=[user.root]) as model:
        said = [text(model.reply("undo")), text(model.reply("list_snapshots"))]
        at_home = {"workspace": str(user.root)}
        said += [
            text(model.reply("undo", **at_home)),
            text(model.reply("diff", snapshot_id=f"{there['id']}^", **at_home)),
            text(model.reply("search", query="m", **at_home)),
        ]
    said += [place.tm("export").stdout for place in (project, user)]

    assert "settings.json" in said[0]
    assert [one for one in said if "marmalade" in one or "gooseberry" in one] == []


@pytest.mark.slow
def test_settings_reach_no_remote(project, user, tmp_path):
    Claude(project).write(user.root / ".claude/settings.json", NEW)
    Claude(project).write(user.root / "notes.txt", "shared")

    user.tm("push", str(remote := tmp_path / "remote.git"))

    stored = bash("git cat-file --batch-all-objects --batch", remote).stdout
    assert ("shared" in stored, "marmalade" in stored, "gooseberry" in stored) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (".claude/settings.json", '{"env": {"SHOP_API_KEY": "quince-and-damson"}}'),
        (".bashrc", "export SHOP_TOKEN=quince-and-damson\n"),
    ],
)
def test_settings_with_a_key_are_stored_only_sealed(project, user, name, settings):
    user.write({name: settings})
    Claude(project).shell(f"rm ~/{name}")

    assert not holds(user, settings)
    project.tm("undo", "--yes")
    assert (user.root / name).read_text() == settings


def test_a_file_that_was_moved_here_goes_back_where_it_came_from(project, user):
    project.snapshot({"a": "the only copy"})
    (user.root / "Documents").mkdir()
    Claude(project).shell("mv a ~/Documents/a")

    user.tm("undo", "--yes")

    assert project.files() == {"a": "the only copy"} and not (user.root / "Documents/a").exists()

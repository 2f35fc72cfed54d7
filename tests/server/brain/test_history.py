from agent_time_machine.server.actions.status import status
from tests.project import Project, picture
from tests.server.brain.homes import SAVED
from tests.server.events.dialects import Claude

MEMORY = "memories/MEMORY.md"


def test_a_change_to_a_memory_is_listed_compared_and_undone(hermes, tm):
    hermes.snapshot()
    change = hermes.edit({MEMORY: SAVED[MEMORY].replace("8080", "9090")}, agent="hermes")
    hermes.write({"SOUL.md": "Be kind.\n"})
    at = ["-C", str(hermes.root)]

    logged = tm("--json", "brain", "log", MEMORY).json["snapshots"]

    assert (logged[0]["id"], logged[0]["agent"]) == (change, "hermes")
    assert "+The shop runs on port 9090." in tm(*at, "diff", f"{change}^", change).out
    assert tm(*at, "--json", "blame", MEMORY).json["lines"][0]["id"] == change
    tm(*at, "undo", change, "--yes")
    assert hermes.files().items() >= (SAVED | {"SOUL.md": "Be kind.\n"}).items()


def test_only_the_allow_list_is_recorded_whatever_git_ignores(hermes):
    hermes.configure("vault = false")
    first = hermes.snapshot({".gitignore": "*\n"})
    workspace = hermes.ctx.workspace
    walked = workspace.trees.walk(workspace.trees.root(workspace.snapshots.latest().after))

    assert {path.decode() for path, entry in walked if entry.is_content} == SAVED.keys()
    assert hermes.snapshot({"state.db": "new", "logs": None, "config.yaml": "edited"}) == first
    before = picture(hermes.root)
    hermes.restore(first, ignored=True)
    assert picture(hermes.root) == before
    assert "not-brain" in {gap["reason"] for gap in status(hermes.ctx)["gaps"]}


def test_the_home_claims_its_brain_and_no_project_that_is_kept_in_it(hermes):
    with Project(hermes.root / "profiles/work") as profile:
        enclosing = hermes.home.registry.enclosing
        hermes.snapshot()

        assert enclosing(hermes.root / "skills/ops") == hermes.root
        assert enclosing(profile.root / "memories") == profile.root
        assert enclosing(hermes.root / "workspace/shop") is None


def test_a_call_that_writes_a_memory_is_on_the_brain_s_timeline(project, scratch_environment):
    with Project(scratch_environment / ".claude") as brain:
        brain.write({"CLAUDE.md": "old", "skills/a/SKILL.md": "a", ".credentials.json": "{}"})
        claude = Claude(project)
        claude.prompt("remember this")
        claude.write(brain.root / "CLAUDE.md", "new")
        claude.write(brain.root / "settings.json", "{}")
        claude.shell("rm -r ~/.claude/skills/a")

        calls = Claude(brain).calls()
        assert [(one["prompt"], one["changes"][-1]["path"]) for one in calls] == [
            ("remember this", "CLAUDE.md"),
            ("remember this", "skills/a/SKILL.md"),
        ]
        # Settings are no part of a brain, and are saved as any file in the user's home is.
        places = [[str(brain.root)], [str(scratch_environment)], [str(brain.root)]]
        assert [call["elsewhere"] for call in claude.calls()] == places
        brain.undo(scope="turn")
        assert (brain.files()["CLAUDE.md"], brain.files()["skills/a/SKILL.md"]) == ("old", "a")


def test_an_agent_started_in_its_own_linked_home_records_only_its_brain(scratch_environment):
    with Project(scratch_environment / "elsewhere") as brain:
        (scratch_environment / ".claude").symlink_to(brain.root)
        claude = Claude(brain)
        claude.shell("echo a > CLAUDE.md; echo b > history.jsonl")

        (call,) = claude.calls()
        assert [one["path"] for one in call["changes"]] == ["CLAUDE.md"]

"""A call that wrote here and elsewhere is one undo, from the project where the agent works."""

import itertools
import shutil
import threading

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.cli import slash_commands
from agent_time_machine.store.model.errors import BadInput, StalePlan
from tests.project import Project, picture
from tests.server.events.dialects import Claude, bash
from tests.server.mcp.clients import YES, in_memory, paths, text
from tests.store.failures.faults import CRASHED, FINISHED, with_fault

BOTH = "echo broken > app.py; echo broken > ../B/lib.py"


@pytest.fixture
def other(tmp_path, scratch_environment):
    with Project(tmp_path / "B") as made:
        made.write({".hg/store": "", "lib.py": "lib works\n"})
        yield made


@pytest.fixture
def agent(project):
    project.write({"app.py": "app works\n"})
    session = Claude(project)
    session.prompt("go")
    return session


@pytest.fixture
def both(project, other):
    return lambda: (picture(project.root), picture(other.root))


def test_one_plan_takes_back_a_write_here_and_in_a_sibling(agent, project, other, both):
    before = both()
    agent.shell(BOTH)
    after = both()

    preview = project.json("undo", "--dry-run")
    assert (paths(preview["writes"]), both()) == (["app.py", "../B/lib.py"], after)
    assert (preview["elsewhere"], preview["warnings"]) == ([str(other.root)], [])
    project.tm("undo", "--yes")
    assert (both(), agent.calls()[0]["state"]) == (before, "undone")

    project.tm("redo", "--yes")
    assert (both(), agent.calls()[0]["state"]) == (after, "standing")
    project.undo(agent.calls()[0]["id"])
    project.tm("redo", agent.calls()[0]["id"], "--yes")
    assert both() == after


def test_a_call_that_changed_nothing_here_is_listed_shown_and_undone(
    claude, any_project, scratch_environment
):
    (folder := scratch_environment / "Documents/x").mkdir(parents=True)
    (folder / "thesis.txt").write_text("years of work")
    claude.write("good.py", "good")
    claude.shell("rm -rf ~/Documents/x")

    call = claude.calls()[-1]
    assert (call["change_count"], call["elsewhere"]) == (0, [str(scratch_environment)])
    assert "wrote in" in any_project.tm("list").stdout
    assert "Documents/x/thesis.txt" in any_project.tm("show", call["id"]).stdout
    assert "~/Documents/x/thesis.txt" in any_project.tm("undo", "--yes").stdout
    assert (folder / "thesis.txt").read_text() == "years of work"
    assert (any_project.files(), claude.calls()[-1]["undone"]) == ({"good.py": "good"}, True)

    any_project.redo()
    assert not (folder / "thesis.txt").exists()
    any_project.undo(call["id"])
    any_project.undo()
    assert ((folder / "thesis.txt").exists(), any_project.files()) == (True, {})


@pytest.mark.parametrize("how", [["--turn"], ["--session", "one"], "ids"], ids=str)
def test_wider_work_takes_its_parts_elsewhere_along(agent, project, both, how):
    before = both()
    agent.write("../B/lib.py", "one")
    agent.write("app.py", "two")
    agent.shell("rm ../B/lib.py; touch ../B/new")

    project.tm("undo", *([one["id"] for one in agent.calls()] if how == "ids" else how), "--yes")

    assert both() == before
    assert {one["state"] for one in agent.calls()} == {"undone"}


def test_a_path_or_a_hunk_chooses_a_part_and_the_rest_can_follow(agent, project, other, both):
    other.write({"app.py": "app works\n"})
    before = both()
    agent.shell(f"{BOTH}; echo broken > ../B/app.py")

    hunks = {one["path"]: one["id"] for one in project.json("undo", "--dry-run")["hunks"]}
    project.undo(hunks=[hunks["../B/app.py"]])
    assert (project.files()["app.py"], other.files()["app.py"]) == ("broken\n", "app works\n")
    assert paths(project.undo(paths=["../B"])["writes"]) == ["../B/lib.py"]
    assert agent.calls()[0]["state"] == "partly undone"
    with pytest.raises(BadInput, match="typo is outside the workspace"):
        project.undo(agent.calls()[0]["id"], paths=["../B/typo"])

    project.undo()
    assert (both(), agent.calls()[0]["state"]) == (before, "undone")


@pytest.mark.parametrize("picked", ["app.py", "../B/app.py"])
def test_either_name_of_a_move_brings_the_other_along(agent, project, both, picked):
    before = both()
    agent.shell("mv app.py ../B/app.py")

    whole = plans.undo(project.ctx, by_person=True)
    part = plans.narrow(project.ctx, whole["id"], [picked])
    assert (paths(part["writes"]), paths(part["deletes"])) == (["app.py"], ["../B/app.py"])
    project.undo(paths=[picked])

    assert both() == before


@pytest.mark.parametrize("since", ["app.py", "../B/app.py"])
def test_a_move_stays_whole_if_one_end_conflicts(agent, project, both, since):
    agent.shell("mv app.py ../B/app.py")
    project.write({since: "the person's\n"})
    before = both()

    plan = project.json("undo", "--yes", status=4)

    assert (paths(plan["conflicts"]), both()) == (["app.py", "../B/app.py"], before)


def test_the_only_copy_of_what_was_never_saved_is_not_deleted(agent, project, other):
    project.write({".gitignore": "node_modules\n", "node_modules/patched.js": "mine"})
    agent.shell("mv node_modules ../B/kept")

    project.tm("undo", "--yes", status=None)

    assert "mine" in [*project.files().values(), *other.files().values()]


@pytest.mark.slow
@pytest.mark.parametrize("name", [".gitconfig", ".config/git/config"])
@pytest.mark.parametrize("change", ["user.name Agent", "--remove-section user"])
def test_a_change_to_gits_global_config_goes_back(agent, project, name, change):
    file, text = project.home.user_home / name, "[user]\n\tname = Me\n"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    agent.shell(f"GIT_CONFIG_GLOBAL={file} git config --global {change}")
    assert file.read_text() != text

    project.tm("undo", "--yes")

    assert file.read_text() == text


def test_a_removed_sibling_comes_back(agent, project, other):
    other.write({".hg": None})
    other.snapshot()
    before = picture(other.root)
    agent.shell("rm -rf ../B")

    project.tm("undo", "--yes")

    assert picture(other.root) == before
    project.tm("redo", "--yes")
    assert not other.root.exists()


def test_a_renamed_sibling_gets_its_name_back(agent, project, other, both):
    before = both()
    agent.shell("mv ../B ../old")

    project.tm("undo", "--yes")

    assert (both(), other.root.with_name("old").exists()) == (before, False)
    assert agent.calls()[0]["undone"]


def test_a_folder_moves_back_though_the_sibling_has_one_of_its_name(agent, project, other, both):
    project.write({"src/a.py": "here"})
    other.write({"src/b.py": "there"})
    before = both()
    agent.shell("mv src ../B/moved")

    project.tm("undo", "--yes")

    assert both() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    "made, command",
    [
        ("git clone -q . ../C", "rm -rf ../C"),
        ("git worktree add -q ../C", "git worktree remove --force ../C"),
        ("git worktree add -q ../C", 'w=../C; git worktree remove --force "$w"'),
        ("git clone -q . ../C && git -C ../C branch f", "git -C ../C branch -D f"),
    ],
)
def test_another_checkout_comes_back_working(agent, project, made, command):
    script = f"git init -q && git add . && git commit -qm one && {made} && echo dirty > ../C/notes"
    agent.shell(script)
    state = "cd ../C && git fsck && git status --short && git for-each-ref && git worktree list"
    before = bash(state, project.root).stdout
    agent.shell(command)

    project.tm("undo", "--yes")

    assert ("?? notes" in before, bash(state, project.root).stdout) == (True, before)
    project.tm("redo", "--yes")
    assert bash(state, project.root).stdout != before


def test_a_file_from_downloads_goes_back_there_and_the_agent_is_told(
    agent, project, scratch_environment
):
    (downloads := scratch_environment / "Downloads").mkdir()
    (downloads / "f").write_text("the only copy")
    agent.shell("mv ~/Downloads/f .")

    project.undo(paths=["f"])

    assert ((downloads / "f").read_text(), [*project.files()]) == ("the only copy", ["app.py"])
    assert "Downloads/f (back)" in str(agent.prompt("next"))


def test_a_part_that_is_stale_stops_all_of_a_staged_plan(agent, project, other, both):
    agent.shell(BOTH)
    staged = project.json("undo", status=3)
    other.write({"lib.py": "the person's\n"})
    before = both()

    with pytest.raises(StalePlan, match=f"In {other.root}, lib.py has changed"):
        project.apply(staged)

    assert (both(), plans.staged(project.ctx)["plans"]) == (before, [])


def test_a_plan_with_no_step_here_is_staged_and_approved(agent, project, other):
    agent.shell("rm ../B/lib.py")
    staged = project.json("undo", status=3)

    assert other.json("approve", "--yes")["id"] == staged["id"]
    assert other.files()["lib.py"] == "lib works\n"


def test_a_part_that_was_undone_from_there_counts(agent, project, other):
    agent.write("app.py", "good")
    agent.shell("rm ../B/lib.py")
    other.undo()

    assert agent.calls()[-1]["undone"]
    assert paths(project.undo()["writes"]) == ["app.py"]


def test_a_part_whose_timeline_is_gone_is_no_success(agent, project, other):
    agent.shell(BOTH)
    project.ctx.close()
    shutil.rmtree(project.home.registry.folder / project.home.registry.find(other.root).id)

    plan = project.json("undo", "--yes", status=4)

    assert [(one["path"], one["kind"]) for one in plan["conflicts"]] == [("../B", "part-pruned")]


def test_a_sibling_that_the_person_moved_away_is_named_and_not_made_again(agent, project, other):
    agent.shell("echo broken > app.py; rm ../B/lib.py")
    other.root.rename(other.root.with_name("moved"))

    plan = project.json("undo", "--yes", status=4)

    assert (paths(plan["conflicts"]), other.root.exists()) == (["../B"], False)


def test_a_call_that_was_interrupted_is_found_too(agent, project, other):
    agent.begin_shell("rm ../B/lib.py")
    other.write({"lib.py": None})
    agent.stop()

    project.undo(agent.calls()[0]["id"])

    assert other.files()["lib.py"] == "lib works\n"


def test_a_background_job_elsewhere_is_its_calls(agent, project, other):
    agent.end(agent.begin_shell("rm ../B/lib.py &"))
    other.write({"lib.py": None})

    project.undo()

    assert other.files()["lib.py"] == "lib works\n"


def test_what_a_command_puts_in_a_private_file_there_is_not_shown_here(agent, project, other):
    other.write({".gitignore": "notes.txt\n"})
    agent.shell("echo marmalade > ../B/notes.txt")
    agent.shell("echo gooseberry > ../B/lib.py")

    shown = project.tm("export").stdout + project.tm("--json", "list").stdout

    assert ("marmalade" in shown, "gooseberry" in shown) == (False, True)


@pytest.mark.slow
def test_a_slash_command_takes_back_all_of_it(agent, project, both):
    before = both()
    agent.shell(BOTH)

    options = {"context_for": None, "session": "one", "guessed": False, "chat": True}
    reply = slash_commands.run(project.ctx, "undo", **options)["reply"]

    assert ("../B/lib.py" in reply, both()) == (True, before)


def test_a_model_asks_once_for_all_that_its_server_allows(agent, project, other, both):
    before = both()
    agent.shell(BOTH)

    with in_memory(project.root, allow=[other.root], answer=YES) as model:
        assert "+++ b/../B/lib.py" in model.call("undo")["diff"]
        model.call("undo", dry_run=False)

    (question,) = model.questions
    assert ("../B/lib.py" in question.message, both()) == (True, before)


def test_a_model_leaves_the_rest_to_the_person(agent, project, other, both):
    other.write({"moved.txt": "only copy"})
    before = both()
    agent.shell(f"{BOTH}; mv ../B/moved.txt .")
    persons = plans.undo(project.ctx, by_person=True)

    with in_memory(project.root, answer=YES) as model:
        assert "lib works" not in text(model.reply("undo"))
        assert "lib works" not in model.read(f"tm://ui/plans/{persons['id']}").text
        assert "tm approve" in model.error("apply", plan_id=persons["id"])
        done = model.call("undo", dry_run=False)

    assert {one["path"]: one["kind"] for one in done["conflicts"]} == {
        "moved.txt": "cannot-move-back",
        "../B/lib.py": "out-of-reach",
        "../B/moved.txt": "out-of-reach",
    }
    assert project.files() == {"app.py": "app works\n", "moved.txt": "only copy"}
    assert (other.files()["lib.py"], agent.calls()[0]["state"]) == ("broken\n", "partly undone")
    project.tm("undo", "--yes")
    assert both() == before


@pytest.mark.slow
def test_two_projects_that_wrote_in_each_other_are_undone_at_once(agent, project, other, both):
    project.write({".hg/store": ""})
    agent.shell("echo a > a; echo a > ../B/a")
    Claude(other, "two").shell("echo b > b; echo b > ../project/b")
    after, failures = both(), []

    def back_and_forth(place, session):
        (id,) = [one["id"] for one in Claude(place).calls() if one["session"] == session]
        for _ in range(4):
            for verb in ("undo", "redo"):
                failures.append(place.tm(verb, id, "--yes", status=None, timeout=50).returncode)

    sides = [(project, "one"), (other, "two")]
    threads = [threading.Thread(target=back_and_forth, args=side) for side in sides]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

    assert (failures, both()) == ([0] * 16, after)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "full"])
@pytest.mark.parametrize("then", ["approve", "redo"])
def test_a_fault_at_any_step_leaves_one_interrupted_plan(
    agent, project, other, both, tmp_path, fault, then
):
    before = both()
    agent.shell("mv app.py ../B/app.py; echo broken > ../B/lib.py")
    after, plan = both(), plans.undo(project.ctx, by_person=True)
    project.ctx.close()
    home = shutil.copytree(project.home.path, tmp_path / "saved")
    for step in itertools.count():
        shutil.rmtree(project.home.path)
        shutil.copytree(home, project.home.path)
        (project.root / "app.py").unlink(missing_ok=True)
        other.write({"app.py": "app works\n", "lib.py": "broken\n"})

        outcome = with_fault(step, fault, lambda: Project(project.root).apply(plan))

        assert outcome != CRASHED, step
        with Project(project.root) as reopened:
            status = plans.get(reopened.ctx, plan["id"])["status"]
            if then == "approve" and status != "applied":
                found = plans.locate(reopened.ctx.of(other.root), plan["id"])
                assert not plans.apply(found[0], plan["id"])["conflicts"], step
            elif then == "redo" and status != "previewed":
                assert not reopened.redo()["conflicts"], step
            assert both() == (before if then == "approve" else after), step
            state = Claude(reopened).calls()[0]["state"]
            assert state == ("undone" if then == "approve" else "standing"), step
            for root in (project.root, other.root):
                assert not plans.staged(reopened.ctx.of(root))["plans"], step
        if outcome == FINISHED:
            assert step > 10
            return

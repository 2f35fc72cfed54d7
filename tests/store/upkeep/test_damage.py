import os
import shutil

import pytest

from agent_time_machine.server.actions import plans
from agent_time_machine.server.actions.doctor import doctor
from agent_time_machine.server.actions.history import showing
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.upkeep.inventory import take_inventory
from tests.project import Project, picture
from tests.server.events.dialects import Claude, Codex
from tests.store.upkeep.stores import (
    assert_sound,
    flip_byte,
    holds,
    ids,
    loose_file,
    noise,
    prune,
    saved,
    settle,
)


@pytest.fixture
def made(project):
    project.prompt("tidy up")
    made = [project.snapshot({"src/a": "one", "src/b": "same", ".env": "K=1"}, label="start")]
    made += [project.edit({"src/a": "two"}), project.edit({"src/a": "three"})]
    made.append(project.edit({"src/a": "four"}))
    settle(project)
    return made


def kinds(result, field="problems"):
    return [problem["kind"] for problem in result[field]]


def timeline(project):
    return project.json("list")["snapshots"]


def test_a_sound_home_has_no_problems(project, made):
    result = project.json("doctor")

    assert result["ok"] and result["problems"] == []
    assert (result["snapshot_count"], result["recorder"]) == (4, "not running")
    assert [agent["agent"] for agent in result["agents"]] == ["claude-code"]


def test_a_hook_is_reported_though_it_has_recorded_nothing(project):
    project.tm("setup", "claude-code", "codex", "--yes", cwd=project.home.user_home)
    claude = Claude(project)
    claude.end(claude.begin("Read", {"file_path": "a"}))
    Codex(project).send(b"nonsense")

    said = project.tm("doctor").stdout

    assert "0 workspaces" in said and "claude-code, last fired" in said
    assert said.count("The codex hook failed") == 1


def test_an_unfinished_plan_is_said_once(project, made):
    plan = plans.restore(project.ctx, made[0])
    project.ctx.workspace.sql.query("UPDATE plans SET status = 'interrupted'")

    result = project.json("doctor", status=1)

    assert (kinds(result), result["warnings"]) == (["interrupted"], [])
    assert f"tm approve {plan['id']}" in result["problems"][0]["hint"]


def test_a_repair_reads_a_sound_store_once_and_a_damaged_one_before_and_after(
    project, made, tmp_path
):
    def readings(**options):
        steps = []
        doctor(project.ctx, progress=lambda what, *_: steps.append(what), **options)
        return steps.count("checking objects")

    prune(project)
    damaged = readings()
    with Project(tmp_path / "other") as other:
        other.snapshot({"b": "sound"})
    prune(project)
    both = readings()
    (project.ctx.workspace.objects.path / "HEAD").unlink()

    assert readings(repair=True) == both + damaged > both > damaged
    assert_sound(project)


def test_a_missing_object_is_named_and_blocks_only_what_needs_it(project, made):
    os.unlink(loose_file(project, "two"))

    (problem,) = project.json("doctor", status=1)["problems"]
    assert (problem["snapshots"], problem["paths"]) == ([made[2], made[1]], ["src/a"])
    with pytest.raises(Damaged):
        project.restore(made[1])
    assert project.files()["src/a"] == "four"
    assert len(timeline(project)) == 4
    assert project.restore(made[0])["applied"] and project.files()["src/a"] == "one"


def test_repair_turns_what_is_gone_into_gaps(project, made):
    os.unlink(loose_file(project, "two"))

    result = doctor(project.ctx, repair=True)

    assert result["ok"] and result["gone"][0]["paths"] == ["src/a"]
    assert ids(project) == made and saved(project, made[1], "src/b") == b"same"
    assert [gap["reason"] for gap in project.restore(made[1])["gaps"]] == ["damaged"]
    assert project.files()["src/a"] == "four"
    assert_sound(project)


def test_repair_takes_what_it_can_from_the_workspace(project, made):
    flip_byte(loose_file(project, "same"), 5)

    result = doctor(project.ctx, repair=True)

    assert kinds(result, "repaired") == ["bad-copies", "lost"] and result["gone"] == []
    assert saved(project, made[0], "src/b") == b"same"
    assert_sound(project)


@pytest.mark.slow
def test_whichever_object_is_lost_no_restore_deletes_a_file_for_it(project, made, tmp_path):
    project.snapshot({"src/a": None, "src/b": "changed", "later": "1"})
    settle(project)
    oids = sorted(take_inventory(project.ctx.workspace.objects).loose.sizes)
    project.ctx.close()

    for oid in oids:
        home = shutil.copytree(project.home.path, tmp_path / oid.hex())
        with Project(project.root, home=home) as copy:
            os.unlink(copy.ctx.workspace.objects.loose_path(oid))

            assert doctor(copy.ctx, repair=True)["ok"]

            for snapshot in made:
                plan = plans.restore(copy.ctx, snapshot)
                assert {step["path"] for step in plan["deletes"]} <= {"later"}


@pytest.mark.parametrize("harm", ["deleted", "emptied", "overwritten"])
def test_a_lost_ledger_is_rebuilt_from_git(project, made, harm):
    project.undo(made[-1])
    before, ledger = timeline(project), project.ctx.workspace.sql.path
    project.ctx.close()
    if harm == "deleted":
        ledger.unlink()
    else:
        ledger.write_bytes(
            b"" if harm == "emptied" else ledger.read_bytes()[:9000] + noise(1, 9000)
        )

    assert "tm doctor --repair" in project.tm("list", status=1).stderr
    assert kinds(project.json("doctor", status=1)) == ["ledger"]
    assert kinds(project.json("doctor", "--repair"), "repaired") == ["ledger"]

    assert timeline(project) == before
    project.restore("start")
    assert project.files() == {"src/a": "one", "src/b": "same", ".env": "K=1"}


def test_an_older_ledger_gets_back_the_snapshots_that_git_has(project, made, tmp_path):
    ledger = project.ctx.workspace.sql.path
    project.ctx.close()
    shutil.copy(ledger, tmp_path / "old")
    newer = project.snapshot({"src/a": "five"})
    project.ctx.close()
    shutil.copy(tmp_path / "old", ledger)

    prune(project)
    assert kinds(doctor(project.ctx, repair=True), "repaired") == ["unindexed"]

    assert saved(project, newer, "src/a") == b"five"


@pytest.mark.parametrize(
    "pattern", ["store/packed-refs", "store/HEAD", "store/objects/pack/*.idx", "workspace.json"]
)
def test_what_can_be_derived_is_rebuilt(project, made, pattern):
    prune(project)
    (file,) = project.ctx.workspace.folder.glob(pattern)
    project.ctx.close()
    file.unlink()

    assert not project.json("doctor", status=1)["ok"]
    assert project.json("doctor", "--repair")["gone"] == []

    assert ids(project) == made and saved(project, made[1], "src/a") == b"two"
    assert_sound(project)


def test_a_flipped_bit_in_a_pack_costs_only_its_object(project):
    made = [project.snapshot({"a": noise(number, 50_000)}) for number in range(3)]
    project.snapshot({"a": None})
    prune(project)
    (pack,) = project.ctx.workspace.objects.pack_folder.glob("*.pack")
    flip_byte(pack, pack.read_bytes().index(noise(1, 50_000)[20_000:20_020]))
    project.ctx.close()

    result = doctor(project.ctx, repair=True)

    assert result["ok"] and result["gone"][0]["snapshots"] == [made[2], made[1]]
    assert holds(project, noise(0, 50_000)) and holds(project, noise(2, 50_000))
    assert_sound(project)


def test_pruning_frees_nothing_in_a_damaged_store_and_goes_on_to_the_others(
    project, made, tmp_path
):
    os.unlink(loose_file(project, "four"))
    project.configure("keep_last = 1\nretention_days = 0")
    with Project(tmp_path / "other") as other:
        for text in ("x", "y", "z"):
            other.snapshot({"a": text})

        result = project.json("prune", "--yes", status=1)

        assert "tm doctor" in result["warnings"][0]
        assert holds(project, "one") and not holds(other, "x")


@pytest.mark.parametrize("flag", ["--dry-run", "--yes"])
def test_a_ledger_that_opens_and_then_fails_keeps_no_other_from_pruning(
    project, made, tmp_path, flag
):
    project.ctx.workspace.sql.query("DROP TABLE plans")
    project.configure("keep_last = 1\nretention_days = 0")
    with Project(tmp_path / "other") as other:
        old, _ = other.snapshot({"a": "x"}), other.snapshot({"a": "y"})

        result = project.json("prune", flag, status=None)

    assert [one["expired"] for one in result["workspaces"]] == [[old]]
    (warning,) = result["warnings"]
    assert result["failed"] and "tm doctor --repair" in warning


def test_recording_goes_on_when_the_newest_state_is_damaged(project, made):
    workspace = project.ctx.workspace
    os.unlink(workspace.objects.loose_path(workspace.snapshots.latest().after))

    newer = project.json("snapshot")["id"]

    assert showing.file_bytes(project.ctx, newer, "src/a") == b"four"


def test_a_newer_format_is_refused_untouched(project, made):
    project.ctx.close()
    (project.home.path / "format").write_text("3\n")
    before = picture(project.home.path)

    for command in (["list"], ["snapshot"], ["prune", "--yes"], ["doctor", "--repair"]):
        assert project.json(*command, status=1)["error"]["kind"] == "newer-format"

    assert picture(project.home.path) == before

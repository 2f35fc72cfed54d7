"""Undoing work that passed through other states: a command saved in parts, or a whole turn."""

import random

import pytest

from agent_time_machine.store.recording import taking


@pytest.fixture
def part(project, monkeypatch):
    """Writes files, and has them saved while the command is still open."""
    monkeypatch.setattr(taking, "PART_SECONDS", 0)

    def save(files):
        project.write(files)
        with project.pool.use(project.root) as tracker:
            assert taking.record_burst(tracker)

    return save


@pytest.mark.parametrize("between", [False, True], ids=["alone", "beside another call"])
def test_a_file_that_went_and_came_back_keeps_a_later_edit(project, part, between):
    project.snapshot({"dir/a": "2\n", "b": "old\n"})
    with project.call("git stash; pytest > b; git stash pop") as call:
        part({"dir/a": "1\n", "dir/temporary": "x"})
        if between:
            project.edit({"dir/other": "theirs"}, session="s2")
        part({"b": "half\n"})
        project.write({"dir/a": "2\n", "b": "new\n", "dir/temporary": None})
    project.write({"dir/a": "3\n"})

    undone = project.undo(call.id, force=True)

    others = {"dir/other": "theirs"} if between else {}
    assert project.files() == {"dir/a": "3\n", "b": "old\n", **others}
    assert undone["warnings"] == []


def test_another_calls_edit_between_two_parts_of_one_file_is_kept(project, part):
    project.snapshot({"a": "1\n\n2\n\n3\n"})
    with project.call("./rewrite") as call:
        part({"a": "x\n\n2\n\n3\n"})
        project.edit({"a": "x\n\ntheirs\n\n3\n"}, session="s2")
        project.write({"a": "x\n\ntheirs\n\nx\n"})

    project.undo(call.id)

    assert project.files() == {"a": "1\n\ntheirs\n\n3\n"}


def test_an_ignored_file_that_was_made_again_is_no_conflict(project, part):
    project.snapshot({".gitignore": "out\n", "out": "old", "a": "old"})
    with project.call("./generate"):
        part({"out": None, "a": "new"})
        project.write({"out": "new"})

    undone = project.undo()

    assert (project.files()["a"], project.files()["out"], undone["conflicts"]) == ("old", "old", [])


def test_a_move_that_is_split_between_parts_takes_later_edits_back_with_it(project, part):
    text = "one\ntwo\nthree\nfour\n"
    project.snapshot({"old": text})
    with project.call("./move") as call:
        part({"new": text})
        project.write({"old": None})
    project.write({"new": text + "mine\n"})

    project.undo(call.id)

    assert project.files() == {"old": text + "mine\n"}


def test_a_stash_within_a_turn_does_not_stand_in_the_way_of_a_later_edit(project):
    project.snapshot({"a": "earlier work\n\nold\n", "untracked": "1\n"})
    project.prompt("go")
    project.edit({"a": "earlier work\n\nnew\n"})
    work = project.files()
    with project.call("git stash -u"):
        project.write({"a": "committed\n\nold\n", "untracked": None})
    with project.call("git stash pop"):
        project.write(work)
    project.write({"a": "mine\n\nnew\n", "untracked": "mine\n"})

    assert project.undo(scope="turn")["conflicts"] == []
    assert project.files() == {"a": "mine\n\nold\n", "untracked": "mine\n"}


@pytest.mark.parametrize("seed", range(12))
def test_a_random_turn_is_taken_back_as_a_model_of_separate_settings_says(project, part, seed):
    chance = random.Random(seed)
    original = {(name, line): "0" for name in ("a", "dir/b") for line in range(3)}
    settings = dict(original)

    def spelt(values):
        files = dict.fromkeys(("a", "dir/b"), "")
        for (name, line), value in values.items():
            files[name] += f"# The setting {line}.\nvalue{line} = {value}\n"
        return files

    def changed(values="012"):
        for key in chance.sample(sorted(settings), 2):
            settings[key] = chance.choice(values)
        return spelt(settings)

    project.snapshot(spelt(settings))
    project.prompt("go")
    for _ in range(3):
        with project.call("./work"):
            for _ in range(chance.randrange(3)):
                part(changed())
            project.write(changed())
    theirs = dict(settings)
    # To one of the agent's own values, it would be a call taken back by hand.
    project.write(changed("09"))
    mine = {key: value for key, value in settings.items() if value != theirs[key]}

    conflicts = {each["path"] for each in project.undo(scope="turn")["conflicts"]}
    wanted = spelt(original | mine) | {name: spelt(settings)[name] for name in conflicts}

    assert project.files() == wanted


def test_work_that_the_turn_stashed_and_the_person_popped_is_taken_back(project):
    project.snapshot({"a": "old"})
    project.prompt("go")
    project.edit({"a": "new"})
    with project.call("git stash"):
        project.write({"a": "old"})
    project.write({"a": "new"})

    project.undo(scope="turn")

    assert project.files() == {"a": "old"}


def test_a_stashed_folder_that_the_person_has_deleted_stays_deleted(project):
    project.snapshot({"dir/a": "1"})
    project.prompt("go")
    for command, files in (("git stash -u", {"dir": None}), ("git stash pop", {"dir/a": "1"})):
        with project.call(command):
            project.write(files)
    project.write({"dir": None})

    project.undo(scope="turn")

    assert not (project.root / "dir").exists()


def test_a_command_that_only_made_an_ignored_file_again_is_taken_back_by_its_id(project, part):
    project.snapshot({".gitignore": "dev.db\n", "dev.db": "rows"})
    with project.call("./reset") as call:
        part({"dev.db": None})
        project.write({"dev.db": "empty"})

    project.undo(call.id)

    assert project.files()["dev.db"] == "rows"

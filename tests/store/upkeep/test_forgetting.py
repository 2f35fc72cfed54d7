import zlib

import pytest

from agent_time_machine.server.actions import plans, upkeep
from agent_time_machine.server.actions.status import workspaces
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.search.index import update_index
from tests.project import Project
from tests.store.upkeep.stores import assert_sound, holds, ids, prune, saved

SECRET = "correct horse battery staple"


def forget(project, path):
    return upkeep.forget(project.ctx, path, upkeep.preview_forget(project.ctx, path))


def files_that_spell(project, text):
    spelt = (text.encode(), zlib.compress(text.encode()))
    files = (path for path in project.home.path.rglob("*") if path.is_file())
    return [path for path in files if any(form in path.read_bytes() for form in spelt)]


def test_a_forgotten_file_is_in_no_object_index_run_or_plan(any_project):
    project = any_project
    first = project.snapshot({"notes/plain": "1", "notes/secret": SECRET})
    prune(project)
    with project.call(f"echo {SECRET} 2 > notes/secret", output=SECRET):
        project.write({"notes/secret": f"{SECRET} 2", "notes/plain": "2"})
    with project.call("cat notes/secret", output=SECRET):
        pass
    plans.stage(project.ctx, plans.restore(project.ctx, first)["id"])
    update_index(project.ctx.workspace)
    before = ids(project)
    assert files_that_spell(project, SECRET)

    assert forget(project, "notes/secret")["excluded"]

    project.snapshot({"notes/secret": f"{SECRET} 3"})
    assert not any(holds(project, SECRET + ending) for ending in ("", " 2", " 3"))
    assert files_that_spell(project, SECRET) == []
    assert ids(project)[: len(before)] == before
    assert_sound(project)
    plan = project.restore(first)
    assert [gap["path"] for gap in plan["gaps"]] == ["notes/secret"]
    assert project.files() == {"notes/plain": "1", "notes/secret": f"{SECRET} 3"}


def test_a_deleted_folder_is_forgotten_whole_and_a_copy_is_named(project):
    first = project.snapshot({"keys/a": SECRET, "keys/deep/b": "other", "copy": SECRET})
    project.snapshot({"keys": None})

    result = forget(project, "keys")

    assert "also saved as copy" in result["warnings"][0] and not result["excluded"]
    assert not holds(project, "other") and saved(project, first, "copy") == SECRET.encode()
    assert_sound(project)


def test_a_path_that_was_never_saved_is_refused(project):
    project.snapshot({"a": "1"})

    with pytest.raises(BadInput, match="nothing to forget"):
        forget(project, "b")


def test_forgetting_needs_a_yes(project):
    project.snapshot({"a": SECRET})

    assert not project.json("forget", "a", status=3)["applied"]
    assert not project.json("forget", "a", "--dry-run")["applied"]
    assert holds(project, SECRET) and not project.home.config_file.exists()


def test_the_recorder_goes_on_after_a_file_and_then_the_timeline_is_forgotten(live_project):
    project = live_project
    project.snapshot({"a": SECRET, "b": "1"})
    prune(project)

    project.tm("forget", "a", "--yes")
    assert saved(project, project.snapshot({"c": SECRET}), "c") == SECRET.encode()
    assert_sound(project)

    project.tm("forget", ".", "--yes")
    assert workspaces(project.ctx)["workspaces"] == []
    assert project.files() == {"a": SECRET, "b": "1", "c": SECRET}
    assert saved(project, project.snapshot(), "b") == b"1"


@pytest.mark.needs("birth times")
def test_a_project_that_moves_keeps_its_settings_and_what_it_forgot(project, tmp_path):
    moved = tmp_path.resolve() / "moved"
    project.configure(
        f'\ufeff[workspace."{project.root}/"] # mine\r\nkeep_last = 7\r\nwatch = false\r\n'
        f'[workspace."{moved}"]\r\nkeep_last = 9\r\nexclude = ["*.iso"]\r\n'
    )
    first = project.snapshot({"a": "1", "notes/secret": SECRET})
    forget(project, "notes")
    project.root.rename(moved)

    with Project(moved) as there:
        there.snapshot({"a": "2"})
        settings = there.ctx.workspace.settings()

        assert first in ids(there) and not holds(there, SECRET)
    assert (settings.keep_last, settings.watch, settings.exclude) == (9, False, ("*.iso", "/notes"))

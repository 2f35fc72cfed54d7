import pytest

from agent_time_machine.resources.messages import error_text
from agent_time_machine.server.actions.history import names, showing
from agent_time_machine.store.model.errors import BadInput


def refusal(project, id, path, for_model=False):
    with pytest.raises(BadInput) as refused:
        showing.file_bytes(project.ctx, id, path, for_model=for_model)
    return error_text(refused.value)


def test_a_snapshot_shows_its_patch_and_its_gaps_with_the_notable_first(project):
    project.configure("vault = false")
    project.snapshot({".gitignore": ".cache\n", ".cache/x": "", "z.pem": "key", "a": "1\n"})
    edit = project.edit({"a": "2\n"})

    shown = showing.show(project.ctx, edit, patch=True)

    assert shown["patch"].endswith("-1\n+2\n")
    assert [(gap["path"], gap["reason"]) for gap in shown["gaps"]] == [
        ("z.pem", "credential"),
        (".cache", "regenerable"),
    ]


def test_a_caret_shows_the_snapshot_before(project):
    first = project.snapshot({"a": "1"})
    project.snapshot({"a": "2"})

    assert showing.show(project.ctx, "last^")["id"] == first
    with pytest.raises(BadInput, match="No snapshot on the timeline led to"):
        showing.show(project.ctx, f"{first}^")


def test_ignored_content_is_for_people_only_and_credentials_for_nobody(project):
    project.snapshot({".gitignore": "notes\n", "notes": "private", ".env": "KEY=1"})

    assert showing.file_bytes(project.ctx, "last", "notes", for_model=False) == b"private"
    assert "git-ignored" in refusal(project, "last", "notes", for_model=True)
    assert "never shown" in refusal(project, "last", ".env")


def test_a_file_that_is_not_there_says_where_it_last_was(project):
    project.snapshot({"src/a": "1", "src/b": "1"})
    deletion = project.snapshot({"src/a": None})

    assert f"last saved in {deletion}^" in refusal(project, "last", "src/a")
    assert "is a folder" in refusal(project, "last", "src")
    assert "outside the workspace" in refusal(project, "last", "../a")


def test_completion_offers_saved_names_and_records_nothing(project):
    project.configure("vault = false")
    only = project.snapshot({"src/cart.py": "", "src/tax/a": "", "src/k.pem": ""}, label="lucky")
    project.write({"src/new.py": ""})

    assert names.complete_ids(project.ctx, "") == ["last", "lucky", only]
    assert names.complete_paths(project.ctx, "last", "s") == ["src/"]
    assert names.complete_paths(project.ctx, "last", "src/") == ["src/cart.py", "src/tax/"]
    assert names.complete_paths(project.ctx, "unknown", "") == []
    assert project.ctx.workspace.snapshots.count() == 1

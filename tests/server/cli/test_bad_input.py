import os
import shlex

import pytest

from tests.project import picture


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("lst", 2, "Did you mean `tm list`?"),
        ("log", 2, "Did you mean `tm list`?"),
        ("restore last^ --yse", 2, "--yes"),
        ("restore", 2, "Name an ID"),
        ("list --limit 0", 2, "--limit"),
        ("list --since soon", 1, "is not a time"),
        ("-C '' list", 2, "empty"),
        ("-C nowhere snapshot", 1, "is not a folder"),
        ("-C nowhere restore last --yes", 1, "recorded"),
        ("show a", 2, "tm show ID PATH"),
        ("diff last a", 2, "tm diff ID -- PATH"),
        ("undo a --yes", 2, "tm undo [ID] -- PATH"),
        ("undo last a --yes", 2, "is a path, not an ID"),
        ("undo last --session s1 --yes", 2, "not both"),
        ("undo --session nobody --yes", 1, "nobody"),
        ("undo zzzzzzzz --yes", 1, "no snapshot 'zzzzzzzz'"),
        ("restore zzzzzzzz --yes", 1, "no snapshot 'zzzzzzzz'"),
        ("restore '' --yes", 1, "no snapshot ''"),
        ("restore last^ '' --yes", 2, "empty"),
        ("undo --yes -- ''", 2, "empty"),
        ("restore 25:00 --yes", 1, "is not a time"),
        ("restore '3 days ago' --yes", 1, "does not reach back"),
        ("restore last^ ../outside --yes", 1, "outside the workspace"),
        ("restore last^ link/b --yes", 1, "through the symlink link"),
        ("restore last^ typo --yes", 1, "typo"),
        ("restore src/typo --yes", 1, "No version of src/typo"),
        ("restore last^ --to src --yes", 1, "src"),
        ("restore last^ --to '' --yes", 2, "empty"),
        ("redo --yes", 1, "restore"),
        ("approve zzzzzzzz --yes", 1, "zzzzzzzz"),
        ("exclude ../outside", 1, "outside the workspace"),
        ("export --session nobody", 1, "nobody"),
        ("snapshot -m last", 1, "last"),
    ],
)
def test_bad_input_is_named_with_a_next_step_and_writes_nothing(project, tm, line, status, said):
    (project.root / "link").symlink_to("src")
    project.snapshot({"a": "1", "src/b": "1"})
    project.edit({"a": "2"})
    before = picture(project.root)

    done = tm(*shlex.split(line), status=status)
    error = tm("--json", *shlex.split(line), status=status).json["error"]

    assert done.out == "" and said in done.err
    assert done.err == f"error: {error['message']}\nhint: {error['hint']}\n"
    assert picture(project.root) == before


@pytest.mark.parametrize("line", ["", "snapshot", "status", "diff last", "restore last^ --yes"])
def test_a_broken_setting_stops_a_command_and_names_the_file(project, tm, line):
    project.snapshot({"a": "1"})
    project.snapshot({"a": "2"})
    project.configure("max_file_md = 5\n")

    done = tm(*line.split(), status=1)

    assert "config.toml" in done.err and "did you mean max_file_mb?" in done.err
    assert project.files() == {"a": "2"}


@pytest.mark.parametrize("line", ["show last", "diff last", "undo", "redo", "restore last"])
def test_an_unrecorded_folder_says_how_to_start_and_stays_unrecorded(project, tm, line):
    assert "`tm snapshot`" in tm(*line.split(), status=1).err
    assert not project.ctx.recorded


def test_a_pattern_in_the_settings_means_the_same_in_any_locale(project):
    project.configure("")
    project.home.config_file.write_bytes('exclude = ["café"]\ninclude = ["thé"]'.encode())
    project.write({"café": "1"})
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    assert [gap["path"] for gap in project.json("snapshot", env=ascii_only)["gaps"]] == ["café"]

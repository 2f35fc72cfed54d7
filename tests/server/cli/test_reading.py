"""The commands that read, as a script or a pipe sees them."""

import base64
import re
import shutil
import subprocess

import pytest

from agent_time_machine.resources import models
from agent_time_machine.server.events import hook_status
from tests.project import ODD_NAME, TM


def plain(text):
    return re.sub(" +", " ", text).splitlines()


def test_bare_tm_tells_the_story_newest_first(project, tm):
    project.configure("vault = false")
    files = {f"fixtures/{n}": "x" for n in range(24)}
    first = project.snapshot({".gitignore": "dev.db\n", "dev.db": "", ".env": "K=1", **files})
    save = project.snapshot({"cart.py": "1\n"}, label="good")
    project.prompt("clean up the fixtures")
    with project.call("rm -rf fixtures dev.db") as removal:
        project.write({"fixtures": None, "dev.db": None})
    with project.call("pytest -q", exit_status=1):
        pass
    assert "recording claude-code" not in tm().out  # As after `tm uninstall`.
    hook_status.fired(project.home.path, "claude-code", 0.01)

    lines = plain(tm().out)

    assert lines[0] == f"{project.root} · recording claude-code · not saved: .env (tm status)"
    assert lines[2:-1] == [
        'claude-code "clean up the fixtures" just now',
        " pytest -q failed",
        f" {removal.id} rm -rf fixtures dev.db ! 25 files deleted, ignored dev.db too",
        f"manual {save} cart.py +1 [good] just now",
    ]
    assert f"{first} first snapshot" in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "model"),
    [
        ("", models.ListResult),
        ("list", models.ListResult),
        ("snapshot", models.TakenResult),
        ("show last -p", models.ShowResult),
        ("diff last^", models.DiffResult),
        ("diff last^ last --stat", models.DiffResult),
        ("status", models.StatusResult),
        ("workspaces", models.WorkspacesResult),
        ("export", models.ExportResult),
        ("restore last^ --dry-run", models.PlanResult),
        ("undo --dry-run", models.PlanResult),
    ],
)
def test_json_is_one_object_with_exactly_the_promised_fields(project, tm, arguments, model):
    from pydantic import TypeAdapter

    project.snapshot({"a": "1\n", ".env": "K=1"})
    project.edit({"a": "2\n"})

    done = tm(*arguments.split(), "--json")

    assert TypeAdapter(model).validate_python(done.json, strict=True) == done.json
    assert done.err == ""


def test_snapshot_says_whether_anything_was_new(project, tm):
    project.write({"a": "1"})

    first, second = tm("snapshot", "--json").json, tm("--json", "snapshot").json

    assert (first["created"], second["created"], second["id"]) == (True, False, first["id"])
    assert tm("snapshot").out == f"Nothing changed since {first['id']}.\n"


def test_show_gives_a_pipe_a_files_exact_bytes(project, tm):
    content = b"\xff\xfe\0\r\n\x1b[2J"
    project.snapshot({"odd": content})

    assert tm("show", "last", "odd").raw == content
    assert base64.b64decode(tm("show", "last", "odd", "--json").json["base64"]) == content


def test_typed_paths_start_where_one_stands_and_printed_ones_at_the_root(project, tm, monkeypatch):
    project.snapshot({"src/a": "1\n", "a": "1\n"})
    project.snapshot({"src/a": "2\n", "a": "2\n"})
    monkeypatch.chdir(project.root / "src")

    assert plain(tm("diff", "last^", "--stat", "--", "a").out) == [
        " modified src/a +1 -1",
        "1 file changed +1 -1",
    ]


def test_what_a_patch_leaves_out_goes_to_stderr(project, tm):
    project.configure("vault = false")
    project.snapshot({".gitignore": "notes\n", "notes": "1", ".env": "K=1", "a": "1"})
    project.write({"notes": "2", ".env": "K=22"})
    (project.root / "a").chmod(0o600)

    done = tm("diff", "last")

    assert done.out == ""
    assert plain(done.err) == [
        "Not compared:",
        " .env a credential, and the vault is off or has no key",
        "warning: Changed, but git-ignored and left out: notes.",
        "warning: Changed in a way that a patch cannot say: a.",
    ]


def test_an_excluded_folder_is_reported_and_survives_a_restore(project, tm):
    first = project.snapshot({"a": "1"})
    project.write({"dumps/big": "data", "a": "2"})

    tm("exclude", "dumps")
    tm("restore", first, "--yes", status=4)

    assert " dumps excluded in config.toml" in plain(tm("status").out)
    assert project.files() == {"a": "1", "dumps/big": "data"}


@pytest.mark.parametrize("meanwhile", ["status", "undo --dry-run"])
def test_a_deleted_workspace_is_listed_and_its_warning_brings_it_back(
    project, tm, monkeypatch, meanwhile
):
    project.snapshot({".gitignore": "notes\n", "notes": "mine", "a": "1"})
    files = project.files()
    monkeypatch.chdir(project.root.parent)
    shutil.rmtree(project.root)

    assert tm("workspaces").out.splitlines()[1].endswith("deleted")
    tm("-C", "project", *meanwhile.split())
    (advice,) = re.findall("`tm (-C .* restore .*)`", tm("-C", "project").out)
    tm(*advice.split(), "--yes")

    assert project.files() == files
    assert tm("-C", "project", "status", "--json").json["warnings"] == []


def test_a_reader_that_leaves_early_gets_no_traceback(project):
    project.snapshot({"a": ""})
    project.snapshot({"a": "line\n" * 100_000})
    pipe = subprocess.PIPE

    with subprocess.Popen([*TM, "diff", "last^"], cwd=project.root, stdout=pipe, stderr=pipe) as tm:
        tm.stdout.readline()
        tm.stdout.close()
        assert (tm.stderr.read(), tm.wait()) == (b"", 141)


def test_no_command_lets_a_name_or_prompt_drive_the_terminal(project, tm):
    hostile = "\x1b]0;x\x07\u202e\nforged"
    project.snapshot({"a": "1"})
    project.prompt(hostile, agent=hostile, session=hostile)
    with project.call(hostile, agent=hostile, session=hostile):
        project.write({hostile: "1", hostile + ".pem": "", ODD_NAME: "1"})
    commands = "list|show last|diff last^ --stat|status|snapshot|export|undo -n|restore last^ -n"

    said = [tm(*command.split()) for command in commands.split("|")]
    said += [tm("show", hostile + "?", status=1), tm("show", "last", hostile + "?", status=1)]
    said += [tm(hostile, status=2), tm("list", "--" + hostile, status=2)]

    for done in said:
        outside_fences = re.sub("(?s)```text.*?```", "", done.out + done.err)
        assert not re.search("[\x1b\x07\u202e]", done.out + done.err)
        assert "\nforged" not in outside_fences
    assert r"\x1b]0;x\x07\u202e\nforged" in said[1].out

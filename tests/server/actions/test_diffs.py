import os
import shutil

import pytest

from agent_time_machine.server.actions.history.diffs import diff, streamed
from agent_time_machine.store.model.errors import BadInput
from tests.project import ODD_NAME, picture
from tests.store.stock_git import git

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs stock git")

ODD_NAMES = ["a b", " lead", 'q"uote', "back\\slash", "tab\there", "new\nline", "日本", ODD_NAME]


def paths(result, key="files"):
    return [each["path"] for each in result[key]]


@needs_git
def test_stock_git_applies_a_diff_of_every_kind_of_change_both_ways(project, tmp_path):
    root = project.root
    before = {
        "text": "1\n2\n3\n",
        "crlf": "a\r\nb\r\n",
        "unended": "a",
        "binary": b"\0\1\2",
        "latin": b"caf\xe9\n",
        "script": "run\n",
        "gone/deep/file": "x\n",
        "empty-gone": "",
        "to-folder": "file\n",
        "to-file/inner": "inner\n",
        "to-link": "file\n",
    }
    project.write(before | dict.fromkeys(ODD_NAMES, "old\n"))
    (root / "link").symlink_to("text")
    first = project.snapshot()
    copy = shutil.copytree(root, tmp_path / "copy", symlinks=True)
    original = picture(root)
    project.write(dict.fromkeys(["gone", "empty-gone", "to-folder", "to-file", "to-link", "link"]))
    after = {
        "text": "1\ntwo\n3\n",
        "crlf": "a\r\nc\r\n",
        "unended": "a\nb",
        "binary": bytes(range(256)) * 9,
        "latin": b"th\xe9\n",
        "empty-new": "",
        "to-folder/inner": "inner\n",
        "to-file": "file\n",
    }
    project.write(after | dict.fromkeys(ODD_NAMES, "new\n"))
    (root / "script").chmod(0o755)
    (root / "link").symlink_to("nowhere")
    (root / "to-link").symlink_to("text")

    patch = project.tm("diff", first).stdout.encode()  # Text mode would lose the CRs.
    exact = b"".join(streamed(project.ctx, first).chunks)
    assert patch == exact.replace(b"\r\n", b"\n")
    assert project.json("diff", first)["patch"].encode() == exact

    git(copy, "apply", stdin=exact)
    assert picture(copy) == picture(root)
    git(copy, "apply", stdin=b"".join(streamed(project.ctx, "last", first).chunks))
    assert picture(copy) == original


def test_a_diff_from_last_shows_what_was_not_yet_recorded(project):
    first = project.snapshot({"a": "1\n"})
    project.write({"a": "2\n"})

    result = diff(project.ctx, "last")

    assert (result["from_id"], result["to_id"]) == (first, None)
    assert result["patch"].endswith("-1\n+2\n")


def test_own_is_the_snapshots_change_alone(project):
    project.snapshot({"a": "1\n", "b": "1\n"})
    middle = project.snapshot({"a": "2\n"})
    project.snapshot({"b": "2\n"})

    result = diff(project.ctx, middle, own=True)

    assert (result["from_id"], result["to_id"], paths(result)) == (f"{middle}^", middle, ["a"])


def test_paths_narrow_a_diff_and_overlap_repeats_nothing(project):
    first = project.snapshot({"src/a": "1", "src/b": "1", "src2": "1"})
    project.write({"src/a": "2", "src/b": None, "src2": "2"})

    assert paths(diff(project.ctx, first, paths=["src/a", "src"])) == ["src/a", "src/b"]
    with pytest.raises(BadInput, match="scr is not in the workspace"):
        streamed(project.ctx, first, paths=["scr"])


def test_ignored_files_are_named_but_shown_only_on_request(project):
    first = project.snapshot({".gitignore": "notes\n", "notes": "private 1\n"})
    project.write({"notes": "private 2\n"})

    plain = diff(project.ctx, first, paths=["notes"])

    assert (plain["files"], plain["patch"]) == ([], "")
    assert plain["warnings"] == ["Changed, but git-ignored and left out: notes."]
    assert "+private 2" in diff(project.ctx, first, ignored=True)["patch"]


def test_a_file_that_became_ignored_is_neither_deleted_nor_shown(project):
    first = project.snapshot({"same": "1\n", "edited": "1\n"})
    project.write({".gitignore": "same\nedited\n", "edited": "private\n"})

    result = diff(project.ctx, first)

    assert paths(result) == [".gitignore"] and "private" not in result["patch"]


def test_what_was_not_saved_is_a_gap_and_never_a_deletion(project):
    project.configure("max_file_mb = 0.001")
    first = project.snapshot({"log": "short\n", ".env": "KEY=1\n", "key.pem": "same"})
    project.write({"log": "x" * 2000, ".env": "KEY=22\n"})

    result = diff(project.ctx, first, ignored=True)

    assert (result["files"], result["patch"]) == ([], "")
    assert [(gap["path"], gap["reason"]) for gap in result["gaps"]] == [
        (".env", "credential"),
        ("log", "too-large"),
    ]
    assert paths(diff(project.ctx, first, paths=["key.pem"]), "gaps") == ["key.pem"]


def test_empty_folders_and_modes_that_git_cannot_spell_are_still_listed(project):
    first = project.snapshot({"a": "1"})
    os.mkdir(project.root / "empty")
    os.chmod(project.root / "a", 0o600)

    result = diff(project.ctx, first)

    assert (paths(result), result["patch"]) == (["a", "empty"], "")


def test_pages_join_into_the_whole_patch_while_files_keep_changing(project):
    first = project.snapshot({"a": ""})
    long = "".join(f"line {n} é\n" for n in range(300))
    project.write({"long": long, "one-line": "x" * 3000} | {f"s{n}": "x\n" for n in range(9)})
    whole = diff(project.ctx, first)

    pages = [diff(project.ctx, first, max_chars=1000)]
    while cursor := pages[-1]["next_cursor"]:
        project.snapshot({"long": cursor})
        pages.append(diff(project.ctx, first, cursor=cursor, max_chars=1000))

    assert "".join(page["patch"] for page in pages) == whole["patch"]
    assert max(len(page["patch"]) for page in pages) <= 1000
    assert {path for page in pages for path in paths(page)} == set(paths(whole))


@pytest.mark.parametrize("cursor", ["12.7", "last.last.5.0", "x"])
def test_a_cursor_from_elsewhere_is_refused(project, cursor):
    project.snapshot({"a": "1"})

    with pytest.raises(BadInput, match="not a cursor"):
        diff(project.ctx, "last", cursor=cursor)

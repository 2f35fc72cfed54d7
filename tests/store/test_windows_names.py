import pytest

from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.platform import system
from agent_time_machine.store.platform.windows import commands, names


def test_names_that_windows_cannot_hold_are_told_from_those_that_only_look_so():
    refused = ["nul", "src/Aux.c", "COM1.tar.gz", "con .txt", "a.", "a /b", "a:b", "..\\a", "a?"]
    allowed = ["null", "src/auxiliary.c", "com10", ".a", "a b/c", "données", "é" * 255]

    assert [name for name in refused + allowed if names.can_hold(name.encode())] == allowed
    assert not names.can_hold(b"caf\xe9")


@pytest.mark.parametrize("path", ["C:\\a\\b", "\\\\server\\share\\b"])
def test_a_long_path_is_spelt_for_a_drive_and_for_a_share(path):
    assert names.extended(path.replace("\\", "/")).startswith("\\\\?\\")
    assert names.plain(names.extended(path.replace("\\", "/"))) == path


def test_a_folder_that_some_shell_would_expand_is_refused_for_a_hook():
    with pytest.raises(BadInput, match="100%"):
        commands.hook_line(["Q:\\100%\\python.exe"])


def test_a_saved_name_that_cannot_be_held_is_left_and_named(project, monkeypatch):
    good = project.snapshot({"docs/reserved/a.txt": "a", "b.txt": "b"})
    project.snapshot({"docs": None, "b.txt": None})
    monkeypatch.setattr(system, "can_hold", lambda path: b"reserved" not in path)

    done = project.tm("restore", good, "--yes", status=4)

    assert project.files() == {"b.txt": "b"}
    assert "docs/reserved" in done.stdout
    assert "cannot hold its name" in done.stdout

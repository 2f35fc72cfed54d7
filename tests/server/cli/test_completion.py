import shutil

import pytest

from tests.server.cli.keyboard import Terminal


@pytest.fixture
def offered(tm, monkeypatch):
    def complete(line):
        monkeypatch.setenv("_TM_COMPLETE", "1")
        return [row.split("\t")[1] for row in tm(*line.split(" ")).out.splitlines()]

    return complete


def test_commands_options_ids_sessions_and_deleted_paths_are_offered(project, offered):
    project.snapshot({"src/cart.py": "1", "src/tax.py": "1"}, label="lucky")
    removal = project.edit({"src/cart.py": None}, session="alpha")

    assert offered("und") == ["undo"]
    assert offered("restore --dr") == ["--dry-run"]
    assert offered("show l") == ["last", "lucky"]
    assert offered(f"undo {removal[:5]}") == [removal]
    assert offered("list --session ") == ["alpha"]
    assert offered("restore lucky src/c") == offered("undo -- src/c") == ["src/cart.py"]


def test_a_staged_plan_is_offered(project, tm, offered):
    project.snapshot({"a": "1"})
    project.snapshot({"a": "2"})
    plan = tm("restore", "last^", "--json", status=3).json

    assert offered("approve ") == [plan["id"]]


def test_a_tab_in_an_unrecorded_folder_is_silent_and_records_nothing(project, offered):
    assert offered("show ") == []
    assert not project.home.path.exists()


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("first", ["", "enable -n compopt; "], ids=["today's", "as on macOS"])
def test_bash_completes_a_name_full_of_shell_syntax_as_text(project, tm_on_path, first):
    project.snapshot({"odd $(touch ran) 'name'": "its content\n"})

    with Terminal(["bash", "--norc", "--noprofile"], cwd=project.root, PS1="ready> ") as bash:
        bash.answer("ready> ", first + 'eval "$(tm completion bash)"\n')
        bash.answer("ready> ", "tm -C ../pro\t sho\tlast 'od\t\n")
        bash.answer("its content", "tm show last od\t\n")
        bash.answer("its content", "exit\n")

    assert not (project.root / "ran").exists()

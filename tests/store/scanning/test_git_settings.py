"""Ignore verdicts that hang on git's settings, with stock git as the referee."""

import subprocess

import pytest

from agent_time_machine.store.scanning.rules import Rules
from tests.store.stock_git import ENVIRONMENT, git

NAMES = ["usual", "mine", "work", "local", "DEBUG.LOG", "plain"]
LISTS = {".config/git/ignore": "usual\n", "my ignore": "mine\n", "work-ignore": "work\n"}
MINE = '[core]\nexcludesFile = "~/my ignore"\n'
WORK = "path = work-config\n"


@pytest.mark.parametrize(
    ("users", "own", "expected"),
    [
        ("", "", ["usual"]),
        ("\ufeff[Core]\r\n\texcludesFile = ~/my ignore # mine\r\n", "", ["mine"]),
        ("", MINE, ["mine"]),
        (MINE, "[core]\nexcludesFile = ignores\n", ["local"]),
        (MINE, "[core]\nexcludesFile =\n", []),
        (f"{MINE}[include]\n{WORK}", "", ["work"]),
        (f'{MINE}[includeIf "gitdir:project/"]\n{WORK}', "", ["work"]),
        (f'{MINE}[includeIf "gitdir:PROJECT/"]\n{WORK}', "", ["mine"]),
        (f'{MINE}[includeIf "gitdir/i:PROJECT/.git"]\n{WORK}', "", ["work"]),
        (f'{MINE}[includeIf "gitdir:~/"]\n{WORK}', "", ["mine"]),
        (f'[includeIf "gitdir:/"]\n{WORK}{MINE}', "", ["mine"]),
        (f'[includeIf "onbranch:feat/"]\n{WORK}', "", ["work"]),
        (f'[includeIf "onbranch:main"]\n{WORK}', "", ["usual"]),
        (
            f'[includeIf "hasconfig:remote.*.url:https://*.example/**"]\n{WORK}',
            '[remote "origin"]\nurl = https://work.example/shop/cart\n',
            ["work"],
        ),
        ("", "[core]\nignorecase = true\n", ["usual", "DEBUG.LOG"]),
        ("[core]\nignoreCase\n", "", ["usual", "DEBUG.LOG"]),
        ("[core]\nignoreCase\n", "[core]\nignorecase = false\n", ["usual"]),
    ],
)
def test_the_settings_decide_as_they_do_for_git(project, users, own, expected):
    home, root = project.home.user_home, project.root
    files = LISTS | {".gitconfig": users, "work-config": "[core]\nexcludesFile = ~/work-ignore\n"}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())
    git(root, "init", "-qb", "feat/tax")
    project.write({".git/config": own, ".gitignore": "*.log\n", "ignores": "local\n"})
    variables = ENVIRONMENT | {"HOME": str(home), "GIT_CONFIG_GLOBAL": str(home / ".gitconfig")}
    asking = ["git", "check-ignore", *NAMES]
    referee = subprocess.run(asking, cwd=root, env=variables, capture_output=True, text=True)

    rules = Rules(project.pool.handle(root).workspace)
    scope = rules.enter(rules.around_root(), b"", None)

    ignored = [name for name in NAMES if rules.judge_file(scope, name.encode())[0]]
    assert ignored == referee.stdout.split() == expected


def test_a_file_that_includes_itself_is_read_to_an_end(project):
    home = project.home.user_home
    (home / ".gitconfig").write_text(f"[include]\npath = .gitconfig\n{MINE}")
    (home / "my ignore").write_text("mine\n")

    rules = Rules(project.pool.handle(project.root).workspace)

    assert rules.judge_file(rules.around_root(), b"mine")[0]

import os

import pytest

from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.shell.credentials import reads_credential
from agent_time_machine.store.shell.targets import find_targets


@pytest.fixture
def read(tmp_path):
    for name in ("a", "src/m.py", "conf/.env"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    return lambda command: find_targets(command, str(tmp_path), str(tmp_path / "home"))


@pytest.mark.parametrize(
    "command",
    [
        "cat .env && pytest",
        "pytest; cat .env",
        "source .env; env; pytest",
        ". ./.env",
        "grep -r KEY ~/.aws",
        "grep -rh KEY .",
        "cd conf && cat .e*",
        'f=.env; sh -c "cat $f"',
        "echo $(< .env)",
        "cat $somewhere/.env",
        "uv run --env-file=.env pytest",
        "git show HEAD:.env",
        "find conf -type f -exec cat {} +",
        "find . -name '.e*' | xargs cat",
        "echo .env | xargs cat",
        "while read l; do echo $l; done < .env",
        "python -c \"print(open('.env').read())\"",
    ],
)
def test_a_credential_is_seen_wherever_the_line_reads_it(read, command):
    assert reads_credential(read(command))


@pytest.mark.parametrize(
    "command",
    ["pytest .", "grep -r x src; pytest", "echo .env >> .gitignore", "pytest | rg x", "cat a"],
)
def test_other_commands_read_no_credential(read, command):
    assert not reads_credential(read(command))


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("head -n 3 a; wc b; python c", "a"),
        ("grep -r X .", "."),
        ("grep -q X a", ""),
        ("cd src && sed -n 1p m.py", "src/m.py"),
        ("sed -i s/a/b/ a", ""),
        ("base64 < a", "a"),
        ("jq .x a", "a"),
    ],
)
def test_files_that_are_printed(read, tmp_path, command, shown):
    assert [
        slashed(os.path.relpath(path, tmp_path)) for path in read(command).shows
    ] == shown.split()


@pytest.mark.parametrize(
    ("command", "copies"),
    [
        *(
            (command, "a>b")
            for command in (
                "cp a b",
                "mv a b",
                "install -m 600 a b",
                "ln -s a b",
                "rsync -a a b",
                "dd if=a of=b",
                "cat a > b",
                "sed s/x/y/ a > b",
                "base64 < a | tee b",
                "tar czf b a",
                "tar c a | gzip > b",
                'echo "$(cat a)" > b',
                "{ cat a; echo; } > b",
                "(cat a) > b",
                "sh -c 'cat a' > b",
                "python -c \"shutil.copy('a', 'b')\"",
            )
        ),
        ("cp a src", "a>src/a"),
        ("gzip a", "a>a.gz"),
        ("zip b a", "a>b.zip"),
        ("sed -i.bak s/x/y/ a", "a>a.bak"),
        ("cat .env && echo hi > notes", ""),
        ("source .env && pytest > log", ""),
        ("docker run --env-file .env x > log", ""),
        ("env $(cat .env) pytest > log", ""),
        ("cat a | wc -l > b", ""),
    ],
)
def test_content_that_flows_into_another_file(read, tmp_path, command, copies):
    pairs = [
        [slashed(os.path.relpath(path, tmp_path)) for path in pair] for pair in read(command).copies
    ]
    assert [">".join(pair) for pair in pairs] == copies.split()

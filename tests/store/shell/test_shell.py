"""What a command names. Where it can be run, bash is the judge."""

import os
import sys

import pytest

from agent_time_machine.store.model.paths import slashed
from agent_time_machine.store.platform.system import can_hold
from agent_time_machine.store.shell.targets import find_targets
from tests.project import picture
from tests.server.events.dialects import bash

FILES = ["a", "b c", ".hidden", "x.log", "y.log", "*", "é", "d/one", "d/two.log", "d/e/deep", "f/a"]


@pytest.fixture
def root(tmp_path):
    for name in filter(lambda name: can_hold(name.encode()), FILES):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"1 {name}\n")
    return tmp_path.resolve()


def targets(root, command):
    return find_targets(command, str(root), str(root / "f"))


def relative(root, paths):
    return sorted({slashed(os.path.relpath(path, root)) for path in paths})


RUNNABLE = {
    "rm a 'b c'": ["a", "b c"],
    'rm -f -- b\\ c "x".log': ["b c", "x.log"],
    "rm $'b\\x20c' $'\\u00e9' $'\\141'": ["a", "b c", "é"],
    "rm '*'": ["*"],
    "rm *.log .h*": [".hidden", "x.log", "y.log"],
    "rm [!x].log ?/*.log": ["d/two.log", "y.log"],
    "rm -r */": ["d", "f"],
    "rm {x,y}.log d/{one,e/{deep,}}": ["d/e", "d/e/deep", "d/one", "x.log", "y.log"],
    "touch n{08..10}": ["n08", "n09", "n10"],
    "cd d && rm one; cd e; rm deep ../../a": ["a", "d/e/deep", "d/one"],
    "(cd d; rm one); rm a": ["a", "d/one"],
    "cd d | true; rm a": ["a"],
    "cd missing; rm a": ["a", "missing/a"],
    "mkdir -p n d && cd n && touch a": ["n", "n/a"],
    "pushd d; rm one; popd; rm a": ["a", "d/one"],
    "cd d; cd -; rm a": ["a"],
    "cd; rm a": ["f/a"],
    'rm ~/a "$PWD"/a $(pwd)/x.log': ["a", "f/a", "x.log"],
    'N="b c"; export D=d; rm "$N" ${D}/one "${D:?}"/two.log': ["b c", "d/one", "d/two.log"],
    "L='a *.log'; rm $L": ["a", "x.log", "y.log"],
    'for n in *.log; do mv "$n" "$n.old"; done': ["x.log", "x.log.old", "y.log", "y.log.old"],
    "for n in d f; do (cd $n && touch new); done": ["d/new", "f/new"],
    "if [ -f a ]; then rm a; fi # rm x.log": ["a"],
    "[[ b > a && -f a ]] && (( 2 > 1 )) && rm x.log": ["x.log"],
    "case q in q) rm a;; esac; (case q in q) cd d; rm one;; esac)": ["a", "d/one"],
    "tidy() { rm a; }; tidy": ["a"],
    "function tidy { rm a; }; tidy": ["a"],
    "echo > a 2>>x.log &>y.log 2>&1 >&2": ["a", "x.log", "y.log"],
    "echo 'a > b' \">\" \\> >| new": ["new"],
    "cat <<EOF > a\nrm x.log\nit's\nEOF\nrm y.log": ["a", "y.log"],
    "cat <<-'END' | tee -a a d/one\n\trm x.log\n\tEND\nrm y.log": ["a", "d/one", "y.log"],
    "rm \\\n  a": ["a"],
    'echo "$(rm a)" `rm x.log` <(rm y.log); wait': ["a", "x.log", "y.log"],
    "bash -ec 'cd d && rm one'; eval rm a": ["a", "d/one"],
    "sh <<EOF\nrm a\nEOF": ["a"],
    "X=1 env Y=2 nice -n 1 timeout 9 /bin/rm a": ["a"],
    "mv a new": ["a", "new"],
    "mv a x.log d": ["a", "d/a", "d/x.log", "x.log"],
    "mv -t f d/one": ["d/one", "f/one"],
    "cp a x.log; cp a f/; cp -r d g": ["f/a", "g", "x.log"],
    "ln -sf a x.log; ln -s d/one": ["one", "x.log"],
    "sed -i s/1/2/ a; sed -Ei.bak -e s/1/2/ x.log; sed s/1/2/ y.log": ["a", "x.log", "x.log.bak"],
    "perl -pi -e 's/1/2/' a": ["a"],
    "truncate -s 0 a; dd if=a of=x.log; sort -o y.log a": ["a", "x.log", "y.log"],
    "chmod -w a; chmod 600 x.log": ["a", "x.log"],
    "gzip a; tar cf all.tar d": ["a", "a.gz", "all.tar"],
    "find d -name '*.log' | xargs rm": ["d/two.log"],
    "find . -name one | xargs -I{} mv {} f": ["d/one", "f/one"],
}
# What macOS's bash 3 and BSD programs lack.
GNU_ONLY = ("{08..10}", " timeout ", "mv -t ")


@pytest.mark.parametrize("command", RUNNABLE)
def test_it_names_what_bash_then_changes(root, command, monkeypatch):
    monkeypatch.setenv("HOME", str(root / "f"))
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    before = picture(root)

    found = targets(root, command)

    assert picture(root) == before
    named = relative(root, found.paths)
    assert (named, found.not_covered, found.harmless) == (RUNNABLE[command], (), False)
    if sys.platform != "linux" and any(part in command for part in GNU_ONLY):
        pytest.skip("needs GNU's programs")
    bash(command, root)
    after = picture(root)
    changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
    assert changed
    assert all(any(f"{path}/".startswith(f"{one}/") for one in named) for path in changed)


@pytest.mark.parametrize(
    ("command", "named", "swept"),
    [
        ("git clean -fdx", [], ["."]),
        ("git -C d clean -fX e", [], ["d/e"]),
        ("git clean -ndx", [], []),
        ("git stash --all", [], ["."]),
        ("git checkout main -- a; git restore x.log; git rm -r d", ["a", "d", "x.log"], []),
        ("git worktree remove --force ../tree", ["../tree"], []),
        ("git apply <<E\n--- a/d/one\n+++ b/d/one\nE", ["d/one"], []),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Delete File: a\nE", ["a"], []),
        ("sed -i '' s/1/2/ a", ["a"], []),
        ("find . -name '*.log' -delete", [], ["d/two.log", "x.log", "y.log"]),
        ("rsync -a --delete f/ d/; rsync a host:b", [], ["d"]),
        ("cp -r f/. d", [], ["d"]),
        ("tar xzf all.tgz -C d", [], ["d"]),
        ("sqlite3 dev.db 'DROP TABLE t'", ["dev.db"], []),
    ],
)
def test_what_other_programs_put_at_risk(root, command, named, swept):
    found = targets(root, command)

    assert (relative(root, found.paths), relative(root, found.swept)) == (named, swept)


@pytest.mark.parametrize(
    ("command", "swept"),
    [
        ("rm $TARGET", []),
        ("rm d/$(date +%F).log", ["d"]),
        ("rm d/**/*.log", ["d"]),
        ('cd "$SOMEWHERE" && rm a', []),
        ("cat list | xargs rm", []),
        ('ls | while read n; do rm "$n"; done', []),
        ("echo > ${LOG:-a}", []),
        ("(" * 100 + "rm a", []),
        ("rm " + "{a,b}" * 40, []),
    ],
)
def test_it_says_so_when_only_running_would_tell(root, command, swept):
    found = targets(root, command)

    assert (found.paths, relative(root, found.swept), found.harmless) == ((), swept, False)
    assert len(found.not_covered) == 1


@pytest.mark.parametrize(
    ("command", "harmless", "tests"),
    [
        ("ls -la && git diff | head -5; grep -rn x . 2>/dev/null", True, False),
        ("sed -n 1,20p a; find . -name a; command -v rm", True, False),
        ("python3 -m pytest -q > log 2>&1", True, True),
        ("CI=1 uv run --with x pytest", True, True),
        (".venv/bin/python manage.py test", True, True),
        (
            "npm run test:unit; npx vitest run; cargo test; go test ./...; make -C d test",
            True,
            True,
        ),
        ("npx jest -u", False, True),
        ("pytest --snapshot-update", False, True),
        ("ruff format && pytest", False, True),
        ("python3 script.py", False, False),
        ("npm install", False, False),
        ("git stash", False, False),
        ("find . -exec ./fix {} +", False, False),
        ("echo $(./generate)", False, False),
    ],
)
def test_which_commands_only_read_or_test(root, command, harmless, tests):
    found = targets(root, command)

    assert (found.harmless, found.tests) == (harmless, tests)


@pytest.mark.parametrize(
    "command",
    [
        "./pytest",
        "cd d; cd ..\n./pytest -q 2>&1",
        "./fix; ./pytest && echo fine",
        "echo y | ./pytest",
        "{ ./pytest; }",
        "./pytest;",
        "./pytest | tail -3",
        "./pytest; echo $?",
        "./pytest\nrm a",
        "./pytest || true",
        "(cd d && ../pytest) |& cat",
        "sh -c './pytest | head'",
        "./fix | tail",
        "./fix",
    ],
)
def test_which_commands_hide_the_status_of_their_tests(root, command):
    for name in ("pytest", "fix"):
        (root / name).write_text("#!/bin/sh\nexit 1\n")
        (root / name).chmod(0o755)

    assert targets(root, command).status.hidden == (bash(command, root).returncode == 0)
